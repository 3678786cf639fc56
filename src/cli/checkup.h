/* What the files of `doctor` share: each check writes a sentence, and concludes. */
#ifndef GPUTIME_CLI_CHECKUP_H
#define GPUTIME_CLI_CHECKUP_H

#include "base/json.h"
#include "collect/recorder.h"
#include "load/accuracy.h"
#include "view/text.h"

enum verdict { VERDICT_OK, VERDICT_NOTE, VERDICT_FAILED };

struct checkup {
    struct recorder_plan plan;
    struct tally tally;
    struct accuracy *accuracy; /* NULL unless asked for */
    struct buffer out, sentence;
    struct text_style style;
    struct json *json; /* NULL for text */
    bool has_failed;
};

void checkup_conclude(struct checkup *checkup, const char *id, enum verdict verdict);

/* doctor_accuracy.c: its checks, and the same figures as the JSON's "accuracy". */
void checkup_check_accuracy(struct checkup *checkup);
void checkup_add_accuracy(struct checkup *checkup);

#endif
