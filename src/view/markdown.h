/*
 * Untrusted text in GitHub's Markdown. Escaping is not enough there, since mentions, references
 * and links are found in the rendered text. So whatever could be markup goes into a code span.
 */
#ifndef GPUTIME_VIEW_MARKDOWN_H
#define GPUTIME_VIEW_MARKDOWN_H

#include "base/buffer.h"

/* These two must not start a line. */
void markdown_code(struct buffer *out, const char *text);
void markdown_prose(struct buffer *out, const char *text);

/* A cell, with the bar that ends it. A row starts with "|" and ends with a newline. */
void markdown_code_cell(struct buffer *out, const char *text);
void markdown_prose_cell(struct buffer *out, const char *text);

/* The line under a table's heading, with so many columns to the left and then to the right. */
void markdown_rule(struct buffer *out, size_t left, size_t right);

/* Whole lines that are fit to print. */
void markdown_block(struct buffer *out, const char *lines);

#endif
