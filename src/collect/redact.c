#include "collect/redact.h"

#include <ctype.h>
#include <string.h>

#define MASK "***"
#define BLANKS " \t\n"

/* What an argument costs in the recording beyond its text, rounded up. */
#define ARGUMENT_OVERHEAD 4

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || (character && strchr("-_.", character));
}

static bool ends_with_word(const char *text, size_t size, const char *word)
{
    size_t word_size = strlen(word);
    if (size < word_size)
        return false;
    for (size_t i = 0; i < word_size; i++)
        if (tolower((unsigned char)text[size - word_size + i]) != word[i])
            return false;
    return true;
}

static bool ends_with_any(const char *text, size_t size, const char *const *words)
{
    while (*words && !ends_with_word(text, size, *words))
        words++;
    return *words != NULL;
}

static size_t without_trailing_marks(const char *name, size_t size)
{
    while (size > 0 && !isalpha((unsigned char)name[size - 1]))
        size--;
    return size;
}

/* Language models are full of tokens and keys, so these two count only at a name's end. */
static bool names_token_or_key(const char *name, size_t size)
{
    static const char *const nouns[] = {"token", "key", "keys", NULL};
    static const char *const harmless[] = {"bos",  "eos", "pad",  "unk",    "sep",  "cls",
                                           "mask", "max", "sort", "metric", "text", NULL};
    size = without_trailing_marks(name, size);
    if (ends_with_word(name, size, "id"))
        size = without_trailing_marks(name, size - strlen("id"));
    for (const char *const *noun = nouns; *noun; noun++)
        if (ends_with_word(name, size, *noun))
            return !ends_with_any(name, without_trailing_marks(name, size - strlen(*noun)),
                                  harmless);
    return false;
}

/* HF_TOKEN, --api-key, apiKey and db.password are secrets; --tokenizer and --max-tokens are not. */
static bool is_secret_name(const char *name, size_t size)
{
    static const char *const words[] = {
        "secret",     "secrets",     "password",      "passwd", "passphrase",
        "credential", "credentials", "authorization", NULL,
    };
    for (size_t end = 1; end <= size; end++) {
        bool ends_word =
            end == size || !isalpha((unsigned char)name[end]) ||
            (islower((unsigned char)name[end - 1]) && isupper((unsigned char)name[end]));
        if (ends_word && ends_with_any(name, end, words))
            return true;
    }
    return names_token_or_key(name, size);
}

static size_t name_size(const char *text)
{
    size_t size = 0;
    while (is_name_character(text[size]))
        size++;
    return size;
}

/* A backslash that continues the line is a blank too. */
static const char *skip_blanks(const char *text)
{
    while ((*text && strchr(BLANKS, *text)) || text_starts_with(text, "\\\n"))
        text++;
    return text;
}

static const char *skip_scheme(const char *text)
{
    static const char *const schemes[] = {"bearer", "basic", "token"};
    size_t size = name_size(text);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (text[size] == ' ' && size == strlen(schemes[i]) &&
            ends_with_word(text, size, schemes[i]))
            return skip_blanks(text + size);
    return text;
}

/* The last character of the quoted part that text starts with, or NULL. */
static const char *closing_quote(const char *text)
{
    if (*text == '\'')
        return strchr(text + 1, '\'');
    if (text_starts_with(text, "\\\"")) {
        const char *close = strstr(text + 2, "\\\"");
        return close ? close + 1 : NULL;
    }
    for (const char *at = text + 1; *text == '"' && *at; at += *at == '\\' && at[1] ? 2 : 1)
        if (*at == '"')
            return at;
    return NULL;
}

/* Masks the value at the start of text, and returns what follows it. */
static const char *mask_value(struct buffer *out, const char *text, bool takes_all)
{
    if (!*text)
        return text;
    buffer_add_text(out, MASK);
    if (takes_all)
        return text + strlen(text);
    text = skip_scheme(text);

    /* One shell word, with its quoted parts. */
    while (*text && !strchr(BLANKS ";&|", *text)) {
        const char *close = closing_quote(text);
        text = close ? close + 1 : text + (*text == '\\' && text[1] ? 2 : 1);
    }
    return text;
}

/* Copies the separator after a secret's name; returns NULL if no value follows. */
static const char *pass_separator(struct buffer *out, const char *name, const char *after)
{
    const char *at = skip_blanks(after + strspn(after, "\\\"']"));
    /* The comma is that of a list of arguments in a script: ['--token', 'x']. */
    if (*at == '=' || *at == ':' || (*at == ',' && name[0] == '-')) {
        bool is_spaced = at != after || *at != '=';
        at += 1 + (is_spaced ? strspn(at + 1, BLANKS) : 0);
    } else if (name[0] != '-' || at == after || text_starts_with(at, "--")) {
        return NULL;
    }
    buffer_add(out, after, (size_t)(at - after));
    return at;
}

/* text stands after "://". Masks user:password@, or a lone token in the user's place. */
static const char *mask_url_login(struct buffer *out, const char *text)
{
    const char *host = NULL;
    for (const char *at = text; *at && !strchr(BLANKS "/", *at); at++)
        host = *at == '@' ? at : host;
    if (!host)
        return text;
    const char *colon = memchr(text, ':', (size_t)(host - text));
    buffer_add(out, text, colon ? (size_t)(colon + 1 - text) : 0);
    buffer_add_text(out, MASK);
    return host;
}

/* An argument that starts NAME= is all value, blanks included, unless it is a shell's script. */
static void redact_text(struct buffer *out, const char *text, bool is_script)
{
    for (const char *at = text; *at;) {
        const char *name = at;
        size_t size = name_size(at);
        bool starts_login = text_starts_with(at, "://");
        at += starts_login ? strlen("://") : MAX(size, 1);
        buffer_add(out, name, (size_t)(at - name));

        bool is_in_path = name > text && name[-1] == '/' && *at == ':';
        const char *value =
            !is_in_path && is_secret_name(name, size) ? pass_separator(out, name, at) : NULL;
        if (starts_login)
            at = mask_url_login(out, at);
        else if (value)
            at = mask_value(out, value, name == text && *at == '=' && !is_script);
    }
}

static bool is_secret_option(const char *argument)
{
    size_t size = name_size(argument);
    return argument[0] == '-' && !argument[size] && is_secret_name(argument, size);
}

/* -c, or a cluster such as bash's -lc. */
static bool introduces_script(const char *argument)
{
    return argument[0] == '-' && argument[1] != '-' && text_ends_with(argument, "c");
}

struct text_list redact_arguments(const struct text_list *arguments)
{
    struct text_list redacted = {0};
    struct buffer text = {0};
    size_t total = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        buffer_resize(&text, 0);
        if (i > 0 && is_secret_option(arguments->items[i - 1]) && !text_starts_with(argument, "--"))
            mask_value(&text, argument, true);
        else
            redact_text(&text, argument, i > 0 && introduces_script(arguments->items[i - 1]));

        total += text.size + ARGUMENT_OVERHEAD;
        if (total > REDACTED_MAX_SIZE) {
            text_list_add(&redacted, "...", strlen("..."));
            break;
        }
        text_list_add(&redacted, buffer_text(&text), text.size);
    }
    buffer_free(&text);
    return redacted;
}
