#include <stdlib.h>

#include "cli/command.h"
#include "os/os.h"
#include "record/store.h"
#include "view/summary_json.h"
#include "view/summary_text.h"

static bool add_summary(struct buffer *out, const struct settings *settings, const char *path,
                        struct error *err)
{
    static struct summary summary;
    struct text_style style = text_style_for(OS_STDOUT);
    struct tally tally;
    bool ok = command_read_recording(path, &tally, err);
    command_apply_price(settings, &tally);
    summary_draw(&summary, &tally);
    if (ok && settings->given[OPTION_JSON]) {
        summary_json(&(struct json){.out = out, .one_line = !os_terminal_width(OS_STDOUT)},
                     &summary);
    } else if (ok) {
        buffer_add_text(out, out->size > 0 ? "\n" : "");
        summary_text(out, &style, &summary, NULL);
    }
    tally_free(&tally);
    return ok;
}

int command_show(const struct settings *settings)
{
    struct buffer out = {0};
    int status = EXIT_OK;
    /* Without operands, the NULL that ends them stands for the latest job. */
    for (size_t i = 0; i < MAX(settings->operand_count, 1); i++) {
        struct error err;
        char *path = store_resolve(settings->operands[i], &err);
        if (!path || !add_summary(&out, settings, path, &err))
            status = command_fail(EXIT_FAILED, "%s", err.text);
        free(path);
    }
    return command_print(&out, status);
}
