/* Whatever a host sends, and whatever --hosts is given, on its way to JSON and to the terminal. */
#include <string.h>

#include "../unit/json_syntax.h"
#include "base/utf8.h"
#include "hosts/ssh_output.h"
#include "require.h"
#include "top/draw.h"
#include "top/host_list.h"

static void require_printable(struct buffer *lines)
{
    for (const char *at = buffer_text(lines); *at;) {
        uint32_t character = utf8_next(&at);
        require(character == '\n' || utf8_printable(character) == character);
    }
    buffer_free(lines);
}

static void show(struct host *host)
{
    static struct scene scene;
    static struct history history;
    struct text_style style = {.width = 100, .has_unicode = true};
    struct buffer out = {0};
    struct error err;
    host->vacancies = vacancy_judge(&host->status);
    FOR_EACH_LISTED (status_gpu, gpu, host->status.gpus)
        require(!gpu->is_stale || gpu->vacancy == VACANCY_UNKNOWN);

    /* What is passed on is a status too. */
    struct host_status again = host_status_empty();
    host_json(&(struct json){.out = &out, .one_line = true}, host);
    require(json_is_well_formed(out.data) && host_status_read(&again, slice_of(out.data), &err));
    require(again.gpus.count == host->status.gpus.count);
    host_status_free(&again);
    require_printable(&out);

    host_list_plain(&out, &style, &(struct hosts){host, 1});
    scene_take_host(&scene, host, SECOND);
    draw_plain(&out, &style, &scene);
    require_printable(&out);
    history = (struct history){.tier_count = 1, .limits = &draw_history_limits};
    scene_add_to_history(&scene, 0, &history);
    history_free(&history);
    scene_free(&scene);
}

static void take_as_list(const char *list)
{
    struct host_address *addresses;
    size_t count;
    struct error err;
    bool ok = host_addresses_parse(list, &addresses, &count, &err);
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = addresses[i].name;
        require(addresses[i].url[0] ||
                (name[0] != '-' && !strstr(name, "@-") && !strpbrk(name, " ;$`'\"\\|&<>()")));
    }
    free(addresses);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct host host = {.status = host_status_empty(), .is_settled = true};
    struct ssh_output output = {0};
    struct error err;
    buffer_add(&output.unread, bytes, size);
    take_as_list(buffer_text(&output.unread));
    if (host_status_read(&host.status, (struct slice){(const char *)bytes, size}, &err))
        show(&host);
    ssh_output_take(&output);
    if (host_status_read(&host.status, slice_of(buffer_text(&output.status)), &err))
        show(&host);
    ssh_output_explain(&output, "a", size % 2 ? 255 : 127, &err);
    host_status_free(&host.status);
    buffer_free(&output.unread);
    buffer_free(&output.status);
    return 0;
}
