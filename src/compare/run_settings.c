#include "compare/run_settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/slice.h"
#include "base/utf8.h"

#define WIDEST_VALUE 32
#define WIDEST_SHARED 200

/* An option may come several times, and then each time is a setting of its own. */
static void take(struct run_settings *settings, size_t run, enum setting_kind kind,
                 struct slice name, const char *value)
{
    struct run_setting *setting = NULL;
    for (size_t i = 0; i < settings->count && !setting; i++) {
        struct run_setting *each = &settings->items[i];
        if (each->kind == kind && !each->values[run] && slice_equals(name, each->name))
            setting = each;
    }
    if (!setting) {
        setting = ARRAY_APPEND(settings->items, settings->count);
        *setting = (struct run_setting){
            kind, text_format("%.*s", (int)name.size, name.at),
            (char **)alloc_zeroed(settings->run_count * sizeof *setting->values)};
    }
    setting->values[run] = alloc_text(value);
}

static void take_pair(struct run_settings *settings, size_t run, enum setting_kind kind,
                      const char *pair)
{
    size_t size = strcspn(pair, "=");
    take(settings, run, kind, (struct slice){pair, size}, pair + size + (pair[size] ? 1 : 0));
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]) && word[1] != '.';
}

static bool is_assignment(const char *word)
{
    size_t size = strcspn(word, "= \t\n");
    return size > 0 && word[size] == '=';
}

/* The script of `sh -c` is a command too. */
static struct text_list words_of(const struct text_list *command)
{
    struct text_list words = {0};
    for (size_t i = 0; i < command->count; i++) {
        const char *at = command->items[i];
        bool is_script = i > 1 && text_ends_with(command->items[i - 2], "sh") &&
                         strcmp(command->items[i - 1], "-c") == 0;
        if (!is_script)
            text_list_add(&words, at, strlen(at));
        for (size_t size; is_script && *(at += strspn(at, " \t\n")); at += size)
            text_list_add(&words, at, size = strcspn(at, " \t\n"));
    }
    return words;
}

static void take_command(struct run_settings *settings, size_t run, const struct text_list *command)
{
    struct text_list words = words_of(command);
    for (size_t i = 0, place = 0; i < words.count; i++) {
        const char *word = words.items[i], *next = i + 1 < words.count ? words.items[i + 1] : NULL;
        if (is_option(word) && !strchr(word, '=') && next && !is_option(next)) {
            take(settings, run, SETTING_OPTION, slice_of(word), words.items[++i]);
        } else if (is_option(word) || is_assignment(word)) {
            take_pair(settings, run, is_option(word) ? SETTING_OPTION : SETTING_ASSIGNMENT, word);
        } else {
            struct quantity name = units_format(place ? "argument %zu" : "program", place);
            take(settings, run, SETTING_WORD, slice_of(name.text), word);
            place++;
        }
    }
    text_list_free(&words);
}

struct run_settings run_settings_of(const struct summary *const *runs, size_t count)
{
    struct run_settings settings = {.run_count = count};
    for (size_t run = 0; run < count; run++)
        for (size_t i = 0; i < runs[run]->tally->run.tags.count; i++)
            take_pair(&settings, run, SETTING_TAG, runs[run]->tally->run.tags.items[i]);
    for (size_t run = 0; run < count; run++)
        take_command(&settings, run, &runs[run]->tally->run.command);
    for (size_t i = 0; i < settings.count; i++)
        for (size_t run = 1; run < count; run++)
            settings.items[i].differs |=
                !text_is_same(settings.items[i].values[0], settings.items[i].values[run]);
    return settings;
}

void run_settings_free(struct run_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        for (size_t run = 0; run < settings->run_count; run++)
            free(settings->items[i].values[run]);
        free((void *)settings->items[i].values);
        free(settings->items[i].name);
    }
    free(settings->items);
}

/* Up to the start of the word in which the runs that have the setting first differ. */
static size_t shared_start(const struct run_setting *setting, size_t run_count, const char *value)
{
    size_t whole = strlen(value), size = whole;
    for (size_t run = 0; run < run_count; run++) {
        size_t same = 0;
        while (setting->values[run] && same < size && setting->values[run][same] == value[same])
            same++;
        size = setting->values[run] ? same : size;
    }
    if (size == whole)
        return 0;
    size_t least = size - MIN(size, WIDEST_VALUE / 2);
    while (size > least && isalnum((unsigned char)value[size - 1]))
        size--;
    while (size > 0 && (value[size] & 0xC0) == 0x80)
        size--;
    return size;
}

void run_setting_add_value(struct buffer *out, const struct run_settings *settings,
                           const struct run_setting *setting, size_t run)
{
    const char *value = setting->values[run];
    size_t skipped =
        utf8_width(value) > WIDEST_VALUE ? shared_start(setting, settings->run_count, value) : 0;
    buffer_add_text(out, skipped > 0 ? "..." : "");
    utf8_add_printable(out, value + skipped, WIDEST_VALUE);
}

static void add_name(struct buffer *out, const struct run_setting *setting, const char *value)
{
    if (setting->kind == SETTING_WORD)
        return;
    utf8_add_printable(out, setting->name, WIDEST_SHARED);
    if (setting->kind != SETTING_OPTION)
        buffer_add_text(out, "=");
    else if (*value)
        buffer_add_text(out, " ");
}

void run_settings_add_own(struct buffer *out, const struct run_settings *settings, size_t run)
{
    size_t start = out->size;
    for (size_t i = 0; i < settings->count; i++) {
        const struct run_setting *setting = &settings->items[i];
        if (!setting->differs || !setting->values[run])
            continue;
        buffer_add_text(out, out->size > start ? " " : "");
        add_name(out, setting, setting->values[run]);
        run_setting_add_value(out, settings, setting, run);
    }
}

static void add_shared(struct buffer *out, const struct run_settings *settings, bool of_tags,
                       const char *before)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct run_setting *setting = &settings->items[i];
        if ((setting->kind == SETTING_TAG) != of_tags ||
            (setting->differs && (of_tags || text_ends_with(buffer_text(out), "..."))))
            continue;
        buffer_add_text(out, before);
        before = " ";
        if (!setting->differs)
            add_name(out, setting, setting->values[0]);
        utf8_add_printable(out, setting->differs ? "..." : setting->values[0], WIDEST_SHARED);
    }
}

void run_settings_add_shared(struct buffer *out, const struct run_settings *settings,
                             const char *separator)
{
    add_shared(out, settings, false, "");
    add_shared(out, settings, true, separator);
}
