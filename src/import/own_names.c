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
    GIBIBYTES = 1 << 28,
    GIGABYTES = 1 << 29,
    OTHER = 1 << 30,
};

#define UNITS (PERCENT | MEBIBYTES | GIBIBYTES | GIGABYTES | WATTS | CELSIUS | MEGAHERTZ)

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

/* The place of the digits that follow "gpu", or 0. */
static size_t place_of_gpu_number(struct slice heading)
{
    for (size_t place = 3; place < heading.size; place++) {
        if (!slice_is_word((struct slice){heading.at + place - 3, 3}, "gpu"))
            continue;
        place += place + 1 < heading.size && (heading.at[place] == '_' || heading.at[place] == ' ');
        return is_digit(heading.at[place]) ? place : 0;
    }
    return 0;
}

int64_t own_name_gpu_number(struct slice heading)
{
    size_t place = place_of_gpu_number(heading);
    if (place == 0)
        return UNKNOWN;
    bool has_second = place + 1 < heading.size && is_digit(heading.at[place + 1]);
    return has_second ? 10 * (heading.at[place] - '0') + heading.at[place + 1] - '0'
                      : heading.at[place] - '0';
}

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
    int64_t first_gpu = UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        int64_t gpu = own_name_gpu_number(headings[i]);
        first_gpu = first_gpu == UNKNOWN ? gpu : first_gpu;
        words[i] = gpu == UNKNOWN || gpu == first_gpu
                       ? meaning_of_heading(headings[i]) | unit_of(row[i])
                       : OTHER;
    }
    struct context context = context_of(words, row, count);
    for (size_t i = 0; i < count; i++) {
        /* "gpu" alone is the utilization in some logs. */
        bool is_bare_gpu = words[i] == GPU && !context.has_utilization;
        words[i] |= words[i] == GPU ? INDEX : 0;
        /* Such as cuda:0. Two of them stop the import, which then asks for --gpu-count. */
        if ((words[i] | GPU) == (GPU | INDEX) && words[i] & INDEX &&
            !cell_starts_with_digit(row[i]))
            words[i] = words[i] & GPU || cell_holds(row[i], "cuda") || cell_holds(row[i], "card")
                           ? GPU | NAME
                           : OTHER;
        if (words[i] == NAME && context.names_gpu)
            words[i] |= GPU;
        const struct meaning *meaning = find_meaning(words[i]);
        names[i] = (struct own_name){meaning ? meaning->field : NULL};
        if (!meaning)
            continue;
        /* A bare "index" or "id" may count the rows. */
        if (words[i] == INDEX || (is_bare_gpu && words[i] & INDEX))
            names[i].test = is_bare_gpu ? IF_IT_TAKES_TURNS : IF_IT_REPEATS;
        else
            names[i].is_certain = is_certain(meaning, words[i], row[i], &context);
        if (meaning->unit == PERCENT && !(words[i] & PERCENT))
            names[i].test = UNLESS_FRACTIONS;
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
