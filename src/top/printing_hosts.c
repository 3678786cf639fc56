/* `top --hosts` without the full screen: plain tables, or a line of JSON for each host. */
#include "top/host_list.h"
#include "top/top.h"

/* A host's first line goes out as soon as it has one, so that none waits for a slow one. */
static void add_lines(struct buffer *out, const struct hosts *hosts, bool *was_printed,
                      bool repeats)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (hosts->items[i].is_settled && (repeats || !was_printed[i]))
            host_json(&(struct json){.out = out, .one_line = true}, &hosts->items[i]);
        was_printed[i] = hosts->items[i].is_settled;
    }
}

bool top_print_hosts(struct subject *subject, bool is_once, struct error *err)
{
    struct hosts *hosts = subject->hosts;
    struct buffer out = {0};
    bool was_printed[MAX_HOSTS] = {0}, has_more = true, ok = true;
    int interrupt = os_interrupt_handle();
    int64_t due = os_now() + subject->options.period;
    while (has_more && !os_wait_readable(&interrupt, 1, MIN(due, hosts->update_due))) {
        bool was_settling = hosts->unsettled_count > 0, is_due = os_now() >= due;
        hosts_update(hosts);
        bool is_settled = hosts->unsettled_count == 0, repeats = is_due && !is_once;
        has_more = !(is_once && is_settled);
        due = is_due ? next_on_grid(due, subject->options.period, os_now()) : due;
        buffer_resize(&out, 0);
        if (subject->options.is_json) {
            add_lines(&out, hosts, was_printed, repeats);
        } else if (repeats || (is_settled && (was_settling || is_once))) {
            struct text_style style = top_plain_style();
            host_list_plain(&out, &style, hosts);
            buffer_add_text(&out, has_more ? "\n" : "");
        }
        if (!top_write(&out, &ok, err))
            has_more = false;
    }
    buffer_free(&out);
    if (ok && is_once && hosts->stale_count == hosts->count)
        return error_set(err, "no host answered");
    return ok;
}
