#include <stdlib.h>

#include "cli/command.h"
#include "cli/gates.h"
#include "os/os.h"
#include "record/store.h"
#include "view/summary_json.h"
#include "view/summary_text.h"
#include "view/summary_tree.h"

static bool add_summary(struct buffer *out, const struct settings *settings, const char *path,
                        struct gates *gates, struct error *err)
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
    if (ok && gates->count > 0) {
        struct json_node tree = summary_tree(&summary);
        gates_judge(gates, &tree, NULL, settings->operand_count > 1 ? path : NULL);
        json_tree_free(&tree);
    }
    tally_free(&tally);
    return ok;
}

int command_show(const struct settings *settings)
{
    struct buffer out = {0};
    struct gates gates = {0};
    int status = EXIT_OK;
    if (settings->given[OPTION_FAIL_IF] && !gates_open(&gates, settings, false))
        return gates_close(&gates, EXIT_USAGE);
    /* Without operands, the NULL that ends them stands for the latest job. */
    for (size_t i = 0; i < MAX(settings->operand_count, 1); i++) {
        struct error err;
        char *path = store_resolve(settings->operands[i], &err);
        if (!path || !add_summary(&out, settings, path, &gates, &err))
            status = command_fail(EXIT_FAILED, "%s", err.text);
        free(path);
    }
    return gates_close(&gates, command_print(&out, status));
}
