/* The payloads of all records but rows: numbered fields, of which readers skip the unknown. */
#ifndef GPUTIME_FORMAT_FIELDS_H
#define GPUTIME_FORMAT_FIELDS_H

#include "format/wire.h"
#include "model/record.h"

/* Whatever goes into a recording or a live stream must have its secrets masked. */
void fields_encode(struct buffer *payload, const struct record *record, bool masks_secrets);

/* Sends the record to sink, unless its type is unknown. Returns false if it is malformed. */
bool fields_decode(unsigned type, struct cursor payload, const struct record_sink *sink);

/* A copy that outlasts the sink's call. The owner gets its texts; the caller frees its lists. */
struct record fields_copy(const struct record *record, struct text_list *owner);

/*
 * A copy whose lists of texts are empty, and in which every other text is what replace() gives for
 * it. offset is the field's within struct record.
 */
struct record fields_replace_texts(const struct record *record,
                                   const char *(*replace)(void *context, size_t offset,
                                                          const char *text),
                                   void *context);

#endif
