/* What terminals, launchers and crashes leave in a log's lines. */
#ifndef GPUTIME_IMPORT_STRAY_BYTES_H
#define GPUTIME_IMPORT_STRAY_BYTES_H

#include "base/slice.h"

/*
 * Returns the text that a terminal would end up showing, without colours and control characters,
 * except that a progress bar does not hide a time or a table's line.
 * It works in place, and a second call on the same bytes gives the same text.
 */
struct slice line_without_stray_bytes(char *line, size_t size);

/*
 * Takes the label that a launcher puts before each line of a rank or a host, such as srun's "0:",
 * pdsh's "node1:" or mpirun's "[1,0]<stdout>:". It is empty if the line has none.
 */
struct slice line_take_origin(struct slice *line);

#endif
