/* Moved. */
#include "os/hash.h"
