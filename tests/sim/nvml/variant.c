/* The only file that is compiled once for each variant. */
#include "nvml/call.h"

const struct variant variant = {RELEASE, DRIVER_VERSION, CUDA_VERSION, IS_STUB};
