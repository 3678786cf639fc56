#include "import/smi_lines.h"

#include <stddef.h>

#include "import/date_line.h"

#define MOST_BOXES 4
#define MOST_EDGES 4 /* that are tried as a line's end; a progress bar after it has two */
#define NARROWEST_TABLE 40

static struct slice without_blanks(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    while (end > at && end[-1] == ' ')
        end--;
    return (struct slice){at, (size_t)(end - at)};
}

/* Both take a word of a text that has no blanks around it, and leave the rest so. */
static struct slice take_word(struct slice *rest)
{
    const char *start = rest->at, *at = start, *end = start + rest->size;
    while (at < end && *at != ' ')
        at++;
    *rest = without_blanks(at, end);
    return (struct slice){start, (size_t)(at - start)};
}

static struct slice take_last_word(struct slice *rest)
{
    const char *end = rest->at + rest->size, *at = end;
    while (at > rest->at && at[-1] != ' ')
        at--;
    *rest = without_blanks(rest->at, at);
    return (struct slice){at, (size_t)(end - at)};
}

/* Splits a word such as 40C. The digits are empty if it begins with none, or with too many. */
static struct slice digits_of(struct slice word, struct slice *unit)
{
    size_t size = 0;
    while (size < word.size && is_digit(word.at[size]))
        size++;
    size = size <= 10 ? size : 0;
    *unit = (struct slice){word.at + size, word.size - size};
    return (struct slice){word.at, size};
}

static int64_t value_of(struct slice digits)
{
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = 10 * value + digits.at[i] - '0';
    return digits.size > 0 ? value : UNKNOWN;
}

/* These three are empty if the word is something else. The oldest drivers write an index as "0.".
 */
static struct slice whole_number(struct slice word)
{
    struct slice unit, digits = digits_of(word, &unit);
    return unit.size == 0 || slice_equals(unit, ".") ? digits : slice_of("");
}

static struct slice mebibytes(struct slice word)
{
    struct slice unit, digits = digits_of(word, &unit);
    return slice_equals(unit, "MiB") || slice_equals(unit, "MB") ? digits : slice_of("");
}

static struct slice percentage(struct slice word)
{
    struct slice unit, digits = digits_of(word, &unit);
    return slice_equals(unit, "%") ? digits : slice_of("");
}

static double bytes_of(struct slice mebibytes)
{
    return number_or_nan(value_of(mebibytes)) * MIB;
}

/* "N/A 40C P0 100W / 400W". Any of them may be N/A, ERR! or an error's words. */
static bool read_sensors(struct slice rest, struct slice *figures)
{
    bool follows_slash = false;
    while (rest.size > 0) {
        struct slice word = take_word(&rest), unit, digits = digits_of(word, &unit);
        follows_slash |= slice_equals(word, "/");
        if (digits.size == 0)
            continue;
        unit = unit.size > 0 ? unit : take_word(&rest);
        enum smi_figure figure = SMI_FIGURE_COUNT;
        if (slice_equals(unit, "W"))
            figure = follows_slash ? SMI_POWER_LIMIT : SMI_POWER;
        else if (slice_equals(unit, "C") || slice_equals(unit, "%"))
            figure = *unit.at == 'C' ? SMI_TEMPERATURE : SMI_FAN;
        if (figure == SMI_FIGURE_COUNT || figures[figure].size > 0)
            return false;
        figures[figure] = digits;
    }
    return follows_slash;
}

/* "1000MiB / 40960MiB", which old drivers begin with a percentage; or words without numbers. */
static bool read_memory(struct slice rest, struct slice *used, struct slice *total)
{
    struct slice word = take_word(&rest);
    word = percentage(word).size > 0 ? take_word(&rest) : word;
    *used = mebibytes(word);
    if (used->size == 0)
        return word.size > 0 && !cell_starts_with_digit(word);
    bool has_slash = slice_equals(take_word(&rest), "/");
    *total = mebibytes(rest);
    return has_slash;
}

static bool read_gpu_figures(const struct slice *boxes, struct smi_line *out)
{
    struct slice rest = boxes[2], busy = take_word(&rest);
    out->figures[SMI_UTILIZATION] = percentage(busy);
    return (out->figures[SMI_UTILIZATION].size > 0 || !cell_starts_with_digit(busy)) &&
           read_memory(boxes[1], &out->figures[SMI_MEMORY], &out->memory_total) &&
           read_sensors(boxes[0], out->figures);
}

/* "0  Tesla T4  On | 00000000:01:00.0 Off | 0" */
static bool read_gpu_name(const struct slice *boxes, struct smi_line *out)
{
    struct slice name = boxes[0], place = boxes[1], errors = boxes[2];
    out->index = whole_number(take_word(&name));
    if (out->index.size == 0 || out->index.size > 3)
        return false;
    out->bus_id = take_word(&place);
    if (!(cell_holds(out->bus_id, ":") && cell_holds(out->bus_id, ".")) &&
        !cell_is_among(out->bus_id, "n/a err!"))
        return false;
    struct slice before_mode = name;
    bool has_mode = cell_is_among(take_last_word(&before_mode), "on off wddm tcc mcdm n/a err!");
    out->text = has_mode ? before_mode : name;
    out->figures[SMI_ECC] = whole_number(take_last_word(&errors));
    return true;
}

/* "0  2  0  0 | 11091MiB / 40448MiB | ... | ..." */
static bool read_instance(const struct slice *boxes, struct smi_line *out)
{
    struct slice rest = boxes[0], used, total = slice_of("");
    int64_t ids[3];
    out->index = whole_number(take_word(&rest));
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = value_of(whole_number(take_word(&rest)));
        if (ids[i] == UNKNOWN)
            return false;
    }
    if (out->index.size == 0 || rest.size > 0 || !read_memory(boxes[1], &used, &total))
        return false;
    out->listed = (struct log_listed){.is_instance = true,
                                      .id = ids[2],
                                      .gpu_instance = ids[0],
                                      .compute_instance = ids[1],
                                      .total = total.size > 0 ? value_of(total) * MIB : UNKNOWN,
                                      .bytes = bytes_of(used)};
    return true;
}

/* "0  N/A N/A  1234  C  python  990MiB". Older drivers lack the instance's ids, and the type. */
static bool read_process(struct slice rest, struct smi_line *out)
{
    out->index = whole_number(take_word(&rest));
    if (out->index.size == 0)
        return false;
    struct slice memory = take_last_word(&rest), pid = take_word(&rest), after = rest;
    struct slice second = take_word(&after);
    if (whole_number(second).size > 0 || slice_equals(second, "N/A")) {
        pid = take_word(&after);
        rest = after;
    }
    if (whole_number(pid).size == 0 ||
        (mebibytes(memory).size == 0 && !slice_equals(memory, "N/A")))
        return false;
    after = rest;
    bool has_type = cell_is_among(take_word(&after), "c g c+g m m+c o");
    log_listed_set_process(&out->listed, value_of(whole_number(pid)), has_type ? after : rest,
                           bytes_of(mebibytes(memory)));
    return true;
}

/* "NVIDIA-SMI 550.54.15  Driver Version: 550.54.15  CUDA Version: 12.4", or "KMD Version:". */
static bool read_driver(struct slice rest, struct smi_line *out)
{
    if (rest.size == 0 || *rest.at != 'N' || !slice_equals(take_word(&rest), "NVIDIA-SMI"))
        return false;
    while (rest.size > 0 && !slice_equals(take_word(&rest), "Version:"))
        ;
    out->text = take_word(&rest);
    return true;
}

/* Sets the last boxes between bars, the very last one at the end, and returns their number. */
static size_t split_boxes(struct slice line, struct slice boxes[MOST_BOXES])
{
    size_t count = 0;
    const char *end = line.at + line.size, *at = memchr(line.at, '|', line.size);
    for (const char *bar; (bar = memchr(at + 1, '|', (size_t)(end - at) - 1)); at = bar) {
        memmove(boxes, boxes + 1, (MOST_BOXES - 1) * sizeof *boxes);
        boxes[MOST_BOXES - 1] = without_blanks(at + 1, bar);
        count++;
    }
    return count;
}

static enum smi_line_type read_boxes(struct slice line, struct smi_line *out)
{
    struct slice boxes[MOST_BOXES] = {0};
    size_t count = split_boxes(line, boxes);
    const struct slice *last = &boxes[MOST_BOXES - 1];
    if (count >= 4 && read_instance(last - 3, out))
        return SMI_INSTANCE;
    if (count >= 3 && last[-2].size > 0 && read_gpu_name(last - 2, out))
        return SMI_GPU_NAME;
    if (count >= 3 && last[-2].size > 0 && read_gpu_figures(last - 2, out))
        return SMI_GPU_FIGURES;
    /* A GPU's third line, with its MIG mode, ends it as well. */
    if (count >= 3 && last[-2].size + last[-1].size == 0)
        return SMI_BORDER;
    if (count == 0)
        return SMI_OTHER;
    if (read_process(*last, out))
        return SMI_PROCESS;
    if (read_driver(*last, out))
        return SMI_DRIVER;
    return cell_holds(*last, "rocesses:") ? SMI_PROCESS_HEADING : SMI_OTHER;
}

static enum smi_line_type read_up_to_edge(struct slice line, struct smi_line *out)
{
    memset(out, 0, offsetof(struct smi_line, listed));
    const char *last = line.at + line.size - 1;
    if (last[-1] == '-' && last[-2] == '-')
        return SMI_BORDER;
    if (last[-1] == '=' && last[-2] == '=')
        return SMI_END_OF_HEADINGS;
    return *last == '|' ? read_boxes(line, out) : SMI_OTHER;
}

static bool is_edge(char character)
{
    return character == '|' || character == '+';
}

void smi_line_read(struct slice line, struct smi_line *out)
{
    out->type = SMI_OTHER;
    line = cell_trimmed(line);
    /* After text with a number, only a line that also begins as the table's may be one. */
    bool has_number = false;
    size_t tries = 0;
    for (size_t size = line.size; size >= 3 && tries < MOST_EDGES && !out->type; size--) {
        has_number |= is_digit(line.at[size - 1]);
        if (has_number && !is_edge(*line.at))
            break;
        if (!is_edge(line.at[size - 1]))
            continue;
        tries++;
        enum smi_line_type type = read_up_to_edge((struct slice){line.at, size}, out);
        /* A job's own table or progress bar may begin like a border, but is narrower. */
        bool is_rule = type == SMI_BORDER || type == SMI_END_OF_HEADINGS;
        out->type = is_rule && has_number && size < NARROWEST_TABLE ? SMI_OTHER : type;
    }
    if (out->type)
        return;
    out->text = date_line_ending_ctime(line);
    out->type = out->text.size > 0 ? SMI_TIME : SMI_OTHER;
}
