/* How much detail a trace can have, for Perfetto's viewer to open it in a browser's tab. */
#ifndef GPUTIME_EXPORT_FILES_PERFETTO_DETAIL_H
#define GPUTIME_EXPORT_FILES_PERFETTO_DETAIL_H

#include "export/files/format.h"

/* Counts what the file's selection holds, and coarsens it if that is too much. */
bool perfetto_choose_detail(struct export_file *file, struct export_source *source,
                            struct error *err);

#endif
