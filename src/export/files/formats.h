/* The formats that users can ask for. */
#ifndef GPUTIME_EXPORT_FILES_FORMATS_H
#define GPUTIME_EXPORT_FILES_FORMATS_H

#include "export/files/file.h"

/* Ends with NULL. */
extern const struct export_format *const export_formats[];

#endif
