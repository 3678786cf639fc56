/* The files of web/, which the build embeds (cmake/web.cmake), and their assembly into pages. */
#ifndef GPUTIME_VIEW_WEB_H
#define GPUTIME_VIEW_WEB_H

#include "base/buffer.h"

/* The text of a file such as "theme.css", or NULL. "uplot.js" is NULL in a build without npm. */
const char *web_file(const char *name);

/* Where a page gets uPlot in a build without npm, and the integrity attribute for it. */
extern const char web_uplot_url[], web_uplot_integrity[];

/*
 * A module after all that it imports, as one script. They share a scope, so the names at their top
 * level must differ. Imports must stand at the start of a line and name "./FILE".
 */
void web_add_bundle(struct buffer *out, const char *name);

/* Text as the content of an element, or of an attribute in double quotes. */
void web_add_escaped(struct buffer *out, const char *text);

/* Defined in the file that the build generates. Each name is followed by its text; NULL ends it. */
extern const char *const web_files[];

#endif
