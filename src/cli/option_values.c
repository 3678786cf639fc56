/* Reads each option's value into the settings, or says what it should have been. */
#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "driver/gpu_choice.h"
#include "import/kinds.h"
#include "model/record.h"

#define LONGEST_TIME_S 1e9
#define LARGEST_MEMORY 1e18
#define HIGHEST_PRICE 1e9

struct input {
    const char *option, *value;
    struct settings *settings;
    struct error *err;
};

static bool needs(const struct input *in, const char *what)
{
    return error_set(in->err, "--%s needs %s, not \"%s\"", in->option, what, in->value);
}

static bool take_path(const struct input *in)
{
    return in->value[0] != '-' ||
           error_set(in->err,
                     "a file name is missing before \"%s\"; if that is the name, write ./%s "
                     "(standard output is /dev/stdout)",
                     in->value, in->value);
}

static bool take_tag(const struct input *in)
{
    struct text_list *tags = &in->settings->tags;
    size_t key_size = strcspn(in->value, "=");
    if (key_size == 0 || !in->value[key_size])
        return needs(in, "KEY=VALUE, such as batch=32");
    for (size_t i = 0; i < tags->count; i++) {
        if (strncmp(tags->items[i], in->value, key_size + 1) == 0) {
            free(tags->items[i]);
            tags->items[i] = text_format("%s", in->value);
            return true;
        }
    }
    text_list_printf(tags, "%s", in->value);
    return true;
}

static bool take_ranks(const struct input *in)
{
    bool ok = *in->value && strlen(in->value) < RANKS_SIZE && !text_ends_with(in->value, ",");
    for (const char *at = in->value; ok && *at;) {
        char *end;
        ok = *at >= '0' && *at <= '9';
        unsigned long long first = strtoull(at, &end, 10);
        if (ok && *end == '-')
            ok = end[1] >= '0' && end[1] <= '9' && strtoull(end + 1, &end, 10) >= first;
        ok = ok && (!*end || *end == ',');
        at = end + (*end == ',');
    }
    return ok || strcmp(in->value, "all") == 0 || needs(in, "ranks such as 0,4-7, or all");
}

static bool take_gpus(const struct input *in)
{
    struct text_list entries = gpu_choice_split(in->value);
    bool ok = true;
    for (size_t i = 0; i < entries.count; i++)
        ok &= gpu_choice_is_valid(entries.items[i]);
    text_list_free(&entries);
    return ok || needs(in, "nvidia-smi's indices or UUIDs, such as 0,2 or GPU-5d3c");
}

static bool take_duration(const struct input *in)
{
    double seconds;
    if (!(units_parse_number(in->value, &seconds) || units_parse_age(in->value, &seconds)) ||
        seconds < 0.01 || seconds > LONGEST_TIME_S)
        return needs(in, "seconds, at least 0.01, or a number and m, h or d, such as 90 or 15m");
    in->settings->wave.duration = nearest_integer(seconds * SECOND);
    return true;
}

static bool take_duty(const struct input *in)
{
    double percent;
    const char *unit = units_parse_leading(in->value, &percent);
    if (!unit || (*unit && strcmp(unit, "%") != 0) || percent > 100)
        return needs(in, "a percentage from 0 to 100, such as 30");
    if (!*unit && percent > 0 && percent < 1)
        return error_set(in->err, "--duty is a percentage: write %g, or %s%% if you mean so little",
                         100 * percent, in->value);
    in->settings->wave.duty = percent / 100;
    return true;
}

static bool take_memory(const struct input *in)
{
    double count;
    const char *unit = units_parse_leading(in->value, &count);
    double bytes = units_parse_bytes(in->value);
    if (unit && (strcmp(unit, "%") == 0 || (!*unit && count == 0)) && count < 100)
        in->settings->memory = (struct memory_amount){.share = count / 100};
    else if (bytes <= LARGEST_MEMORY)
        in->settings->memory = (struct memory_amount){.bytes = nearest_integer(bytes)};
    else
        return needs(in, "a size such as 512MiB or 8GiB, or a share below 100% such as 90%");
    return true;
}

static bool take_price(const struct input *in)
{
    double price;
    /* A shell turns $2.50 into .50, which must not be taken for a price. */
    if (in->value[0] == '.' || !units_parse_number(in->value, &price) || price * PRICE_PARTS < 1 ||
        price > HIGHEST_PRICE)
        return needs(in, "the price of one GPU-hour, above 0 and without a currency, such as 2.50 "
                         "or 0.40");
    in->settings->price = nearest_integer(price * PRICE_PARTS);
    return true;
}

static bool take_age(const struct input *in)
{
    return units_age_is_clear("--delete-older-than", in->value, in->err) &&
           (units_parse_age(in->value, &in->settings->age) ||
            needs(in, "a number and s, min, h, d or w, such as 30d"));
}

static bool take_port(const struct input *in)
{
    unsigned long port = strtoul(in->value, NULL, 10);
    if (in->value[strspn(in->value, "0123456789")] || port > UINT16_MAX)
        return needs(in, "a number up to 65535, or 0 for any free port");
    in->settings->port = (unsigned)port;
    return true;
}

static bool take_allowed_host(const struct input *in)
{
    if (strpbrk(in->value, ":/,* ") || in->value[0] == '-')
        return needs(in, "one name without a port, such as hub.example.org");
    text_list_printf(&in->settings->allowed_hosts, "%s", in->value);
    return true;
}

static bool take_columns(const struct input *in)
{
    return headerless_check_columns(in->value, in->err);
}

static bool take_gpu_count(const struct input *in)
{
    size_t count = in->settings->gpu_count = strtoul(in->value, NULL, 10);
    return (!in->value[strspn(in->value, "0123456789")] && count >= 1 && count <= MAX_GPUS) ||
           needs(in, units_format("a number from 1 to %d", MAX_GPUS).text);
}

static bool take_date_order(const struct input *in)
{
    bool is_day_first = strcmp(in->value, "dmy") == 0;
    in->settings->date_order = is_day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return is_day_first || strcmp(in->value, "mdy") == 0 || needs(in, "dmy or mdy");
}

/* An option's reader in the table is a function, NULL, or one of the two macros below. */
struct reader {
    const char *option;
    bool (*take)(const struct input *in);
    size_t list, time; /* the offset of a field in the settings, or 0 */
    double least, most;
    const char *example;
};

#define LIST(field) .list = offsetof(struct settings, field)
#define SECONDS(field, ...) .time = offsetof(struct settings, field), __VA_ARGS__

static bool take_seconds(const struct input *in, const struct reader *reader, int64_t *time)
{
    double seconds, least = reader->least, most = reader->most;
    if (units_parse_number(in->value, &seconds) && seconds >= least && seconds <= most) {
        *time = nearest_integer(seconds * SECOND);
        return true;
    }
    struct quantity range = most == LONGEST_TIME_S ? units_format(", at least %g", least)
                                                   : units_format(" from %g to %g", least, most);
    return needs(in, units_format("seconds%s, such as %s", range.text, reader->example).text);
}

bool options_take_value(struct settings *settings, enum option_id id, struct error *err)
{
    static const struct reader readers[] = {
#define X(id, name, letter, value_name, reader, help) {name, reader},
        OPTIONS(X)
#undef X
    };
    const struct reader *reader = &readers[id];
    struct input in = {reader->option, settings->given[id], settings, err};
    if (reader->time)
        return take_seconds(&in, reader, (void *)((char *)settings + reader->time));
    if (reader->list)
        text_list_printf((void *)((char *)settings + reader->list), "%s", in.value);
    return !reader->take || reader->take(&in);
}
