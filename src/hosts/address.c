#include "hosts/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/slice.h"
#include "base/url.h"
#include "base/variables.h"

#define SEPARATORS ", \t\r\n"
#define SSH_SCHEME "ssh://"
#define EXAMPLES "such as gpu1, me@gpu2, ssh://gpu3:2222 or http://gpu4:8050/?token=TOKEN"

/* ssh puts a name into the shell commands of its configuration, so it has nothing that they read.
 */
static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        bool starts_word = at == name || at[-1] == '@';
        if (!isalnum((unsigned char)*at) &&
            (!strchr("._-@:%+", *at) || (starts_word && *at == '-')))
            return false;
    }
    return *name;
}

static bool parse_ssh(const char *entry, size_t place, struct host_address *address,
                      struct error *err)
{
    bool has_scheme = text_starts_with(entry, SSH_SCHEME);
    const char *name = entry + (has_scheme ? strlen(SSH_SCHEME) : 0), *colon = strchr(name, ':');
    /* The entry is not quoted, since it may be a mistyped URL with a token. */
    if (!is_plain_name(name) || strlen(entry) >= sizeof address->name)
        return error_set(err, "entry %zu of --hosts is neither a name for ssh nor a URL, " EXAMPLES,
                         place);
    if (!has_scheme && colon && !strchr(colon + 1, ':'))
        return error_set(err,
                         "--hosts has %s, which is unclear; write ssh://%s for a port of ssh, or "
                         "http://%s for one of gputime serve",
                         name, name, name);
    text_copy(address->name, sizeof address->name, entry);
    return true;
}

/* `serve` prints a chosen token as $GPUTIME_TOKEN, so any $NAME stands for that variable. */
static bool take_token(struct slice query, struct host_address *address, struct error *err)
{
    struct buffer given = {0};
    while (query.size > 0) {
        struct slice value = slice_take_until(&query, '&');
        if (slice_equals(slice_take_until(&value, '='), "token") && given.size == 0)
            url_add_decoded(&given, value.at, value.size);
    }
    const char *text = buffer_text(&given), *token = *text == '$' ? variable(text + 1) : text;
    bool ok = true;
    address->token_is_in_list = *text && *text != '$';
    if (!token)
        ok = error_set(err, "the token of %s is in the variable %s, which is not set; export it",
                       address->name, text + 1);
    else if (strlen(token) >= sizeof address->token)
        ok = error_set(err,
                       "the token of %s is too long; copy the address that gputime serve printed",
                       address->name);
    else
        text_copy(address->token, sizeof address->token, token);
    buffer_free(&given);
    return ok;
}

static bool parse_url(const char *entry, size_t place, struct host_address *address,
                      struct error *err)
{
    struct url url;
    bool is_valid = url_parse(entry, &url);
    int size = is_valid ? (int)strcspn(url.path, "?#") : 0;
    while (size > 0 && url.path[size - 1] == '/')
        size--;
    /* The path is shown, and would hold the token if the question mark was mistyped. */
    if (!is_valid || strlen(url.host) + (size_t)size >= sizeof address->name ||
        memchr(url.path, '=', (size_t)size))
        return error_set(err, "entry %zu of --hosts is no URL like http://gpu4:8050/?token=TOKEN",
                         place);
    if (memchr(entry, '@', (size_t)(url.path - entry)))
        return error_set(err,
                         "the URL of %s in --hosts has a user or password, which gputime serve "
                         "does not take; end it with ?token=TOKEN instead",
                         url.host);
    text_copy(address->name, sizeof address->name, url.host);
    strncat(address->name, url.path, (size_t)size);
    snprintf(address->url, sizeof address->url, "http%s://%s/", url.is_secure ? "s" : "",
             address->name);
    struct slice rest = slice_of(url.path), before_fragment = slice_take_until(&rest, '#');
    slice_take_until(&before_fragment, '?');
    return take_token(before_fragment, address, err);
}

static void add_if_new(const struct host_address *address, struct host_address **addresses,
                       size_t *count)
{
    for (struct host_address *known = *addresses; known && known < *addresses + *count; known++)
        if (strcmp(known->name, address->name) == 0 && strcmp(known->url, address->url) == 0) {
            known->token_is_in_list |= address->token_is_in_list;
            return;
        }
    *ARRAY_APPEND(*addresses, *count) = *address;
}

bool host_addresses_parse(const char *list, struct host_address **addresses, size_t *count,
                          struct error *err)
{
    bool ok = true;
    *addresses = NULL;
    *count = 0;
    for (size_t place = 1; ok && *(list += strspn(list, SEPARATORS)); place++) {
        size_t size = strcspn(list, SEPARATORS);
        char *entry = text_format("%.*s", (int)size, list);
        struct host_address address = {0};
        bool is_url = text_starts_with(entry, "http://") || text_starts_with(entry, "https://");
        ok = (is_url ? parse_url : parse_ssh)(entry, place, &address, err);
        if (ok)
            add_if_new(&address, addresses, count);
        if (*count > MAX_HOSTS)
            ok = error_set(err,
                           "--hosts takes up to %d machines; for more, let Prometheus scrape "
                           "`gputime serve` on each",
                           MAX_HOSTS);
        free(entry);
        list += size;
    }
    return ok && (*count > 0 || error_set(err, "--hosts needs some machines, " EXAMPLES));
}
