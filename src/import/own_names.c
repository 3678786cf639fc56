/*
 * A heading is cut into words, and each word must be known: "peak_gpu_mem_mb" is not the memory in
 * use. The rest is certain only if it leaves no doubt about the device, the quantity and the unit.
 */
#include "import/own_names.h"

#include "base/buffer.h"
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
    GIBIBYTES = 1 << 28,
    GIGABYTES = 1 << 29,
    OTHER = 1 << 30,
};

#define MOST_WATTS 2500

#define UNITS (PERCENT | MEBIBYTES | GIBIBYTES | GIGABYTES | WATTS | CELSIUS | MEGAHERTZ)

static const struct {
    const char *words;
    unsigned meaning;
} vocabulary[] = {
    {"gpu nvidia", GPU},
    {"cpu ram sys system rss swap disk loadavg load1 load5 avail available", HOST},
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
    {"index idx id device card rank", INDEX},
    {"name", NAME},
    {"uuid", UUID},
    {"host hostname node", MACHINE},
    {"% pct percent percentage perc", PERCENT},
    {"mb mib", MEBIBYTES},
    {"gib", GIBIBYTES},
    {"gb", GIGABYTES},
    {"w watt watts", WATTS},
    {"c celsius degc", CELSIUS},
    {"mhz", MEGAHERTZ},
    {"s sec secs seconds", SECONDS},
    {"elapsed", ELAPSED},
    {"in of current speed deg local", 0},
};

/* The place of the digits that follow "gpu", or that end a heading such as gpu_util_1. Else 0. */
static size_t place_of_gpu_number(struct slice heading)
{
    for (size_t place = 3; place < heading.size; place++) {
        if (!slice_is_word((struct slice){heading.at + place - 3, 3}, "gpu"))
            continue;
        place += place + 1 < heading.size && (heading.at[place] == '_' || heading.at[place] == ' ');
        if (is_digit(heading.at[place]))
            return place;
        size_t last = heading.size - 1;
        last -= is_digit(heading.at[last]) && heading.at[last - 1] == '1';
        return is_digit(heading.at[last]) && heading.at[last - 1] == '_' ? last : 0;
    }
    return 0;
}

static int64_t gpu_number_of(struct slice heading)
{
    size_t place = place_of_gpu_number(heading);
    if (place == 0)
        return UNKNOWN;
    bool has_second = place + 1 < heading.size && is_digit(heading.at[place + 1]);
    return has_second ? 10 * (heading.at[place] - '0') + heading.at[place + 1] - '0'
                      : heading.at[place] - '0';
}

/* At a sign, after "gpu" or "cpu", and where a capital follows a small letter, but not in MiB. */
static bool ends_word(const char *start, const char *at)
{
    return *start == '%' || !isalnum((unsigned char)*at) ||
           cell_is_among((struct slice){start, (size_t)(at - start)}, "gpu cpu") ||
           (isupper((unsigned char)*at) && islower((unsigned char)at[-1]) && at - start > 2);
}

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
        while (at < end && !ends_word(start, at))
            at++;
        size_t i = 0;
        while (i < COUNT_OF(vocabulary) &&
               !cell_is_among((struct slice){start, (size_t)(at - start)}, vocabulary[i].words))
            i++;
        meaning |= i < COUNT_OF(vocabulary) ? vocabulary[i].meaning : OTHER;
    }
    return meaning;
}

static unsigned meaning_of_heading(struct slice heading)
{
    size_t start = place_of_gpu_number(heading), end = start;
    while (start > 0 && end < heading.size && is_digit(heading.at[end]))
        end++;
    return meaning_of((struct slice){heading.at, start}) |
           meaning_of((struct slice){heading.at + end, heading.size - end});
}

/* A cell's unit counts as a word of its heading. */
static unsigned unit_of(struct slice cell)
{
    size_t size = 0;
    while (size < cell.size && (is_digit(cell.at[size]) || cell.at[size] == '.'))
        size++;
    unsigned meaning = size > 0 ? meaning_of((struct slice){cell.at + size, cell.size - size}) : 0;
    return meaning & OTHER ? 0 : meaning & UNITS;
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
    {"memory.used.gib", {MEMORY}, GPU | VRAM | USED | USAGE | GIGABYTES, GIBIBYTES},
    {"power.limit", {POWER, LIMIT}, GPU, WATTS},
    {"power.draw", {POWER}, GPU | DRAW | USAGE | USED, WATTS},
    {"power.draw", {GPU, WATTS}, 0, WATTS},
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
    bool has_row_for_each_gpu;  /* a column holds its index, name or UUID */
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
    /* Some scripts write NVML's milliwatts under a heading of watts. */
    if (meaning->unit == WATTS && is_between(cell, MOST_WATTS, INFINITY))
        return false;
    if (!is_of_gpu || words & meaning->unit)
        return is_of_gpu;
    switch (meaning->unit) {
    case MEBIBYTES:
        return context->total_is_in_mebibytes && words & (USED | TOTAL);
    case GIBIBYTES: /* scripts that write GB divide by 1e9 or by 2^30 */
        return false;
    case WATTS: /* not the milliwatts of NVML */
        return is_between(cell, 1, 1500);
    case CELSIUS: /* not a sampler's temperature, or Fahrenheit */
        return is_between(cell, 10, 90);
    default:
        return words & BUSY || (words & USAGE && is_between(cell, 0, 100));
    }
}

static struct context context_of(const struct slice *headings, const unsigned *words,
                                 const struct slice *row, size_t count)
{
    struct context context = {0};
    for (size_t i = 0; i < count; i++)
        context.has_row_for_each_gpu |=
            words[i] & GPU && !(words[i] & ~(unsigned)(GPU | INDEX | NAME | UUID));
    for (size_t i = 0; i < count; i++) {
        const struct meaning *meaning = find_meaning(words[i]);
        context.names_gpu |= (words[i] & (GPU | VRAM)) != 0;
        /* Without a word on the device or the unit, "load" is the host's load average. */
        context.names_host |= words[i] & HOST || (words[i] & MACHINE && words[i] & MEMORY) ||
                              (slice_is_word(headings[i], "load") && !context.has_row_for_each_gpu);
        context.has_utilization |= meaning && meaning->needs[0] & BUSY;
        context.total_is_in_mebibytes |=
            meaning && meaning->needs[1] == TOTAL && is_between(row[i], 1000, 400000);
    }
    return context;
}

/* The words that the first row and the other headings add to a heading, or take from it. */
static unsigned in_context(unsigned words, struct slice heading, struct slice cell,
                           const struct context *context)
{
    words |= words == GPU ? INDEX : 0;
    /* Such as cuda:0. Two of them stop the import, which then asks for --gpu-count. */
    if ((words | GPU) == (GPU | INDEX) && words & INDEX && !cell_starts_with_digit(cell))
        return words & GPU || cell_holds(cell, "cuda") || cell_holds(cell, "card") ? GPU | NAME
                                                                                   : OTHER;
    if (slice_is_word(heading, "epoch") && is_between(cell, 1e9, 4e12))
        return TIME;
    return words == NAME && context->names_gpu ? GPU | NAME : words;
}

static struct own_name name_of(unsigned words, bool is_bare_gpu, struct slice cell,
                               const struct context *context)
{
    const struct meaning *meaning = find_meaning(words);
    struct own_name name = {meaning ? meaning->field : NULL};
    if (!meaning)
        return name;
    /* A bare "index" or "id" may count the rows. */
    if (words == INDEX || (is_bare_gpu && words & INDEX))
        name.test = is_bare_gpu ? IF_IT_TAKES_TURNS : IF_IT_REPEATS;
    else
        name.is_certain = is_certain(meaning, words, cell, context);
    if (meaning->unit == PERCENT && !(words & PERCENT))
        name.test = UNLESS_FRACTIONS;
    return name;
}

/* A certain column goes before one in doubt, and one that names the GPU before one that does not.
 */
static int rank_of(struct own_name name, unsigned words)
{
    return 2 * name.is_certain + ((words & (GPU | VRAM)) != 0);
}

/* Of two times either will do. Of two other columns of one rank, neither is known to be the one. */
static void drop_rivals(struct own_name *names, const unsigned *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t later = i + 1; names[i].field && later < count; later++) {
            if (!text_is_same(names[later].field, names[i].field) ||
                names[later].gpu != names[i].gpu)
                continue;
            int lead = rank_of(names[i], words[i]) - rank_of(names[later], words[later]);
            names[i].is_certain &= lead != 0 || words[i] & (TIME | ELAPSED);
            names[lead < 0 ? i : later] = (struct own_name){0};
        }
    }
}

void own_names_read(const struct slice *headings, const struct slice *row, size_t count,
                    struct own_name *names)
{
    unsigned words[MAX_CELLS];
    int64_t gpus[MAX_CELLS], last_gpu = UNKNOWN;
    bool has_several = false, has_index = false;
    for (size_t i = 0; i < count; i++) {
        words[i] = meaning_of_heading(headings[i]) | unit_of(row[i]);
        gpus[i] = gpu_number_of(headings[i]);
        has_index |= words[i] == (GPU | INDEX) && gpus[i] == UNKNOWN;
    }
    for (size_t i = 0; i < count; i++) {
        /* Where each row is of one GPU, the 1 of gpu_temp_1 counts something else. */
        words[i] = has_index && gpus[i] != UNKNOWN ? OTHER : words[i];
        if (gpus[i] == UNKNOWN || !find_meaning(words[i]))
            continue;
        has_several |= last_gpu != UNKNOWN && gpus[i] != last_gpu;
        last_gpu = gpus[i];
    }
    struct context context = context_of(headings, words, row, count);
    for (size_t i = 0; i < count; i++) {
        /* "gpu" alone is the utilization in some logs. */
        bool is_bare_gpu = words[i] == GPU && !context.has_utilization;
        words[i] = in_context(words[i], headings[i], row[i], &context);
        /* Beside columns for each GPU, a reading without a number is the host's, or a sum. */
        if (last_gpu != UNKNOWN &&
            words[i] & ~(unsigned)(TIME | DATE | ELAPSED | SECONDS | MACHINE | NAME)) {
            bool is_of_only_gpu = !has_several && words[i] & (GPU | VRAM);
            gpus[i] = gpus[i] == UNKNOWN && is_of_only_gpu ? last_gpu : gpus[i];
            words[i] = gpus[i] == UNKNOWN || words[i] & INDEX ? OTHER : words[i];
        }
        names[i] = name_of(words[i], is_bare_gpu, row[i], &context);
        names[i].gpu = last_gpu == UNKNOWN ? UNKNOWN : gpus[i];
    }
    drop_rivals(names, words, count);
}
