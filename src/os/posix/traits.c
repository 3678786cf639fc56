#include "os/traits.h"

const struct os_traits os_traits = {
    .list_separator = ':',
    .probe_library = "libgputime.so",
    .longest_scan_pause = NEVER,
};
