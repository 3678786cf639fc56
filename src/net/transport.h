/* Moved. */
#include "os/http.h"
