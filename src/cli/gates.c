#include "cli/gates.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "view/comparison/views.h"

bool gates_open(struct gates *gates, const struct settings *settings, bool has_baseline)
{
    const struct text_list *texts = &settings->gates;
    *gates = (struct gates){
        .all = alloc_zeroed(texts->count * sizeof *gates->all),
        .verdicts = alloc_zeroed(texts->count * sizeof *gates->verdicts),
        .count = texts->count,
    };
    struct error err;
    for (size_t i = 0; i < texts->count; i++)
        if (!gate_parse(&gates->all[i], texts->items[i], has_baseline, &err))
            return notice_print("--fail-if '%s': %s", texts->items[i], err.text);
    return true;
}

void gates_judge(struct gates *gates, struct comparison *comparison, const char *name)
{
    comparison->verdicts = gates->verdicts;
    comparison->verdict_count = gates->count;
    for (size_t i = 0; i < gates->count; i++) {
        struct verdict *verdict = &gates->verdicts[i];
        verdict_free(verdict);
        *verdict = gate_judge(&gates->all[i], comparison->trees, comparison->count,
                              gates->spares_baseline);
        gates->has_failed |= verdict->has_failed;
        if (verdict->reason)
            text_list_printf(&gates->remarks, "%s%sgate '%s' %s %s", name ? name : "",
                             name ? ": " : "", verdict->gate->text,
                             verdict->has_failed ? "failed:" : "passed", verdict->reason);
    }
}

void gates_judge_alone(struct gates *gates, const struct summary *run, const char *name,
                       struct buffer *markdown)
{
    struct comparison comparison = {0};
    comparison_add_run(&comparison, run);
    comparison_compute(&comparison);
    gates_judge(gates, &comparison, name);
    if (markdown) {
        buffer_add_text(markdown, markdown->size > 0 ? "\n" : "");
        comparison_markdown(markdown, &comparison);
    }
    comparison_free(&comparison);
}

int gates_close(struct gates *gates, int status)
{
    for (size_t i = 0; i < gates->remarks.count; i++)
        notice_print("%s", gates->remarks.items[i]);
    for (size_t i = 0; i < gates->count; i++) {
        gate_free(&gates->all[i]);
        verdict_free(&gates->verdicts[i]);
    }
    free(gates->all);
    free(gates->verdicts);
    text_list_free(&gates->remarks);
    return status == EXIT_OK && gates->has_failed ? EXIT_GATE : status;
}
