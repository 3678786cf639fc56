#include "cli/push.h"

#include "base/utf8.h"
#include "os/os.h"

void push_add_line(struct buffer *out, const char *sentence)
{
    buffer_add_text(out, "gputime: ");
    utf8_add_printable(out, sentence, SIZE_MAX);
    buffer_add_text(out, "\n");
}

void push_say(void *unused, const char *sentence)
{
    (void)unused;
    struct buffer line = {0};
    push_add_line(&line, sentence);
    os_write_if_ready(OS_STDERR, line.data, line.size);
    buffer_free(&line);
}

bool push_prepare(struct pusher *pusher, const struct settings *settings, struct error *err)
{
    const char *const *given = settings->given;
    pusher->say = push_say;
    pusher->options = (struct push_options){
        .cloudwatch = given[OPTION_CLOUDWATCH],
        .otlp = given[OPTION_OTLP],
        .gpumon_log = given[OPTION_GPUMON_LOG],
        .interval = settings->push_interval,
        .name_space = given[OPTION_NAMESPACE],
        .region = given[OPTION_REGION],
        .storage_resolution = given[OPTION_STORAGE_RESOLUTION],
        .dimensions = settings->dimensions,
        .metrics = settings->metrics,
        .run_id = pusher->options.run_id,
    };
    return pusher_prepare(pusher, err);
}
