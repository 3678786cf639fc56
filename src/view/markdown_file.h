/*
 * The file of --markdown. gputime's section has an invisible line before and after it. A file that
 * is just one such section is replaced. The section is added to the end of GITHUB_STEP_SUMMARY,
 * and of any other Markdown file. All other files are refused.
 */
#ifndef GPUTIME_VIEW_MARKDOWN_FILE_H
#define GPUTIME_VIEW_MARKDOWN_FILE_H

#include "base/buffer.h"
#include "base/error.h"

struct markdown_file {
    const char *path; /* NULL if none was asked for */
    int stream;       /* its handle, if it names a pipe or the like; else -1 */
};

/* Opens only a stream, and changes nothing. The path may be NULL. */
bool markdown_file_open(struct markdown_file *file, const char *path, struct error *err);

/* Removes an earlier section that is to be replaced, which a failure would leave to pass for new.
 */
void markdown_file_clear(const struct markdown_file *file);

/* With an id, nothing is added if the file has a section with that id already. */
bool markdown_file_add(const struct markdown_file *file, const char *section, const char *id,
                       struct error *err);

#endif
