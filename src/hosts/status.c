/* One table of keys serves reading, writing and freeing. */
#include "hosts/status.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_stream.h"
#include "base/utf8.h"

#define STATUS_SCHEMA 1
#define LARGEST_NUMBER 1e15
#define LONGEST_NAME 90
#define LONGEST_SENTENCE 1000
#define MOST_PROBLEMS 64

struct field {
    const char *key; /* NULL ends a table */
    size_t offset;
    enum { NUMBER, TEXT, FLAG, VACANCY, OBJECT, LIST } kind;
    double most; /* a number's value, a text's columns, or a list's items */
    int decimals;
    const struct field *members;
    size_t item_size;
};

#define AT(member) offsetof(struct OWNER, member)
#define AMOUNT(key, member, decimals) {key, AT(member), NUMBER, LARGEST_NUMBER, decimals}
#define PERCENT(key, member) {key, AT(member), NUMBER, 100, 1}
#define NAME(key, member) {key, AT(member), TEXT, LONGEST_NAME}
#define ITEMS(key, member, most, type) \
    {key, AT(member), LIST, most, 0, type##_fields, sizeof(struct type)}

#define OWNER status_process
static const struct field status_process_fields[] = {
    AMOUNT("pid", pid, 0),
    NAME("mig_uuid", mig_uuid),
    NAME("user", user),
    {"command", AT(command), TEXT, LONGEST_SENTENCE},
    AMOUNT("memory_bytes", memory, 0),
    PERCENT("utilization_percent", utilization),
    {NULL},
};
#undef OWNER

#define OWNER status_instance
static const struct field status_instance_fields[] = {
    {"index", AT(index), NUMBER, UINT8_MAX},
    NAME("uuid", uuid),
    NAME("profile", profile),
    AMOUNT("gpu_instance_id", gpu_instance, 0),
    AMOUNT("compute_instance_id", compute_instance, 0),
    AMOUNT("memory_total_bytes", memory_total, 0),
    AMOUNT("memory_used_bytes", memory, 0),
    PERCENT("utilization_percent", utilization),
    {"free", AT(vacancy), VACANCY},
    {NULL},
};
#undef OWNER

#define OWNER status_gpu
static const struct field status_gpu_fields[] = {
    {"index", AT(index), NUMBER, UINT8_MAX},
    NAME("uuid", uuid),
    NAME("name", name),
    NAME("vendor", vendor),
    {"unified_memory", AT(has_unified_memory), FLAG},
    AMOUNT("age_s", age, 3),
    {"stale", AT(is_stale), FLAG},
    {"free", AT(vacancy), VACANCY},
    AMOUNT("memory_total_bytes", memory_total, 0),
    PERCENT("utilization_percent", utilization),
    AMOUNT("memory_used_bytes", memory, 0),
    AMOUNT("power_w", power, 1),
    AMOUNT("power_limit_w", power_limit, 0),
    AMOUNT("temperature_c", temperature, 1),
    {"utilization_estimated", AT(utilization_is_estimate), FLAG},
    ITEMS("processes", processes, MOST_STATUS_PROCESSES, status_process),
    ITEMS("mig_instances", instances, MAX_MIG_INSTANCES, status_instance),
    {NULL},
};
#undef OWNER

#define OWNER status_problem
static const struct field status_problem_fields[] = {
    NAME("id", id),
    AMOUNT("gpu", gpu, 0),
    AMOUNT("time", time, 3),
    {"message", AT(message), TEXT, LONGEST_SENTENCE},
    {NULL},
};
#undef OWNER

#define OWNER status_machine
static const struct field machine_fields[] = {
    PERCENT("cpu_percent", cpu),
    AMOUNT("memory_used_bytes", memory, 0),
    AMOUNT("memory_total_bytes", memory_total, 0),
    {NULL},
};
#undef OWNER

#define OWNER host_status
static const struct field status_fields[] = {
    AMOUNT("schema", schema, 0),
    AMOUNT("time", time, 3),
    NAME("hostname", hostname),
    ITEMS("gpus", gpus, MAX_GPUS, status_gpu),
    {"host", AT(machine), OBJECT, .members = machine_fields},
    ITEMS("problems", problems, MOST_PROBLEMS, status_problem),
    {NULL},
};
#undef OWNER

/* NOLINTBEGIN(misc-no-recursion): as deep as the tables */

/* The object is zeroed. */
static void make_unknown(char *object, const struct field *fields)
{
    for (const struct field *field = fields; field->key; field++)
        if (field->kind == NUMBER)
            *(double *)(object + field->offset) = (double)NAN;
        else if (field->kind == OBJECT)
            make_unknown(object + field->offset, field->members);
}

static void free_members(char *object, const struct field *fields)
{
    for (const struct field *field = fields; field->key; field++) {
        void *place = object + field->offset;
        if (field->kind == TEXT)
            free(*(char **)place);
        if (field->kind != LIST)
            continue;
        struct status_list *list = place;
        for (size_t i = 0; i < list->count; i++)
            free_members((char *)list->items + i * field->item_size, field->members);
        free(list->items);
    }
}

struct reader {
    struct json_stream in;
    size_t items; /* of all lists */
    bool is_too_long;
};

static void read_members(struct reader *reader, char *object, const struct field *fields);

static void read_list(struct reader *reader, struct status_list *list, const struct field *field)
{
    list->is_known = true;
    while (json_stream_more(&reader->in)) {
        reader->is_too_long |= (double)list->count >= field->most ||
                               ++reader->items > (size_t)2 * MOST_STATUS_PROCESSES;
        /* To skip an entry could make a GPU look free. */
        if (reader->is_too_long || json_stream_value(&reader->in) != JSON_OBJECT) {
            reader->in.fault = JSON_MALFORMED;
            return;
        }
        list->items = alloc_one_more(list->items, list->count, field->item_size);
        char *item = (char *)list->items + list->count++ * field->item_size;
        make_unknown(item, field->members);
        read_members(reader, item, field->members);
    }
}

/* Characters without width would pass a limit on columns alone. */
static char *printable_copy(struct slice text, size_t columns)
{
    struct buffer raw = {0}, printable = {0};
    buffer_add(&raw, text.at, MIN(text.size, UTF8_LONGEST * (columns + 1)));
    utf8_add_printable(&printable, buffer_text(&raw), columns);
    char *copy = alloc_text(buffer_text(&printable));
    buffer_free(&raw);
    buffer_free(&printable);
    return copy;
}

static void read_value(struct reader *reader, void *place, const struct field *field)
{
    struct json_stream *in = &reader->in;
    enum json_kind kind = json_stream_value(in);
    if (field->kind == NUMBER && kind == JSON_NUMBER) {
        double value = strtod(in->text.at, NULL);
        *(double *)place = value >= 0 && value <= field->most ? fabs(value) : (double)NAN;
    } else if (field->kind == TEXT && kind == JSON_TEXT) {
        free(*(char **)place);
        *(char **)place = printable_copy(in->text, (size_t)field->most);
    } else if (field->kind == FLAG && kind == JSON_BOOL) {
        *(bool *)place = slice_equals(in->text, "true");
    } else if (field->kind == OBJECT && kind == JSON_OBJECT) {
        read_members(reader, place, field->members);
    } else if (field->kind == LIST && kind == JSON_LIST) {
        read_list(reader, place, field);
    } else {
        json_stream_skip(in, kind);
    }
}

static void read_members(struct reader *reader, char *object, const struct field *fields)
{
    struct json_stream *in = &reader->in;
    while (json_stream_more(in)) {
        const struct field *field = fields;
        while (field->key && !slice_equals(in->text, field->key))
            field++;
        if (field->key)
            read_value(reader, object + field->offset, field);
        else
            json_stream_skip(in, json_stream_value(in));
    }
}

static void write_members(struct json *json, const char *object, const struct field *fields);

static void write_list(struct json *json, const struct status_list *list, const struct field *field)
{
    if (!list->is_known) {
        json_null(json, field->key);
        return;
    }
    json_open(json, field->key, '[');
    for (size_t i = 0; i < list->count; i++) {
        json_open(json, NULL, '{');
        write_members(json, (const char *)list->items + i * field->item_size, field->members);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_members(struct json *json, const char *object, const struct field *fields)
{
    for (const struct field *field = fields; field->key; field++) {
        const void *place = object + field->offset;
        switch (field->kind) {
        case NUMBER:
            json_number(json, field->key, *(const double *)place, field->decimals);
            break;
        case TEXT:
            json_text(json, field->key, *(char *const *)place);
            break;
        case FLAG:
            json_bool(json, field->key, *(const bool *)place);
            break;
        case VACANCY:
            if (*(const enum vacancy *)place == VACANCY_UNKNOWN)
                json_null(json, field->key);
            else
                json_bool(json, field->key, *(const enum vacancy *)place == VACANCY_FREE);
            break;
        case OBJECT:
            json_open(json, field->key, '{');
            write_members(json, place, field->members);
            json_close(json, '}');
            break;
        case LIST:
            write_list(json, place, field);
        }
    }
}

/* NOLINTEND(misc-no-recursion) */

struct host_status host_status_empty(void)
{
    struct host_status status = {0};
    make_unknown((char *)&status, status_fields);
    status.schema = STATUS_SCHEMA;
    status.gpus.is_known = status.problems.is_known = true;
    return status;
}

static bool has_distinct_gpus(const struct host_status *status)
{
    bool is_seen[UINT8_MAX + 1] = {0};
    FOR_EACH_LISTED (status_gpu, gpu, status->gpus) {
        if (isnan(gpu->index) || is_seen[nearest_integer(gpu->index)])
            return false;
        is_seen[nearest_integer(gpu->index)] = true;
        FOR_EACH_LISTED (status_instance, instance, gpu->instances)
            if (isnan(instance->index))
                return false;
    }
    return status->gpus.is_known;
}

bool host_status_read(struct host_status *status, struct slice text, struct error *err)
{
    struct host_status fresh = {0};
    struct reader reader = {{{byte_source_read_slice, &text}}};
    make_unknown((char *)&fresh, status_fields);
    if (json_stream_value(&reader.in) == JSON_OBJECT)
        read_members(&reader, (char *)&fresh, status_fields);
    bool is_json = json_stream_close(&reader.in);
    bool ok = is_json && fresh.schema == STATUS_SCHEMA && has_distinct_gpus(&fresh);
    if (reader.is_too_long)
        error_set(err, "it lists more GPUs, processes or problems than a machine can have; look at "
                       "`gputime top --once --json` there");
    else if (is_json && fresh.schema > STATUS_SCHEMA)
        error_set(err, "its gputime is newer than this one; upgrade gputime here");
    else if (!ok)
        error_set(err,
                  "its answer is not gputime's status; check that the entry in --hosts is right");
    fresh.problems.is_known = true;
    host_status_free(ok ? status : &fresh);
    if (ok)
        *status = fresh;
    return ok;
}

void host_status_free(struct host_status *status)
{
    free_members((char *)status, status_fields);
    *status = host_status_empty();
}

void host_status_write(struct json *json, const struct host_status *status)
{
    write_members(json, (const char *)status, status_fields);
}
