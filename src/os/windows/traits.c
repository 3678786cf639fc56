#include "os/traits.h"

const struct os_traits os_traits = {
    .list_separator = ';',
    .probe_library = "libgputime.dll",
    .terminals_are_modern = true,
    .longest_scan_pause = 2 * SECOND,
    .lacks_exec = "--exec does not work on Windows, where a process cannot become another; "
                  "leave it out",
    .driver_remedy = "Install or repair NVIDIA's display driver, and check with nvidia-smi.",
};

const char *const os_cuda_paths[] = {"nvcuda.dll", NULL};

void os_path_respell(char *path)
{
    while ((path = strchr(path, '\\')))
        *path = '/';
}

const char *os_path_last_part(const char *path)
{
    for (const char *separator; (separator = strpbrk(path, "/\\"));)
        path = separator + 1;
    return path;
}
