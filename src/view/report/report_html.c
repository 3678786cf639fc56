#include "view/report/report_html.h"

#include "base/utf8.h"
#include "summary/json/summary_json.h"
#include "summary/merge/merge.h"
#include "view/report/charts_json.h"
#include "view/summary/labels.h"
#include "view/summary/remarks.h"
#include "view/summary/summary_text.h"

#define TITLE_WIDTH 80
#define COMMAND_WIDTH 4000

static bool ranks_share_a_gpu(const struct merge *merge)
{
    for (const struct part *part = merge->parts; part < merge->parts + merge->part_count; part++) {
        FOR_EACH_GPU (gpu, &part->summary) {
            int64_t number = part->on_node[gpu->tally->facts.number];
            const struct part *holder = number == NOBODY ? NULL : part->node->holders[number].part;
            if (gpu->use == GPU_USED && holder && holder != part)
                return true;
        }
    }
    return false;
}

static void put_chart_limits(struct json *json, const struct merge *merge)
{
    struct buffer note = {0};
    if (merge->charted_node_count < merge->node_count)
        buffer_printf(&note,
                      "The charts of GPUs and steps have %zu of the %zu nodes, first those that a "
                      "finding names; the hosts' charts, the figures and the tables have all.",
                      merge->charted_node_count, merge->node_count);
    if (ranks_share_a_gpu(merge))
        buffer_printf(&note,
                      "%sWhere ranks share a GPU, the chart of the job's memory is that of the "
                      "largest.",
                      note.size ? " " : "");
    if (note.size > 0)
        json_text(json, NULL, note.data);
    buffer_free(&note);
}

/* Writes the remarks of one kind, and frees them all. */
static void put_texts(struct json *json, struct text_list remarks, const char *kind)
{
    for (size_t i = 0; i < remarks.count; i++) {
        struct buffer text = {0};
        utf8_add_printable(&text, remarks.items[i] + 1, SIZE_MAX);
        if (text_starts_with(remarks.items[i], kind))
            json_text(json, NULL, buffer_text(&text));
        buffer_free(&text);
    }
    text_list_free(&remarks);
}

/* The notes that `show` prints, and the warnings that the page cannot word from the summary. */
static void put_remarks(struct json *json, const struct summary *summary)
{
    json_open(json, "notes", '[');
    put_texts(json, summary_remarks(summary, NULL), AS_NOTE);
    if (summary->merge)
        put_chart_limits(json, summary->merge);
    json_close(json, ']');
    json_open(json, "warnings", '[');
    struct text_list warnings =
        summary->merge ? merge_remarks_on_runs(summary->merge) : (struct text_list){0};
    remark_on_profiles(&warnings, &summary->tally->profiles);
    put_texts(json, warnings, AS_WARNING);
    json_close(json, ']');
}

/* One for each of the summary's profiles. */
static void put_timelines(struct json *json, const struct profiles *profiles)
{
    const struct profile *lead = profiles_lead(profiles);
    json_integer(json, "leadProfile", lead ? lead - profiles->items : 0);
    json_open(json, "timelines", '[');
    FOR_EACH_PROFILE (profile, profiles) {
        struct profile_parts rows = profile_parts(profile, PART_OF_TIMELINE);
        json_open(json, NULL, '{');
        json_number(json, "span", seconds_of(profile->facts.timeline_span), 9);
        json_open(json, "rows", '[');
        for (size_t i = 0; i < rows.count; i++) {
            json_open(json, NULL, '{');
            json_integer(json, "stream", rows.items[i].stream);
            json_text(json, "cells", rows.items[i].cells ? rows.items[i].cells : "");
            json_close(json, '}');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_charts(struct buffer *out, const struct summary *summary,
                       const struct charts *charts)
{
    const struct tally *tally = summary->tally;
    struct buffer command = {0}, job = {0};
    struct json json = {.out = out, .one_line = true};
    text_command(&command, &tally->run.command, COMMAND_WIDTH);
    summary_name_job(&job, summary);
    json_open(&json, NULL, '{');
    json_text(&json, "version", GPUTIME_VERSION);
    json_text(&json, "hostname", tally->run.hostname);
    json_text(&json, "job", job.data);
    json_text(&json, "command", buffer_text(&command));
    json_text(&json, "outcome", tally_outcome(tally).text);
    put_remarks(&json, summary);
    put_timelines(&json, &tally->profiles);
    charts_json(&json, charts, summary);
    json_close(&json, '}');
    buffer_free(&command);
    buffer_free(&job);
}

void report_add_run(const struct html_page *page, const struct summary *summary,
                    const struct charts *charts, const char *suffix)
{
    struct buffer json = {0};
    summary_json(&(struct json){.out = &json, .one_line = true}, summary);
    html_page_add_data(page, "summary", suffix, &json);
    put_charts(&json, summary, charts);
    html_page_add_data(page, "charts", suffix, &json);
}

static void write_page(struct buffer *out, const struct summary *summary,
                       const struct charts *charts, bool is_redacted)
{
    struct buffer title = {0}, text = {0}, about = {0};
    text_command(&title, &summary->tally->run.command, TITLE_WIDTH);
    summary_text(&text, &(struct text_style){.width = 100, .has_unicode = true}, summary, NULL);
    struct html_page page = html_page_begin(out, buffer_text(&title), NULL, buffer_text(&text));
    report_add_run(&page, summary, charts, "");
    buffer_printf(&about, "{\"isRedacted\":%s}", is_redacted ? "true" : "false");
    html_page_add_data(&page, "about", "", &about);
    html_page_end(&page, "report.js");
    buffer_free(&title);
    buffer_free(&text);
}

void report_html(struct buffer *out, const struct summary *summary, const struct charts *charts)
{
    write_page(out, summary, charts, false);
}

void report_html_redacted(struct buffer *out, const struct summary *summary,
                          const struct charts *charts)
{
    write_page(out, summary, charts, true);
}
