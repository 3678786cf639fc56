#include "view/report_html.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "os/os.h"
#include "view/charts_json.h"
#include "view/summary_json.h"
#include "view/summary_text.h"
#include "view/web.h"

#define TITLE_WIDTH 80
#define COMMAND_WIDTH 4000
#define NOTE_LEAD "  - "

/* A "<" can only be in a string, where its escape keeps it from ending the element. Frees json. */
static void add_data(struct buffer *out, const char *id, struct buffer *json)
{
    buffer_printf(out, "<script id=\"%s\" type=\"application/json\">", id);
    for (const char *at = buffer_text(json); *at;) {
        size_t plain = strcspn(at, "<");
        buffer_add(out, at, plain);
        at += plain;
        if (*at) {
            buffer_add_text(out, "\\u003c");
            at++;
        }
    }
    buffer_add_text(out, "</script>\n");
    buffer_free(json);
}

/* What `show` says about its figures, in its words. */
static void put_notes(struct json *json, const struct summary *summary)
{
    struct buffer text = {0};
    buffer_reserve(&text, 0);
    summary_remarks(&text, &(struct text_style){.width = INT32_MAX, .has_unicode = true}, summary,
                    NULL, false);
    json_open(json, "notes", '[');
    for (char *line = text.data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (text_starts_with(line, NOTE_LEAD))
            json_text(json, NULL, line + strlen(NOTE_LEAD));
    }
    json_close(json, ']');
    buffer_free(&text);
}

static void add_charts(struct buffer *out, const struct summary *summary,
                       const struct charts *charts)
{
    const struct tally *tally = summary->tally;
    struct buffer text = {0}, command = {0};
    struct json json = {.out = &text, .one_line = true};
    text_command(&command, &tally->run.command, COMMAND_WIDTH);
    json_open(&json, NULL, '{');
    json_text(&json, "version", GPUTIME_VERSION);
    json_text(&json, "hostname", tally->run.hostname);
    json_text(&json, "command", buffer_text(&command));
    json_text(&json, "outcome",
              summary_outcome(tally->has_end ? &tally->end : NULL, tally->is_running).text);
    put_notes(&json, summary);
    charts_json(&json, charts, summary);
    json_close(&json, '}');
    add_data(out, "charts", &text);
    buffer_free(&command);
}

static void add_head(struct buffer *out, const struct summary *summary, const char *nonce)
{
    struct buffer title = {0};
    text_command(&title, &summary->tally->run.command, TITLE_WIDTH);
    buffer_printf(out,
                  REPORT_SIGNATURE
                  "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'nonce-%s'; style-src 'unsafe-inline'; img-src data:\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>gputime: ",
                  nonce);
    web_add_escaped(out, buffer_text(&title));
    buffer_printf(out, "</title>\n<style>\n%s%s</style>\n<body>\n", web_file("theme.css"),
                  web_file("report.css"));
    buffer_free(&title);
}

/* For viewers that run no script, such as a mail program or a notebook that is not trusted. */
static void add_plain_summary(struct buffer *out, const struct summary *summary)
{
    struct buffer text = {0};
    summary_text(&text, &(struct text_style){.width = 100, .has_unicode = true}, summary, NULL);
    buffer_add_text(out, "<pre id=\"plain\">");
    web_add_escaped(out, buffer_text(&text));
    buffer_add_text(out, "\nThe charts need JavaScript.</pre>\n");
    buffer_free(&text);
}

void report_html(struct buffer *out, const struct summary *summary, const struct charts *charts)
{
    char nonce[20];
    snprintf(nonce, sizeof nonce, "%016" PRIx64, os_random());
    add_head(out, summary, nonce);
    add_plain_summary(out, summary);

    struct buffer json = {0};
    summary_json(&(struct json){.out = &json, .one_line = true}, summary);
    add_data(out, "summary", &json);
    add_charts(out, summary, charts);

    if (web_file("uplot.js"))
        buffer_printf(out, "<script nonce=\"%s\">%s</script>\n", nonce, web_file("uplot.js"));
    else
        buffer_printf(out,
                      "<script id=\"cdn\" nonce=\"%s\" async src=\"%s\" integrity=\"%s\" "
                      "crossorigin=\"anonymous\" referrerpolicy=\"no-referrer\"></script>\n",
                      nonce, web_uplot_url, web_uplot_integrity);
    buffer_printf(out, "<script nonce=\"%s\" type=\"module\">\n", nonce);
    web_add_bundle(out, "report.js");
    buffer_add_text(out, "</script>\n</body>\n</html>\n");
}
