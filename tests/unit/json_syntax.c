#include "json_syntax.h"

#include <string.h>

#include "base/utf8.h"

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \n");
}

static bool take(const char **at, const char *token)
{
    bool is_there = text_starts_with(*at, token);
    *at += is_there ? strlen(token) : 0;
    return is_there;
}

static bool take_digits(const char **at)
{
    size_t count = strspn(*at, "0123456789");
    *at += count;
    return count > 0;
}

static bool take_number(const char **at)
{
    take(at, "-");
    return (take(at, "0") || take_digits(at)) && (!take(at, ".") || take_digits(at));
}

static bool take_character(const char **at)
{
    if (take(at, "\\u"))
        return strspn(*at, "0123456789abcdefABCDEF") >= 4;
    if (take(at, "\\"))
        return **at && strchr("\"\\/bfnrt", *(*at)++);
    return take(at, "\xEF\xBF\xBD") ||
           ((unsigned char)**at >= 0x20 && utf8_next(at) != UTF8_REPLACEMENT);
}

static bool take_string(const char **at)
{
    bool ok = take(at, "\"");
    while (ok && !take(at, "\""))
        ok = take_character(at);
    return ok;
}

static bool take_value(const char **at);

static bool take_members(const char **at, const char *close, bool have_keys)
{
    skip_blanks(at);
    if (take(at, close))
        return true;
    do {
        skip_blanks(at);
        if ((have_keys && !(take_string(at) && take(at, ":"))) || !take_value(at))
            return false;
        skip_blanks(at);
    } while (take(at, ","));
    return take(at, close);
}

static bool take_value(const char **at)
{
    skip_blanks(at);
    if (take(at, "{"))
        return take_members(at, "}", true);
    if (take(at, "["))
        return take_members(at, "]", false);
    if (**at == '"')
        return take_string(at);
    return take(at, "null") || take(at, "true") || take(at, "false") || take_number(at);
}

bool json_is_well_formed(const char *text)
{
    bool ok = take_value(&text);
    skip_blanks(&text);
    return ok && !*text;
}
