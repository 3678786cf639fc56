/* The host's libcrypto, loaded when first needed. */
#include "os/hash.h"

#include <string.h>

#include "os/os.h"

typedef const void *algorithm_function(void);
typedef void *plain_function(const void *bytes, size_t size, void *out);
typedef void *keyed_function(const void *algorithm, const void *key, int key_size,
                             const void *bytes, size_t size, void *out, unsigned *out_size);

static algorithm_function *algorithm;
static plain_function *plain;
static keyed_function *keyed;

bool hash_load(struct error *err)
{
    void *library = keyed ? NULL : os_library_open_first(os_crypto_names);
    if (library) {
        algorithm = (algorithm_function *)os_library_function(library, "EVP_sha256");
        plain = (plain_function *)os_library_function(library, "SHA256");
        keyed = (keyed_function *)os_library_function(library, "HMAC");
    }
    return (algorithm && plain && keyed) ||
           error_set(err, "libcrypto cannot be loaded; install OpenSSL (libssl3 on Debian and "
                          "Ubuntu, openssl-libs elsewhere), or put its folder on LD_LIBRARY_PATH");
}

struct hash hash_of(const void *bytes, size_t size)
{
    struct hash hash = {0};
    plain(bytes, size, hash.bytes);
    return hash;
}

struct hash hash_keyed(const void *key, size_t key_size, const char *text)
{
    struct hash hash = {0};
    keyed(algorithm(), key, (int)key_size, text, strlen(text), hash.bytes, NULL);
    return hash;
}
