/*
 * TensorBoard's file of events, with a curve of scalars for each track. An event is a protocol
 * buffer (event.proto and summary.proto), framed as a TFRecord.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "export/files/file.h"
#include "export/files/step_axis.h"
#include "format/wire.h"

/* The keys of the fields: each one's number, and its wire type in the lowest three bits. */
enum {
    EVENT_WALL_TIME = 1 << 3 | 1,
    EVENT_STEP = 2 << 3 | 0,
    EVENT_FILE_VERSION = 3 << 3 | 2,
    EVENT_SUMMARY = 5 << 3 | 2,
    SUMMARY_VALUE = 1 << 3 | 2,
    VALUE_TAG = 1 << 3 | 2,
    VALUE_SIMPLE = 2 << 3 | 5,
};

struct scalar {
    size_t curve;
    const struct step_end *end;
    double value;
};

struct track {
    struct track_key key;
    size_t curve; /* its place among the tags, plus one */
};

/* A step that goes back makes TensorBoard drop the later ones, so scalars wait to be sorted. */
struct curves {
    struct track_table tracks;
    struct text_list tags;
    struct scalar *scalars;
    size_t scalar_count;
    uint32_t crc_table[256];
};

/* CRC-32C, masked as TFRecord asks. */
static void add_checksum(struct export_file *file, size_t size)
{
    const struct curves *curves = file->state;
    uint32_t crc = UINT32_MAX;
    for (size_t at = file->out.size - size; at < file->out.size; at++)
        crc = crc >> 8 ^ curves->crc_table[(crc ^ (unsigned char)file->out.data[at]) & 0xFF];
    crc = ~crc;
    buffer_add_number(&file->out, (uint32_t)((crc >> 15 | crc << 17) + 0xA282EAD8u), 4);
}

static void add_field(struct buffer *out, unsigned key, const char *bytes, size_t size)
{
    wire_add_unsigned(out, key);
    wire_add_unsigned(out, size);
    buffer_add(out, bytes, size);
}

static void add_event(struct export_file *file, const struct step_end *end, unsigned key,
                      const char *bytes, size_t size)
{
    struct buffer event = {0};
    double time = seconds_of(MAX(file->started_at, 0)) + seconds_of(end->time);
    uint64_t bits;
    memcpy(&bits, &time, sizeof bits);
    wire_add_unsigned(&event, EVENT_WALL_TIME);
    buffer_add_number(&event, bits, sizeof bits);
    wire_add_unsigned(&event, EVENT_STEP);
    wire_add_unsigned(&event, (uint64_t)CLAMP(end->count, 0, 1e18));
    add_field(&event, key, bytes, size);

    buffer_add_number(&file->out, event.size, 8);
    add_checksum(file, 8);
    buffer_add(&file->out, event.data, event.size);
    add_checksum(file, event.size);
    buffer_free(&event);
    export_file_drain(file);
}

static void add_scalar(struct export_file *file, const char *tag, const struct scalar *scalar)
{
    struct buffer value = {0}, summary = {0};
    float number = (float)CLAMP(scalar->value, -1e38, 1e38);
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    add_field(&value, VALUE_TAG, tag, strlen(tag));
    wire_add_unsigned(&value, VALUE_SIMPLE);
    buffer_add_number(&value, bits, sizeof bits);
    add_field(&summary, SUMMARY_VALUE, value.data, value.size);
    add_event(file, scalar->end, EVENT_SUMMARY, summary.data, summary.size);
    buffer_free(&value);
    buffer_free(&summary);
}

static int by_curve_and_step(const void *left, const void *right)
{
    const struct scalar *a = left, *b = right;
    if (a->curve != b->curve)
        return ORDER_OF(a->curve, b->curve);
    return a->end != b->end ? ORDER_OF(a->end, b->end) : ORDER_OF(b->value, a->value);
}

/* Where two tracks have one tag and one step, as a rank's successive processes may, the higher. */
static void add_curves(struct export_file *file)
{
    struct curves *curves = file->state;
    ARRAY_SORT(curves->scalars, curves->scalar_count, by_curve_and_step);
    for (size_t i = 0; i < curves->scalar_count; i++) {
        const struct scalar *at = &curves->scalars[i];
        if (i == 0 || at->curve != at[-1].curve || at->end != at[-1].end)
            add_scalar(file, curves->tags.items[at->curve - 1], at);
    }
    free(curves->scalars);
    curves->scalars = NULL;
    curves->scalar_count = 0;
    text_list_free(&curves->tags);
    track_table_free(&curves->tracks);
}

static void add_word(struct buffer *tag, const char *word)
{
    if (!word)
        return;
    buffer_add_text(tag, strchr(tag->data, '/') ? ", " : "/");
    /* A tag must be UTF-8, or the whole event is refused. */
    while (*word)
        utf8_add(tag, utf8_printable(utf8_next(&word)));
}

static void add_numbered(struct buffer *tag, const char *noun, int64_t number)
{
    if (number != UNKNOWN)
        add_word(tag, units_format("%s %" PRId64, noun, number).text);
}

/*
 * TensorBoard groups charts by what precedes the slash, and overlays the runs that share a tag. So
 * a tag leaves out what differs from run to run, such as a host's name or a rank's PID.
 */
static size_t curve_of(struct export_file *file, const struct flat_record *flat)
{
    struct text_list *tags = &((struct curves *)file->state)->tags;
    const struct metric *metric = &metrics[flat->point->metric];
    struct buffer tag = {0};
    buffer_printf(&tag, "%s%s", metric->name, metric->reduction == REDUCE_SUM ? ".per_s" : "");
    if (file->origin.node_count > 1 && flat->rank == UNKNOWN)
        add_numbered(&tag, "node", (int64_t)file->origin.node);
    add_numbered(&tag, "rank", flat->rank);
    add_numbered(&tag, "GPU", flat->gpu);
    add_numbered(&tag, "MIG", flat->mig);
    add_word(&tag, flat->name);
    if (flat->phase_kind != PHASE_AUTOMATIC)
        add_word(&tag, phase_kind_name(flat->phase_kind));
    if (text_starts_with(metric->name, "process."))
        add_numbered(&tag, "PID", flat->pid);
    size_t place = 0;
    while (place < tags->count && strcmp(tags->items[place], tag.data) != 0)
        place++;
    if (place == tags->count)
        text_list_add(tags, tag.data, tag.size);
    buffer_free(&tag);
    return place + 1;
}

static void add_flat(struct export_file *file, const struct flat_record *flat)
{
    struct curves *curves = file->state;
    if (flat->type != FLAT_READING)
        return;
    bool is_rate = metrics[flat->point->metric].reduction == REDUCE_SUM;
    if (is_rate && flat->end == flat->start)
        return;
    struct track *track = track_table_get(
        &curves->tracks, (struct track_key){flat->gpu_number, flat->subject, flat->point->metric});
    if (!track->curve)
        track->curve = curve_of(file, flat);
    const struct step_end *end = export_selection_step_after(&file->selection, flat->start);
    /* Over the whole stretch, since a phase has no rows while it has no turns. */
    double seconds = seconds_of(end->time - end[-1].time);
    *ARRAY_APPEND(curves->scalars, curves->scalar_count) =
        (struct scalar){track->curve, end, flat->point->value / (is_rate ? seconds : 1)};
}

/* Unless the user has chosen: what the report has charts of, the throughput and the phases. */
static bool prepare(struct export_file *file, struct export_source *source, struct error *err)
{
    struct export_selection *selection = &file->selection;
    bool has_any = false;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (!selection->has_names)
            selection->metrics[id] = metrics[id].views & (IN_REPORT | IN_OWN_CHART) ||
                                     id == METRIC_STEP_SAMPLES || id == METRIC_STEP_TOKENS ||
                                     id == METRIC_PHASE_TIME;
        has_any |= selection->metrics[id];
    }
    if (!has_any)
        return error_set(err, "TensorBoard takes only metrics; name one such as gpu.utilization");
    return step_axis_choose(file, source, err);
}

static void begin(struct export_file *file, const struct run_record *run)
{
    static const char version[] = "brain.Event:2";
    struct curves *curves = file->state = alloc_zeroed(sizeof *curves);
    (void)run;
    curves->tracks.item_size = sizeof(struct track);
    for (uint32_t byte = 0; byte < COUNT_OF(curves->crc_table); byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78u : 0);
        curves->crc_table[byte] = crc;
    }
    add_event(file, &(struct step_end){0}, EVENT_FILE_VERSION, version, strlen(version));
}

static void end(struct export_file *file)
{
    add_curves(file);
    free(file->state);
}

const struct export_format export_tensorboard = {
    .name = "tensorboard",
    .file_name = "events.out.tfevents.gputime.export",
    .prepare = prepare,
    .begin = begin,
    .add_flat = add_flat,
    .end = end,
    .begin_part = add_curves,
};
