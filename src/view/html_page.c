#include "view/html_page.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "model/mig.h"
#include "model/throttle.h"
#include "os/os.h"
#include "view/web.h"

struct html_page html_page_begin(struct buffer *out, const char *title, const char *style,
                                 const char *plain_text)
{
    struct html_page page = {out};
    snprintf(page.nonce, sizeof page.nonce, "%016" PRIx64, os_random());
    buffer_printf(out,
                  REPORT_SIGNATURE
                  "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'nonce-%s'; style-src 'unsafe-inline'; img-src data:\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>gputime: ",
                  page.nonce);
    web_add_escaped(out, title);
    buffer_printf(out, "</title>\n<style>\n%s%s%s</style>\n<body>\n<pre id=\"plain\">",
                  web_file("theme.css"), web_file("report.css"), style ? web_file(style) : "");
    web_add_escaped(out, plain_text);
    buffer_add_text(out, "\nThe charts need JavaScript.</pre>\n");
    return page;
}

/* A "<" can only be in a string, where its escape keeps it from ending the element. */
void html_page_add_data(const struct html_page *page, const char *name, const char *suffix,
                        struct buffer *json)
{
    struct buffer *out = page->out;
    buffer_printf(out, "<script id=\"%s%s\" type=\"application/json\">", name, suffix);
    const char *rest = buffer_text(json);
    for (const char *sign; (sign = strchr(rest, '<')); rest = sign + 1)
        buffer_printf(out, "%.*s\\u003c", (int)(sign - rest), rest);
    buffer_add_text(out, rest);
    buffer_add_text(out, "</script>\n");
    buffer_free(json);
}

static void put_metric_line(struct json *json, const struct metric *metric)
{
    json_open(json, NULL, '{');
    json_text(json, "metric", metric->name);
    json_text(json, "unit", metric->unit);
    json_bool(json, "isLevel",
              metric->reduction == REDUCE_LEVEL || metric->reduction == REDUCE_MAX);
    json_bool(json, "isSum", metric->reduction == REDUCE_SUM);
    json_text(json, "chart", metric->line.chart ? metric->line.chart : metric->help);
    json_integer(json, "position", metric->line.position);
    json_text(json, "label", metric->line.label ? metric->line.label : metric->help);
    json_text(json, "key", metric->line.summary_key);
    json_close(json, '}');
}

/* What web/tables.js reads, so that no script restates a table of src/model/. */
static void add_tables(const struct html_page *page)
{
    struct buffer text = {0};
    struct json json = {.out = &text, .one_line = true};
    json_open(&json, NULL, '{');
    json_integer(&json, "maxMigInstances", MAX_MIG_INSTANCES);
    json_open(&json, "lines", '[');
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        if (metrics[id].views & IN_REPORT)
            put_metric_line(&json, &metrics[id]);
    json_close(&json, ']');
    json_open(&json, "throttleBits", '{');
    for (size_t i = 0; i < COUNT_OF(throttle_reasons); i++)
        json_integer(&json, throttle_reasons[i].name, throttle_reasons[i].bits);
    json_close(&json, '}');
    json_close(&json, '}');
    html_page_add_data(page, "tables", "", &text);
}

void html_page_add_scripts(const struct html_page *page, const char *script)
{
    struct buffer *out = page->out;
    add_tables(page);
    if (web_file("uplot.js"))
        buffer_printf(out, "<script nonce=\"%s\">%s</script>\n", page->nonce, web_file("uplot.js"));
    else
        buffer_printf(out,
                      "<script id=\"cdn\" nonce=\"%s\" async src=\"%s\" integrity=\"%s\" "
                      "crossorigin=\"anonymous\" referrerpolicy=\"no-referrer\"></script>\n",
                      page->nonce, web_uplot_url, web_uplot_integrity);
    buffer_printf(out, "<script nonce=\"%s\" type=\"module\">\n", page->nonce);
    web_add_bundle(out, script);
    buffer_add_text(out, "</script>\n");
}

void html_page_end(const struct html_page *page, const char *script)
{
    html_page_add_scripts(page, script);
    buffer_add_text(page->out, "</body>\n</html>\n");
}
