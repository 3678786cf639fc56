#include "view/markdown.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

static size_t most_backticks_in_a_row(const char *text)
{
    size_t most = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        most = MAX(most, strspn(at, "`"));
    return most;
}

void markdown_code(struct buffer *out, const char *text)
{
    if (!*text)
        return;
    size_t fence = most_backticks_in_a_row(text) + 1;
    /* A reader takes one space off both ends. */
    const char *padding = fence > 1 || (*text == ' ' && text[strspn(text, " ")]) ? " " : "";
    buffer_add_repeated(out, '`', fence);
    buffer_add_text(out, padding);
    utf8_add_printable(out, text, SIZE_MAX);
    buffer_add_text(out, padding);
    buffer_add_repeated(out, '`', fence);
}

/* Two colons may be an emoji's name. */
static bool is_plain(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!(isalnum((unsigned char)*at) || *at & 0x80 || strchr(".,;:?()%+-/'\"=", *at)))
            return false;
    return strchr(word, ':') == strrchr(word, ':') && !strstr(word, ":/") && !strstr(word, "www.");
}

static void add_word(struct buffer *out, char *word)
{
    /* The punctuation around a word stays outside its span. */
    size_t start = strspn(word, "("), end = strlen(word);
    while (end > start && strchr(".,;", word[end - 1]))
        end--;
    if (word[start] == '~' && isdigit((unsigned char)word[start + 1]) &&
        is_plain(word + start + 1)) {
        buffer_printf(out, "%.*s\\%s", (int)start, word, word + start);
    } else if (is_plain(word)) {
        utf8_add_printable(out, word, SIZE_MAX);
    } else {
        char *core = text_format("%.*s", (int)(end - start), word + start);
        buffer_add(out, word, start);
        markdown_code(out, core);
        buffer_add_text(out, word + end);
        free(core);
    }
}

void markdown_prose(struct buffer *out, const char *text)
{
    for (const char *at = text; *at;) {
        /* gputime's own sentences have commands between backticks. */
        const char *close = *at == '`' && at[1] != '`' ? strchr(at + 1, '`') : NULL;
        bool is_command = close && strchr(" .,;", close[1]);
        size_t size = is_command ? (size_t)(close - at) + 1 : strcspn(at, " ");
        char *word = is_command ? text_format("%.*s", (int)size - 2, at + 1)
                                : text_format("%.*s", (int)size, at);
        if (is_command)
            markdown_code(out, word);
        else
            add_word(out, word);
        free(word);
        size_t gap = strspn(at + size, is_command ? " .,;" : " ");
        buffer_add(out, at + size, gap);
        at += size + gap;
    }
}

/* A bar ends a cell even inside a code span. It frees the text. */
static void add_cell(struct buffer *out, struct buffer *text)
{
    buffer_add_text(out, " ");
    for (const char *at = buffer_text(text); *at; at++) {
        buffer_add_text(out, *at == '|' ? "\\" : "");
        buffer_add(out, at, 1);
    }
    buffer_add_text(out, " |");
    buffer_free(text);
}

void markdown_code_cell(struct buffer *out, const char *text)
{
    struct buffer cell = {0};
    markdown_code(&cell, text);
    add_cell(out, &cell);
}

void markdown_prose_cell(struct buffer *out, const char *text)
{
    struct buffer cell = {0};
    markdown_prose(&cell, text);
    add_cell(out, &cell);
}

void markdown_rule(struct buffer *out, size_t left, size_t right)
{
    buffer_add_text(out, "|");
    for (size_t i = 0; i < left + right; i++)
        buffer_add_text(out, i < left ? ":--|" : "--:|");
    buffer_add_text(out, "\n");
}

void markdown_block(struct buffer *out, const char *lines)
{
    size_t fence = MAX(most_backticks_in_a_row(lines) + 1, 3);
    buffer_add_repeated(out, '`', fence);
    buffer_printf(out, "text\n%s", lines);
    buffer_add_repeated(out, '`', fence);
    buffer_add_text(out, "\n");
}
