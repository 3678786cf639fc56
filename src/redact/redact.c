/*
 * Finds the places where a value is expected to be a secret: after a name and its sign, and in the
 * word after an option, a name or a command that takes one. One scan serves a list of arguments and
 * the words of a script alike.
 */
#include "redact/redact.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "redact/names.h"
#include "redact/shapes.h"

#define BLANKS " \t\n"

/* The bytes that an argument takes in the recording beyond its text, rounded up. */
#define ARGUMENT_OVERHEAD 4

/* A shorter word after a name and a blank is taken for prose, not for the name's value. */
#define SHORTEST_LOOSE_VALUE 6

/* What the words so far say about the next. */
struct expectation {
    enum suspicion suspicion;
    bool is_loose;     /* it follows a plain word, not an option */
    bool is_plural;    /* the words after it are values too */
    bool is_for_login; /* options may come first, and it may be a server's name */
    bool is_account;   /* USER:PASSWORD */
    bool is_variable;  /* it names a variable that is passed on, without a value */
};

struct scan {
    struct buffer *out;
    enum redacted_kind kind;
    struct expectation next;
    const char *password_options; /* the command's short options that take a password */
    bool takes_key_at_login;      /* its `login` takes a key, not a server's or a user's name */

    /* Within the text that is being scanned. */
    const char *text, *at, *no_password_before;
    char quote; /* the open one, or 0 */
};

static bool is_any_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static size_t name_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || is_any_of(text[size], "-_."))
        size++;
    return size;
}

/* A backslash that continues the line is a blank too. */
static const char *skip_blanks(const char *text)
{
    while (is_any_of(*text, BLANKS) || (text[0] == '\\' && text[1] == '\n'))
        text++;
    return text;
}

static void copy_until(struct scan *scan, const char *end)
{
    buffer_add(scan->out, scan->at, (size_t)(end - scan->at));
    for (; scan->at < end; scan->at++) {
        bool is_escaped = scan->at > scan->text && scan->at[-1] == '\\';
        /* Python prints a command that has failed as '['ls', '-l']'. */
        if (scan->at > scan->text + 1 && strncmp(scan->at - 2, "'['", 3) == 0 &&
            !is_any_of(scan->at[1], BLANKS ",)]"))
            continue;
        if (!is_escaped && (*scan->at == '\n' || *scan->at == scan->quote))
            scan->quote = 0;
        else if (!is_escaped && !scan->quote && is_any_of(*scan->at, "\"'"))
            scan->quote = *scan->at;
    }
}

static void mask_between(struct scan *scan, const char *start, const char *end)
{
    copy_until(scan, start);
    buffer_add_text(scan->out, REDACTED);
    scan->at = end;
}

static bool is_code(const struct scan *scan)
{
    return scan->kind == REDACT_SOURCE && !scan->quote;
}

/* 1 for a quote, 2 for one with a backslash, or 0. */
static size_t quote_size(const char *text)
{
    if (text[0] == '\\' && text[1] == '"')
        return 2;
    return is_any_of(*text, "\"'");
}

/* After the closing quote; an unclosed part runs to the limit. */
static const char *skip_quoted(const char *text, size_t limit)
{
    size_t size = quote_size(text), at = size;
    while (at < limit && text[at] && strncmp(text + at, text, size) != 0)
        at += *text == '"' && text[at] == '\\' && text[at + 1] ? 2 : 1;
    return text + at + (at < limit && text[at] ? size : 0);
}

/* The "dtype=" of token=T,dtype=bf16. */
static bool starts_next_setting(const char *text)
{
    const char *name = text + 1 + (text[1] == ' ');
    size_t size = is_any_of(*text, ",;&") ? name_size(name) : 0;
    return size > 0 && is_any_of(name[size], text[1] == ' ' ? "=:" : "=");
}

static bool closes_quote(const struct scan *scan, const char *text)
{
    return *text == scan->quote && (!text[1] || is_any_of(text[1], BLANKS ",;)]}+"));
}

/* Where a value ends: one shell word, or a list in brackets. It looks little beyond the limit. */
static const char *word_end(const struct scan *scan, const char *start, size_t limit)
{
    const char *at = start;
    size_t depth = 0;
    while (*at && (size_t)(at - start) < limit && !closes_quote(scan, at)) {
        if (quote_size(at)) {
            at = skip_quoted(at, limit - (size_t)(at - start));
            if (depth == 0 && (is_any_of(*at, ",)]}") || is_code(scan)))
                break;
            continue;
        }
        bool is_last_bracket = is_any_of(*at, ")]}") && (!at[1] || is_any_of(at[1], BLANKS ",\"'"));
        if (*at == '\n' ||
            (depth == 0 && (is_any_of(*at, BLANKS ";&") || is_last_bracket ||
                            starts_next_setting(at) || (*at == '|' && *start != '<'))))
            break;
        bool closes_bracket = is_any_of(*at, ")]}") && depth > 0;
        depth = depth + is_any_of(*at, "([{") - closes_bracket;
        if (closes_bracket && depth == 0 && is_code(scan))
            return at + 1;
        at += *at == '\\' && at[1] ? 2 : 1;
    }
    return at;
}

/* How far a value reaches. */
enum reach { REACH_WORD, REACH_SETTING, REACH_HEADER, REACH_ARGUMENT };

static const char *value_end(const struct scan *scan, const char *start, enum reach reach,
                             size_t limit)
{
    if (reach == REACH_WORD)
        return word_end(scan, start, limit);
    const char *at = start;
    while (*at && (size_t)(at - start) < limit && !closes_quote(scan, at) &&
           !(reach == REACH_SETTING && starts_next_setting(at)) &&
           !(reach == REACH_HEADER && *at == '\n'))
        at++;
    return at;
}

/* Bearer, Basic and the like stand before the secret in a header. */
static const char *skip_scheme(const char *text)
{
    size_t size = 0;
    while (size < strlen("apikey") && isalpha((unsigned char)text[size]))
        size++;
    bool is_scheme = text[size] == ' ' && redact_is_among(text, size, "bearer basic token apikey ");
    return is_scheme ? text + size + 1 : text;
}

/* Masks the value at the scan's place if it is a secret. Any other is left to be scanned. */
static bool take_value(struct scan *scan, enum suspicion suspicion, enum reach reach)
{
    const char *start = skip_scheme(scan->at);
    const char *end = value_end(scan, start, reach, 2 * (size_t)LONGEST_HARMLESS);
    size_t quotes = quote_size(start), size = (size_t)(end - start);
    quotes = size >= 2 * quotes && strncmp(end - quotes, start, quotes) == 0 ? quotes : 0;
    bool is_command = strncmp(start + quotes, "$(", 2) == 0 || start[quotes] == '`';
    bool is_literal = quote_size(start + is_any_of(*start, "([bfr")) > 0 &&
                      !(*start == 'f' && memchr(start, '{', size));
    if (is_command || (is_code(scan) && !is_literal) ||
        !redact_is_secret(suspicion, start + quotes, size - 2 * quotes))
        return false;
    mask_between(scan, scan->at, value_end(scan, start, reach, SIZE_MAX));
    return true;
}

/* USER:PASSWORD, but not the user and group of `docker run -u`, nor a server's HOST:PORT. */
static void take_account(struct scan *scan, enum reach reach)
{
    const char *user = scan->at + quote_size(scan->at), *colon = user;
    while (colon < user + LONGEST_HARMLESS && *colon && !is_any_of(*colon, BLANKS ":"))
        colon++;
    if (*colon != ':' || is_any_of(colon[1], "/$"))
        return;
    const char *group = colon + 1;
    size_t size = name_size(group);
    size_t user_size = (size_t)(colon - user);
    bool is_host = memchr(user, '.', user_size) || redact_is_among(user, user_size, "localhost ");
    bool takes_number = isdigit((unsigned char)*user) || (is_host && size <= strlen("65535"));
    bool is_group = (!group[size] || is_any_of(group[size], BLANKS "\"'")) &&
                    ((size == user_size && strncmp(user, group, size) == 0) ||
                     (takes_number && strspn(group, "0123456789") == size) ||
                     redact_is_among(group, size, "root users video "));
    if (is_group)
        return;
    copy_until(scan, group);
    take_value(scan, SUSPECT_ALL, reach);
}

/* Returns whether the word was masked. */
static bool meet_expectation(struct scan *scan, enum reach reach)
{
    struct expectation expected = scan->next;
    const char *word = scan->at;
    size_t size = strcspn(word, BLANKS), name = name_size(word);
    const char *bare = word + (expected.is_for_login ? quote_size(word) : 0);
    bool is_option = bare[0] == '-' && (bare[1] == '-' || expected.is_loose);
    if (!(is_option && expected.is_for_login))
        scan->next = (struct expectation){0};
    if (expected.is_account)
        take_account(scan, reach);
    bool is_something_else = size < SHORTEST_LOOSE_VALUE ||
                             (word[name] == '=' && size > name + 2) ||
                             (memchr(word, '.', size) && expected.is_for_login) ||
                             (memchr(word, '/', size) && expected.suspicion != SUSPECT_ALL);
    if (!expected.suspicion || is_option || (expected.is_loose && is_something_else) ||
        !take_value(scan, expected.suspicion, reach)) {
        /* A user's name may come before the password. */
        if (expected.is_plural && !is_option && word[0] != '-')
            scan->next = expected;
        return scan->at != word;
    }
    scan->next = expected.is_plural ? expected : (struct expectation){SUSPECT_RANDOM, true};
    return true;
}

/* As in `echo KEY | wandb login`. */
static bool pipes_into_login(const char *text)
{
    char line[LONGEST_HARMLESS];
    size_t size = 0;
    for (; size + 1 < sizeof line && text[size] && !is_any_of(text[size], ";&\n"); size++)
        line[size] = text[size];
    line[size] = '\0';
    const char *pipe = strchr(line, '|');
    return pipe && (strstr(pipe, " login") || strstr(pipe, "sudo -S"));
}

static void take_command_word(struct scan *scan, const char *word, size_t size)
{
    bool is_login = redact_is_among(word, size, "login ");
    if (is_login)
        scan->next = (struct expectation){scan->takes_key_at_login ? SUSPECT_ALL : SUSPECT_RANDOM,
                                          .is_loose = true, .is_for_login = true};
    else if (redact_is_among(word, size, "bearer "))
        scan->next = (struct expectation){SUSPECT_NON_WORDS, .is_loose = true};
    else if (redact_is_among(word, size, "echo ") && pipes_into_login(word))
        scan->next = (struct expectation){SUSPECT_ALL, .is_loose = true, .is_for_login = true};
    scan->takes_key_at_login = redact_is_among(word, size, "wandb swanlab vault huggingface-cli ");
    if (is_login || redact_is_among(word, size, "sshpass mysql mysqldump mariadb mongo mongosh "))
        scan->password_options = "-p ";
    else if (redact_is_among(word, size, "redis-cli "))
        scan->password_options = "-a ";
    else if (redact_is_among(word, size, "curl "))
        scan->password_options = "-u ";
}

/* After a name that is a whole word, sets what the next word is expected to be. */
static void expect_after(struct scan *scan, const char *name, size_t size,
                         struct name_verdict verdict)
{
    bool is_prose = redact_is_among(name, size, "secret secrets cookie credentials authorization ");
    if (name[0] != '-')
        take_command_word(scan, name, size);
    if (name[0] == '-' && verdict.suspicion)
        scan->next = (struct expectation){verdict.suspicion, .is_plural = verdict.is_plural};
    else if (redact_is_among(name, size, "-u --user --proxy-user --login -a "))
        scan->next = (struct expectation){.is_account = true};
    else if (redact_is_among(name, size, "-e -x --env --export export unset "))
        scan->next = (struct expectation){.is_variable = true};
    else if (verdict.suspicion == SUSPECT_ALL && !verdict.is_bare_key)
        scan->next = (struct expectation){
            verdict.is_password && !is_prose ? SUSPECT_ALL : SUSPECT_NON_WORDS, .is_loose = true};
}

/* Where the value starts that a sign joins to the name, or NULL. */
static const char *after_sign(const char *name, const char *after, enum suspicion suspicion)
{
    const char *unquoted = after;
    while (unquoted < after + 3 && is_any_of(*unquoted, "\\\"']"))
        unquoted++;
    const char *at = unquoted + strspn(unquoted, " \t");
    if (strncmp(at, ": str =", strlen(": str =")) == 0)
        at += strlen(": str ");
    /* The comma is that of ['--token', 'x'], or of setdefault("HF_TOKEN", "x"). */
    bool is_pair = *at == ',' && unquoted > after &&
                   (name[0] == '-' || (suspicion == SUSPECT_ALL && isupper((unsigned char)*name)));
    if (*at != '=' && *at != ':' && !is_pair)
        return NULL;
    bool is_spaced = at != after || *at != '=';
    at += is_spaced && at[0] == '=' && at[1] == '=' ? 2 : 1;
    /* Only a quoted value is looked for on the next line, where YAML has its next name. */
    if (is_spaced)
        at = quote_size(skip_blanks(at)) ? skip_blanks(at) : at + strspn(at, " \t");
    return is_pair && strncmp(at + quote_size(at), "--", 2) == 0 ? NULL : at;
}

/* Whether it is the last word of an argument, or of a part in quotes. */
static bool is_last_word(const char *text)
{
    return !quote_size(text) && !is_any_of(text[strcspn(text, BLANKS "\"'")], BLANKS);
}

static void take_assignment(struct scan *scan, const char *name, struct name_verdict verdict,
                            bool is_whole_argument)
{
    bool is_in_path = name > scan->text && name[-1] == '/' && *scan->at == ':';
    const char *value = is_in_path ? NULL : after_sign(name, scan->at, verdict.suspicion);
    if (!value)
        return;
    enum reach reach = REACH_WORD;
    bool starts_text = is_whole_argument || (name > scan->text && name[-1] == scan->quote);
    bool is_header = starts_text && *scan->at == ':' &&
                     redact_is_among(name, (size_t)(scan->at - name),
                                     "authorization proxy-authorization cookie ");
    /* A token has no blanks, so the words after one are a command, as in an argument of ssh. */
    if (is_header)
        reach = REACH_HEADER;
    else if (is_whole_argument && *scan->at == '=' && name[0] == '-')
        reach = verdict.is_password ? REACH_ARGUMENT : REACH_SETTING;
    else if (*scan->at == '=' &&
             ((is_whole_argument && verdict.is_password) || (starts_text && is_last_word(value))))
        reach = REACH_SETTING;
    copy_until(scan, value);
    take_value(scan, verdict.suspicion, reach);
}

static void take_password_option(struct scan *scan, const char *name, size_t size)
{
    bool is_account = name[1] == 'u';
    scan->password_options = NULL;
    scan->next = (struct expectation){size == 2 && !is_account ? SUSPECT_ALL : SUSPECT_NOTHING,
                                      .is_account = size == 2 && is_account};
    copy_until(scan, name + 2);
    if (size > 2 && is_account)
        take_account(scan, REACH_WORD);
    else if (size > 2)
        take_value(scan, SUSPECT_ALL, REACH_WORD);
}

/* As in ['sshpass', '-p', 'x'], which is how Python names a command that has failed. */
static bool is_item_of_list(char before, const char *after)
{
    return is_any_of(before, "\"'/") && is_any_of(*after, "\"'") && after[1] == ',';
}

static void take_name(struct scan *scan, size_t size, bool is_whole_argument, bool is_passed_on)
{
    const char *name = scan->at, *after = name + size;
    char before = *(name > scan->text ? name - 1 : " ");
    bool is_item = is_item_of_list(before, after);
    bool starts_item = is_any_of(before, "\"'") && name > scan->text + 2 && name[-3] == ',';
    if (size >= 2 && (is_any_of(before, BLANKS) || starts_item) && scan->password_options &&
        redact_is_among(name, 2, scan->password_options)) {
        take_password_option(scan, name, size);
        return;
    }
    struct name_verdict verdict = redact_judge_name(name, size, is_any_of(before, "?&"));
    /* Programs and their phases have keys and tokens of many other kinds. */
    if ((verdict.is_bare_key && scan->kind != REDACT_ARGUMENT) ||
        (verdict.is_bare_token && scan->kind == REDACT_LABEL))
        verdict.suspicion = SUSPECT_NON_WORDS;
    copy_until(scan, after);

    if (*after == '(' && redact_is_among(name + size - MIN(size, 5), MIN(size, 5), "login ")) {
        copy_until(scan, after + 1);
        if (quote_size(scan->at))
            take_value(scan, SUSPECT_NON_WORDS, REACH_WORD);
    } else if (*after == '=' && redact_is_among(name, size, "--user --proxy-user --login ")) {
        copy_until(scan, after + 1);
        take_account(scan, is_whole_argument ? REACH_ARGUMENT : REACH_WORD);
    } else if (*after == ':' && redact_is_among(name, size, "user ") && !is_code(scan) &&
               is_any_of(before, BLANKS "=\"'")) {
        copy_until(scan, after + 1);
        take_value(scan, SUSPECT_NON_WORDS, REACH_WORD);
    } else if (verdict.suspicion && (before != '$' || after[strspn(after, " ")] == '=')) {
        take_assignment(scan, name, verdict, is_whole_argument);
    }
    /* Some launchers quote every word of the script that they write. */
    const char *end = after + (name[0] == '-' ? quote_size(after) : 0);
    bool is_word = scan->at == after && (!*end || skip_blanks(end) > end);
    if ((is_word && before == '/') || (is_item && scan->at == after))
        take_command_word(scan, name, size);
    else if (is_word && before != '$' && !is_passed_on && !is_code(scan))
        expect_after(scan, name, size, verdict);
}

/* The last @ before the end of a URL's host, or NULL. */
static const char *host_sign(struct scan *scan, const char *text)
{
    const char *sign = NULL;
    for (; *text && !is_any_of(*text, BLANKS "/\""); text++)
        sign = *text == '@' ? text : sign;
    scan->no_password_before = text;
    return sign;
}

/* Masks the password of user:password@host, or a lone token in the user's place. */
static void take_url_login(struct scan *scan)
{
    const char *user = scan->at + strlen("://"), *sign = host_sign(scan, user);
    const char *colon = sign ? memchr(user, ':', (size_t)(sign - user)) : NULL;
    const char *user_end = colon ? colon : sign;
    copy_until(scan, user);
    if (sign && redact_is_secret(colon ? SUSPECT_RANDOM : SUSPECT_NON_WORDS, user,
                                 (size_t)(user_end - user)))
        mask_between(scan, user, user_end);
    if (colon && redact_is_secret(SUSPECT_ALL, colon + 1, (size_t)(sign - colon - 1)))
        mask_between(scan, colon + 1, sign);
    else if (colon)
        copy_until(scan, sign);
}

/* The same without a scheme, except for IMAGE:TAG@DIGEST and MODEL:NAME@BRANCH. */
static void take_colon(struct scan *scan)
{
    const char *password = scan->at + 1;
    const char *sign = password > scan->no_password_before ? host_sign(scan, password) : NULL;
    copy_until(scan, password);
    if (sign && !is_code(scan) &&
        !redact_is_among(sign + 1, name_size(sign + 1), "sha256 main master latest ") &&
        redact_is_secret(SUSPECT_ALL, password, (size_t)(sign - password)))
        mask_between(scan, password, sign);
}

static void end_command(struct scan *scan)
{
    scan->next = (struct expectation){0};
    scan->password_options = NULL;
}

static void scan_text(struct scan *scan, const char *text, bool is_argument)
{
    scan->text = scan->at = scan->no_password_before = text;
    scan->quote = 0;
    for (bool starts_word = true; *scan->at;) {
        const char *at = scan->at, *after_blanks = skip_blanks(at);
        bool is_whole_argument = is_argument && at == text, is_passed_on = scan->next.is_variable;
        if (after_blanks > at) {
            if (*at == '\n')
                end_command(scan);
            copy_until(scan, after_blanks);
            starts_word = true;
            continue;
        }
        bool was_masked =
            starts_word && meet_expectation(scan, is_whole_argument ? REACH_ARGUMENT : REACH_WORD);
        size_t size = was_masked ? 0 : name_size(at);
        starts_word = false;
        if (size > 0) {
            take_name(scan, size, is_whole_argument, is_passed_on);
        } else if (!was_masked && strncmp(at, "://", strlen("://")) == 0) {
            take_url_login(scan);
        } else if (!was_masked && *at == ':') {
            take_colon(scan);
        } else if (!was_masked) {
            if (is_any_of(*at, ";&|"))
                end_command(scan);
            copy_until(scan, at + 1);
        }
    }
}

/* Names go first: a value that is masked only in part would no longer look like a secret. */
static void add_redacted(struct buffer *out, struct scan *scan, const char *text, bool is_argument)
{
    struct buffer by_names = {0};
    scan->out = &by_names;
    scan_text(scan, text, is_argument);
    scan->out = NULL;
    redact_shapes(out, buffer_text(&by_names));
    buffer_free(&by_names);
}

char *redact_text(const char *text, enum redacted_kind kind)
{
    if (!text || !*text)
        return text ? alloc_text(text) : NULL;
    struct buffer out = {0};
    add_redacted(&out, &(struct scan){.kind = kind}, text, kind == REDACT_ARGUMENT);
    return out.data;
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
    struct scan scan = {.kind = REDACT_ARGUMENT};
    size_t total = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        buffer_resize(&text, 0);
        add_redacted(&text, &scan, arguments->items[i],
                     i == 0 || !introduces_script(arguments->items[i - 1]));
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
