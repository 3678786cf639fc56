/* The host's libcurl, loaded when first needed. */
#include "os/http.h"
#include "base/variables.h"
#include "os/os.h"

/* libcurl's numbers, which it has never changed. */
enum {
    CURL_GLOBAL_DEFAULT = 3,
    CURL_POSTFIELDSIZE = 60,
    CURL_NOSIGNAL = 99,
    CURL_TIMEOUT_MS = 155,
    CURL_WRITEDATA = 10001,
    CURL_URL = 10002,
    CURL_POSTFIELDS = 10015,
    CURL_USERAGENT = 10018,
    CURL_HTTPHEADER = 10023,
    CURL_SSLCERT = 10025,
    CURL_HEADERDATA = 10029,
    CURL_CUSTOMREQUEST = 10036,
    CURL_CAINFO = 10065,
    CURL_SSLKEY = 10087,
    CURL_CAPATH = 10097,
    CURL_NOPROXY = 10177,
    CURL_WRITEFUNCTION = 20011,
    CURL_HEADERFUNCTION = 20079,
    CURL_INFO_RESPONSE_CODE = 0x200002,
    CURL_INFO_REQUEST_SIZE = 0x20000C,
};

enum { CURL_BAD_OWN_CERTIFICATE = 58, CURL_UNVERIFIED_PEER = 60, CURL_BAD_AUTHORITIES = 77 };

/* member, result, parameters */
#define CURL_FUNCTIONS(X) \
    X(global_init, int, (long)) \
    X(easy_init, void *, (void)) \
    X(easy_reset, void, (void *)) \
    X(easy_setopt, int, (void *, int, ...)) \
    X(easy_perform, int, (void *)) \
    X(easy_getinfo, int, (void *, int, ...)) \
    X(easy_strerror, const char *, (int)) \
    X(slist_append, void *, (void *, const char *)) \
    X(slist_free_all, void, (void *))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a type */
static struct {
#define X(member, result, parameters) result(*member) parameters;
    CURL_FUNCTIONS(X)
#undef X
    void *handle; /* one for all requests, so that connections are kept */
} curl;

bool client_load(struct error *err)
{
    if (curl.handle)
        return true;
    void *library = os_library_open_first(os_curl_names);
    bool is_whole = library;
#define X(member, result, parameters) \
    curl.member = \
        is_whole ? (result(*) parameters)os_library_function(library, "curl_" #member) : NULL; \
    is_whole = curl.member;
    CURL_FUNCTIONS(X)
#undef X
    if (is_whole && curl.global_init(CURL_GLOBAL_DEFAULT) == 0)
        curl.handle = curl.easy_init();
    return curl.handle ||
           error_set(err, "libcurl cannot be loaded; install it (libcurl4 on Debian and Ubuntu, "
                          "libcurl elsewhere), or put its folder on LD_LIBRARY_PATH");
}
/* NOLINTEND(bugprone-macro-parentheses) */

/* To keep less than was given ends the transfer, so an endless answer is not read for long. */
static size_t keep_bytes(const char *bytes, size_t unit, size_t count, void *context)
{
    struct buffer *buffer = context;
    size_t kept = MIN(unit * count, LARGEST_ANSWER - buffer->size);
    buffer_add(buffer, bytes, kept);
    return kept;
}

static void describe(const struct client_request *request, struct client_response *response)
{
    void *handle = curl.handle;
    curl.easy_reset(handle);
    curl.easy_setopt(handle, CURL_URL, request->url);
    curl.easy_setopt(handle, CURL_CUSTOMREQUEST, request->method);
    curl.easy_setopt(handle, CURL_USERAGENT, USER_AGENT);
    curl.easy_setopt(handle, CURL_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURL_TIMEOUT_MS, (long)MAX(request->timeout / MILLISECOND, 1));
    curl.easy_setopt(handle, CURL_WRITEFUNCTION, keep_bytes);
    curl.easy_setopt(handle, CURL_WRITEDATA, &response->body);
    curl.easy_setopt(handle, CURL_HEADERFUNCTION, keep_bytes);
    curl.easy_setopt(handle, CURL_HEADERDATA, &response->head);
    curl.easy_setopt(handle, CURL_SSLCERT, request->certificate);
    curl.easy_setopt(handle, CURL_SSLKEY, request->key);
    if (request->avoids_proxy)
        curl.easy_setopt(handle, CURL_NOPROXY, "*");
    if (request->body) {
        curl.easy_setopt(handle, CURL_POSTFIELDSIZE, (long)request->body->size);
        curl.easy_setopt(handle, CURL_POSTFIELDS, buffer_text(request->body));
    }
}

/*
 * Parsing a bundle of authorities takes 0.1 s, and by default libcurl does it for each connection.
 * It keeps a bundle only if it has no directory as well, and reads a directory only as needed. So
 * each is tried alone, and both only where the system's directory turns out not to be enough.
 */
static int transfer(const struct client_request *request, struct client_response *response,
                    void *headers)
{
    static bool needs_bundle;
    const char *own = request->authorities ? request->authorities : variable("SSL_CERT_FILE");
    for (;; needs_bundle = true) {
        describe(request, response);
        curl.easy_setopt(curl.handle, CURL_HTTPHEADER, headers);
        if (own)
            curl.easy_setopt(curl.handle, CURL_CAPATH, (const char *)NULL);
        if (own || !needs_bundle)
            curl.easy_setopt(curl.handle, CURL_CAINFO, own);
        int code = curl.easy_perform(curl.handle);
        if (own || needs_bundle || (code != CURL_UNVERIFIED_PEER && code != CURL_BAD_AUTHORITIES))
            return code;
    }
}

static bool explain(int code, const char *host, struct error *err)
{
    const char *remedy = "check the address, the network and any proxy variables";
    if (code == CURL_UNVERIFIED_PEER)
        return error_set(err,
                         "the certificate of %s cannot be verified; if a private authority signed "
                         "it, name that authority's file in SSL_CERT_FILE",
                         host);
    if (code == CURL_BAD_AUTHORITIES || code == CURL_BAD_OWN_CERTIFICATE)
        remedy = "check the certificate files, or install ca-certificates";
    return error_set(err, "no answer from %s (%s); %s", host, curl.easy_strerror(code), remedy);
}

bool transport_send(const struct client_request *request, const struct url *url,
                    struct client_response *response, struct error *err)
{
    /* Otherwise a large body first waits for the server's consent. */
    void *headers = curl.slist_append(NULL, "Expect:");
    for (size_t i = 0; i < request->headers.count; i++)
        headers = curl.slist_append(headers, request->headers.items[i]);
    int code = transfer(request, response, headers);
    code = response->body.size == LARGEST_ANSWER ? 0 : code;
    long status = 0, sent = 0;
    curl.easy_getinfo(curl.handle, CURL_INFO_RESPONSE_CODE, &status);
    curl.easy_getinfo(curl.handle, CURL_INFO_REQUEST_SIZE, &sent);
    curl.slist_free_all(headers);
    response->status = code == 0 ? (int)status : 0;
    response->was_sent = sent > 0;
    return code == 0 || explain(code, url->host, err);
}
