/* Which kind of log a file is. */
#ifndef GPUTIME_IMPORT_RECOGNIZE_H
#define GPUTIME_IMPORT_RECOGNIZE_H

#include "import/parser.h"

/* NULL after a failure. The caller frees the parser's lines, and then the parser. */
struct log_parser *log_recognize(const struct import_plan *plan, struct error *err);

#endif
