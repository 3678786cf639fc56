#include "os/hash.h"

#include "os/windows/win32.h"

#include <bcrypt.h>

static BCRYPT_ALG_HANDLE plain, keyed;

bool hash_load(struct error *err)
{
    if (!keyed &&
        BCRYPT_SUCCESS(BCryptOpenAlgorithmProvider(&plain, BCRYPT_SHA256_ALGORITHM, NULL, 0)))
        BCryptOpenAlgorithmProvider(&keyed, BCRYPT_SHA256_ALGORITHM, NULL,
                                    BCRYPT_ALG_HANDLE_HMAC_FLAG);
    return keyed || error_set(err, "Windows does not offer SHA-256; check it with `sfc /scannow`");
}

struct hash hash_of(const void *bytes, size_t size)
{
    struct hash hash = {0};
    BCryptHash(plain, NULL, 0, (UCHAR *)bytes, (ULONG)size, hash.bytes, sizeof hash.bytes);
    return hash;
}

struct hash hash_keyed(const void *key, size_t key_size, const char *text)
{
    struct hash hash = {0};
    BCryptHash(keyed, (UCHAR *)key, (ULONG)key_size, (UCHAR *)text, (ULONG)strlen(text), hash.bytes,
               sizeof hash.bytes);
    return hash;
}
