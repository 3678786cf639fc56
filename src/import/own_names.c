/*
 * A heading is cut into words, and each word must be known: "peak_gpu_mem_mb" is not the memory in
 * use. The rest is certain only if it leaves no doubt about the device, the quantity and the unit.
 */
#include "import/own_names.h"

#include "import/cells.h"

enum word {
    GPU = 1 << 0,
    HOST = 1 << 1,
    BUSY = 1 << 2,
    USAGE = 1 << 3,
    USED = 1 << 4,
    TOTAL = 1 << 5,
    MEMORY = 1 << 6,
    VRAM = 1 << 7,
    POWER = 1 << 8,
    DRAW = 1 << 9,
    LIMIT = 1 << 10,
    HEAT = 1 << 11,
    FAN = 1 << 12,
    CLOCK = 1 << 13,
    CORE = 1 << 14,
    TIME = 1 << 15,
    DATE = 1 << 16,
    INDEX = 1 << 17,
    NAME = 1 << 18,
    UUID = 1 << 19,
    MACHINE = 1 << 20,
    PERCENT = 1 << 21,
    MEBIBYTES = 1 << 22,
    WATTS = 1 << 23,
    CELSIUS = 1 << 24,
    MEGAHERTZ = 1 << 25,
    SECONDS = 1 << 26,
    ELAPSED = 1 << 27,
    OTHER = 1 << 28,
};

static const struct {
    const char *words;
    unsigned meaning;
} vocabulary[] = {
    {"gpu nvidia", GPU},
    {"cpu ram sys system rss swap disk", HOST},
    {"util utilization utilisation load busy", BUSY},
    {"usage use", USAGE},
    {"used", USED},
    {"total", TOTAL},
    {"mem memory", MEMORY},
    {"vram fb", VRAM | MEMORY},
    {"power pwr", POWER},
    {"draw consumption board", DRAW},
    {"limit cap", LIMIT},
    {"temp temperature", HEAT},
    {"fan", FAN},
    {"clock clocks clk", CLOCK},
    {"sm graphics gr core", CORE},
    {"time timestamp datetime ts t stamp unix iso utc wall", TIME},
    {"date", DATE},
    {"index idx id", INDEX},
    {"name", NAME},
    {"uuid", UUID},
    {"host hostname node", MACHINE},
    {"% pct percent percentage perc", PERCENT},
    {"mb mib", MEBIBYTES},
    {"w watt watts", WATTS},
    {"c celsius degc", CELSIUS},
    {"mhz", MEGAHERTZ},
    {"s sec secs seconds", SECONDS},
    {"elapsed", ELAPSED},
    {"in of current speed deg", 0},
};

/* Words end at signs, and where a capital follows a small letter, except in MiB and MHz. */
static unsigned meaning_of(struct slice text)
{
    unsigned meaning = 0;
    for (const char *at = text.at, *end = at + text.size; at < end;) {
        const char *start = at++;
        if (*start != '%' && !isalnum((unsigned char)*start)) {
            /* Of the characters beyond ASCII only the degree sign is known. */
            meaning |= (unsigned char)*start >= 0x80 && !strchr("\xC2\xB0\xBA", *start) ? OTHER : 0;
            continue;
        }
        while (*start != '%' && at < end && isalnum((unsigned char)*at) &&
               !(isupper((unsigned char)*at) && islower((unsigned char)at[-1]) && at - start > 2))
            at++;
        size_t i = 0;
        while (i < COUNT_OF(vocabulary) &&
               !cell_is_among((struct slice){start, (size_t)(at - start)}, vocabulary[i].words))
            i++;
        meaning |= i < COUNT_OF(vocabulary) ? vocabulary[i].meaning : OTHER;
    }
    return meaning;
}

/* A cell's unit counts as a word of its heading. */
static unsigned unit_of(struct slice cell)
{
    size_t size = 0;
    while (size < cell.size && (is_digit(cell.at[size]) || cell.at[size] == '.'))
        size++;
    unsigned meaning = size > 0 ? meaning_of((struct slice){cell.at + size, cell.size - size}) : 0;
    return meaning & OTHER ? 0 : meaning & (PERCENT | MEBIBYTES | WATTS | CELSIUS | MEGAHERTZ);
}

/* A heading has one word of each of its needs, and no others than those that it may have. */
static const struct meaning {
    const char *field;
    unsigned needs[2], may_have, unit;
} meanings[] = {
    {"elapsed", {TIME | ELAPSED | SECONDS, SECONDS | ELAPSED}},
    {"timestamp", {TIME}, DATE},
    {"date", {DATE}},
    {"index", {INDEX}, GPU},
    {"uuid", {UUID}, GPU},
    {"name", {NAME, GPU}},
    {"hostname", {MACHINE}, NAME},
    {"utilization.gpu", {BUSY | USAGE}, GPU | CORE, PERCENT},
    {"utilization.gpu", {GPU, PERCENT}, 0, PERCENT},
    {"memory.total", {MEMORY, TOTAL}, GPU | VRAM, MEBIBYTES},
    {"memory.used", {MEMORY}, GPU | VRAM | USED | USAGE, MEBIBYTES},
    {"power.limit", {POWER, LIMIT}, GPU, WATTS},
    {"power.draw", {POWER}, GPU | DRAW | USAGE, WATTS},
    {"temperature.memory", {HEAT, MEMORY}, GPU | VRAM, CELSIUS},
    {"temperature.gpu", {HEAT}, GPU | CORE, CELSIUS},
    {"fan.speed", {FAN}, GPU, PERCENT},
    {"clocks.mem", {CLOCK, MEMORY}, GPU | VRAM, MEGAHERTZ},
    {"clocks.sm", {CLOCK, CORE | GPU}, 0, MEGAHERTZ},
};

static const struct meaning *find_meaning(unsigned words)
{
    for (const struct meaning *at = meanings; at < meanings + COUNT_OF(meanings); at++)
        if (words & at->needs[0] && (!at->needs[1] || words & at->needs[1]) &&
            !(words & ~(at->needs[0] | at->needs[1] | at->may_have | at->unit)))
            return at;
    return NULL;
}

/* What the whole header says about its columns. */
struct context {
    bool names_gpu, names_host, has_utilization;
    bool total_is_in_mebibytes; /* no GPU has so many gigabytes, or so few kilobytes */
};

static bool is_between(struct slice cell, double least, double most)
{
    const struct number_form form = {"", most, true};
    double value;
    return cell_number(cell, &form, &(char){'.'}, &value) == NUMBER_READ && value >= least;
}

static bool is_certain(const struct meaning *meaning, unsigned words, struct slice cell,
                       const struct context *context)
{
    if (!meaning->unit)
        return true;
    bool is_of_gpu = words & (GPU | VRAM) || (context->names_gpu && !context->names_host) ||
                     (context->names_gpu && words & (POWER | CORE));
    if (!is_of_gpu || words & meaning->unit)
        return is_of_gpu;
    switch (meaning->unit) {
    case MEBIBYTES:
        return context->total_is_in_mebibytes && words & (USED | TOTAL);
    case WATTS: /* not the milliwatts of NVML */
        return is_between(cell, 1, 1500);
    case CELSIUS: /* not a sampler's temperature, or Fahrenheit */
        return is_between(cell, 10, 90);
    default:
        return words & BUSY || (words & USAGE && is_between(cell, 0, 100));
    }
}

static struct context context_of(const unsigned *words, const struct slice *row, size_t count)
{
    struct context context = {0};
    for (size_t i = 0; i < count; i++) {
        const struct meaning *meaning = find_meaning(words[i]);
        context.names_gpu |= (words[i] & (GPU | VRAM)) != 0;
        context.names_host |= (words[i] & HOST) != 0;
        context.has_utilization |= meaning && meaning->needs[0] & BUSY;
        context.total_is_in_mebibytes |=
            meaning && meaning->needs[1] == TOTAL && is_between(row[i], 1000, 400000);
    }
    return context;
}

void own_names_read(const struct slice *headings, const struct slice *row, size_t count,
                    struct own_name *names)
{
    unsigned words[MAX_CELLS];
    for (size_t i = 0; i < count; i++)
        words[i] = meaning_of(headings[i]) | unit_of(row[i]);
    struct context context = context_of(words, row, count);
    for (size_t i = 0; i < count; i++) {
        /* "gpu" alone is the utilization in some logs. */
        if (words[i] == GPU && context.has_utilization)
            words[i] |= cell_starts_with_digit(row[i]) ? INDEX : NAME;
        if (words[i] == NAME && context.names_gpu)
            words[i] |= GPU;
        const struct meaning *meaning = find_meaning(words[i]);
        /* A bare "index" or "id" may count the rows. */
        bool is_sure =
            meaning && words[i] != INDEX && is_certain(meaning, words[i], row[i], &context);
        names[i] = (struct own_name){meaning ? meaning->field : NULL, is_sure};
    }
    /* Of two times either will do. Of two other columns, neither is known to be the one. */
    for (size_t i = 0; i < count; i++) {
        for (size_t later = i + 1; names[i].field && later < count; later++) {
            if (!names[later].field || strcmp(names[later].field, names[i].field) != 0)
                continue;
            bool is_better = names[later].is_certain && !names[i].is_certain;
            names[i].is_certain &= !names[later].is_certain || words[i] & (TIME | ELAPSED);
            names[is_better ? i : later] = (struct own_name){0};
            if (is_better)
                break;
        }
    }
}
