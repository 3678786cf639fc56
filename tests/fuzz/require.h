/* What every fuzzer shares. */
#ifndef GPUTIME_FUZZ_REQUIRE_H
#define GPUTIME_FUZZ_REQUIRE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

#endif
