/* Moved. */
#include "base/url.h"
