#include "view/comparison/words.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "compare/key_units.h"
#include "compare/run_names.h"
#include "findings/findings.h"
#include "store/store.h"
#include "view/summary/labels.h"

struct quantity difference_value(const struct difference *difference, size_t run,
                                 const struct text_style *style, unsigned *marks)
{
    struct measure value = difference->values[run];
    *marks |= measure_mark(value);
    return text_marked(style, value, key_quantity(difference->leaf, value.value));
}

static struct quantity change_of(const char *leaf, double a, double b, bool is_estimate)
{
    double percent = 100 * (b - a) / a;
    if (isnan(a) || isnan(b))
        return units_format("n/a");
    if (a == b)
        return units_format(is_estimate ? "0 %%" : "same");
    if (text_ends_with(leaf, "_percent"))
        return units_format("%+.1f pp", b - a);
    if (a == 0)
        return units_format("from 0");
    if (percent >= 1000)
        return units_format("%.0fx", b / a);
    return units_format(fabs(percent) < 99.95 ? "%+.1f %%" : "%+.0f %%", percent);
}

struct quantity difference_change(const struct difference *difference, size_t run,
                                  const struct text_style *style, unsigned *marks)
{
    struct measure a = difference->values[0], b = difference->values[run];
    struct measure change = {b.value - a.value, a.is_estimate || b.is_estimate,
                             b.is_lower_bound && !a.is_estimate};
    *marks |= measure_mark(change);
    return text_marked(style, change,
                       change_of(difference->leaf, a.value, b.value, change.is_estimate));
}

struct quantity comparison_short_id(const struct summary *run)
{
    return units_format("%.*s", SHORT_ID_LENGTH, run->tally->run.id ? run->tally->run.id : "");
}

void comparison_describe_run(struct buffer *out, const struct summary *run, const char *separator)
{
    const struct tally *tally = run->tally;
    if (tally->run.id)
        buffer_printf(out, "%s%s", comparison_short_id(run).text, separator);
    buffer_add_text(out,
                    summary_outcome(tally->has_end ? &tally->end : NULL, tally->is_running).text);
    if (run->used_gpu_count > 0 || (run->absence == ABSENCE_NO_JOB && run->gpu_count > 0)) {
        buffer_add_text(out, separator);
        comparison_name_gpus(out, run);
    }
    for (size_t i = 0; i < tally->run.tags.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : separator, tally->run.tags.items[i]);
}

bool comparison_has_finding(const struct summary_tree *tree, const char *id)
{
    const struct json_node *findings = json_member(&tree->root, "findings");
    for (size_t i = 0; i < findings->count; i++)
        if (json_member_is(&findings->items[i], "id", id) &&
            !json_member_is(&findings->items[i], "severity", "note"))
            return true;
    return false;
}

void comparison_name_findings(struct buffer *out, const struct comparison *comparison)
{
    size_t *places = alloc_zeroed(comparison->count * sizeof *places), start = out->size;
    for (size_t id = 0; id < FINDING_COUNT; id++) {
        size_t count = 0;
        for (size_t run = 0; run < comparison->count; run++)
            if (comparison_has_finding(&comparison->trees[run], finding_ids[id]))
                places[count++] = run;
        if (count > 0)
            buffer_printf(out, "%s%s in ", out->size > start ? "; " : "", finding_ids[id]);
        run_names_add(out, places, count);
    }
    free(places);
}

static void add_reasons(struct buffer *out, const struct fit *fit)
{
    buffer_printf(out, "Raising %s by one adds %s to the %s peak%s%s", fit->tag,
                  units_bytes(fit->per_unit).text, fit->is_by_allocator ? "allocated" : "driver's",
                  fit->phase ? " in " : "", fit->phase ? fit->phase : "");
    if (fit->fixed > 0)
        buffer_printf(out, ", on top of a fixed %s", units_bytes(fit->fixed).text);
    if (fit->outside > 0)
        buffer_printf(out, ". Another %s lies outside the allocator",
                      units_bytes(fit->outside).text);
    buffer_printf(out, ". The high end fills %s; the low end ",
                  isnan(fit->pool) ? "the GPU" : "all the room");
    if (fit->low_has_run)
        buffer_add_text(out, "has run.");
    else if (fit->others > 0)
        buffer_printf(out, "keeps %s spare and leaves other processes their %s.",
                      units_bytes(fit->spare).text, units_bytes(fit->others).text);
    else
        buffer_printf(out, "keeps %s spare.", units_bytes(fit->spare).text);
}

void comparison_fit_words(struct buffer *answer, struct buffer *reasons, const struct fit *fit)
{
    buffer_printf(answer, "The largest %s that fits %s is " SIGN_OF_ESTIMATE "%.15g", fit->tag,
                  units_bytes(fit->capacity).text, fit->low);
    buffer_printf(answer, fit->low < fit->high ? " to %.15g." : ".", fit->high);
    add_reasons(reasons, fit);
    if (fit->used_count > 2)
        buffer_printf(reasons, " This rests on %zu runs.", fit->used_count);
    for (size_t i = 0; i < fit->notes.count; i++)
        buffer_printf(reasons, " %s", fit->notes.items[i]);
}
