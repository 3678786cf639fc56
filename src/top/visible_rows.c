/* Which GPUs and processes the tables show, in which order, and which of them is chosen. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "top/controls.h"

struct choice choice_of_gpu(const struct scene_gpu *gpu)
{
    return (struct choice){CHOSE_GPU, gpu->id};
}

struct choice choice_of_process(const struct scene_process *process)
{
    return (struct choice){
        CHOSE_PROCESS, {process->device.gpu, UNKNOWN}, process->pid, process->started};
}

bool choice_equals(struct choice a, struct choice b)
{
    return a.kind == b.kind && a.device.gpu == b.device.gpu &&
           a.device.instance == b.device.instance && a.pid == b.pid && a.started == b.started;
}

const struct scene_process *choice_process(struct choice choice, const struct scene *scene)
{
    for (size_t i = 0; i < scene->process_count; i++)
        if (choice_equals(choice, choice_of_process(&scene->processes[i])))
            return &scene->processes[i];
    return NULL;
}

const struct scene_gpu *choice_device(struct choice choice, const struct scene *scene)
{
    const struct scene_process *process = choice_process(choice, scene);
    struct choice device = {CHOSE_GPU, process ? process->device : choice.device};
    for (size_t i = 0; i < scene->gpu_count && choice.kind != CHOSE_NOTHING; i++)
        if (choice_equals(device, choice_of_gpu(&scene->gpus[i])))
            return &scene->gpus[i];
    return NULL;
}

double process_number(const struct scene_process *process, enum process_column column)
{
    const struct trainer *trainer = &process->trainer;
    const double numbers[PROCESS_COLUMNS] = {
        [BY_GPU] = number_or_nan(process->device.gpu),
        [BY_PID] = number_or_nan(process->pid),
        [BY_MEMORY] = process->memory,
        [BY_UTILIZATION] = process->utilization,
        [BY_ALLOCATED] = trainer->allocated,
        [BY_RESERVED] = trainer->reserved,
        [BY_FREE] = trainer_free(trainer),
        [BY_STEP_RATE] = trainer->step_rate,
        [BY_CPU] = process->cpu,
        [BY_RESIDENT] = process->resident,
        [BY_AGE] = process->age,
        [BY_USER] = (double)NAN,
        [BY_PHASE] = (double)NAN,
        [BY_GROUP] = (double)NAN,
        [BY_COMMAND] = (double)NAN,
    };
    return numbers[column];
}

const char *process_text(const struct scene_process *process, enum process_column column)
{
    const char *const texts[PROCESS_COLUMNS] = {
        [BY_USER] = process->user,
        [BY_PHASE] = process->trainer.phase[0] ? process->trainer.phase : NULL,
        [BY_GROUP] = process->group,
    };
    return column == BY_COMMAND ? command_in_brief(process->command) : texts[column];
}

static bool contains(const char *whole, const char *part)
{
    for (; whole && *whole; whole++) {
        size_t i = 0;
        while (part[i] && tolower((unsigned char)whole[i]) == tolower((unsigned char)part[i]))
            i++;
        if (!part[i])
            return true;
    }
    return false;
}

/* The list is such as "0,2-3". It means the driver's indices, on whichever node. */
static bool is_among(const char *list, struct quantity label)
{
    const char *slash = strrchr(label.text, '/'), *digits = slash ? slash + 1 : label.text;
    int64_t index = isdigit((unsigned char)*digits) ? strtoll(digits, NULL, 10) : UNKNOWN;
    bool has_any = false;
    while (*(list += strcspn(list, "0123456789"))) {
        char *end;
        int64_t first = strtoll(list, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoll(end + 1, &end, 10);
        if (index >= first && index <= last)
            return true;
        has_any = true;
        list = end;
    }
    return !has_any;
}

static bool passes(const struct scene_process *process, const struct controls *controls)
{
    const char *user = buffer_text(&controls->filters[PROMPT_USER]);
    const char *text = buffer_text(&controls->filters[PROMPT_TEXT]);
    if (!is_among(buffer_text(&controls->filters[PROMPT_GPUS]), process->device_label) ||
        (*user && !(process->user && text_starts_with(process->user, user))))
        return false;
    if (!*text)
        return true;
    struct quantity pid = units_format("%" PRId64, process->pid);
    bool matches = contains(pid.text, text) || (!isnan(process->idle) && contains("idle", text));
    matches |= contains(process->command, text);
    for (enum process_column column = 0; column < PROCESS_COLUMNS; column++)
        matches |= contains(process_text(process, column), text);
    return matches;
}

bool order_is_descending(const struct controls *controls)
{
    bool is_amount =
        controls->order >= BY_MEMORY && controls->order <= BY_AGE && controls->order != BY_PHASE;
    return is_amount != controls->is_reversed;
}

/* The PID at a depth, from the oldest ancestor at 0 down to the process itself; then UNKNOWN. */
static int64_t lineage(const struct scene_process *process, size_t depth)
{
    const struct text_list *ancestors = &process->ancestors;
    if (depth >= ancestors->count)
        return depth == ancestors->count ? process->pid : UNKNOWN;
    return strtoll(ancestors->items[ancestors->count - 1 - depth], NULL, 10);
}

/* How far two lineages agree. */
static size_t common_depth(const struct scene_process *a, const struct scene_process *b)
{
    size_t depth = 0;
    while (lineage(a, depth) != UNKNOWN && lineage(a, depth) == lineage(b, depth))
        depth++;
    return depth;
}

/* What is unknown comes last either way. */
static int by_column(const struct scene_process *a, const struct scene_process *b,
                     enum process_column column, bool is_descending)
{
    const char *a_text = process_text(a, column), *b_text = process_text(b, column);
    double a_number = process_number(a, column), b_number = process_number(b, column);
    bool lacks_a = !a_text && isnan(a_number), lacks_b = !b_text && isnan(b_number);
    if (lacks_a || lacks_b)
        return lacks_a - lacks_b;
    int order = a_text && b_text ? strcmp(a_text, b_text) : ORDER_OF(a_number, b_number);
    return is_descending ? -order : order;
}

static const struct controls *sorting; /* qsort passes no context */

static int by_choice(const void *left, const void *right)
{
    const struct scene_process *a = ((const struct line *)left)->process;
    const struct scene_process *b = ((const struct line *)right)->process;
    size_t fork = sorting->is_tree ? common_depth(a, b) : 0;
    int order = sorting->is_tree ? ORDER_OF(lineage(a, fork), lineage(b, fork))
                                 : by_column(a, b, sorting->order, order_is_descending(sorting));
    order = order ? order : by_column(a, b, BY_GPU, false);
    return order ? order : by_column(a, b, BY_PID, false);
}

static void add_ancestors(struct visible_rows *visible)
{
    struct line *leaves = visible->lines;
    size_t count = visible->line_count;
    visible->lines = NULL;
    visible->line_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct scene_process *process = leaves[i].process;
        size_t own = process->ancestors.count;
        for (size_t depth = i ? common_depth(leaves[i - 1].process, process) : 0; depth < own;
             depth++)
            *ARRAY_APPEND(visible->lines, visible->line_count) =
                (struct line){NULL, process->ancestors.items[own - 1 - depth], (int)depth};
        *ARRAY_APPEND(visible->lines, visible->line_count) = (struct line){process, NULL, (int)own};
    }
    free(leaves);
}

struct visible_rows visible_rows_of(const struct scene *scene, const struct controls *controls)
{
    struct visible_rows visible = {0};
    for (size_t i = 0; i < scene->gpu_count && visible.gpu_count < COUNT_OF(visible.gpus); i++)
        if (is_among(buffer_text(&controls->filters[PROMPT_GPUS]), scene->gpus[i].label))
            visible.gpus[visible.gpu_count++] = &scene->gpus[i];
    for (size_t i = 0; i < scene->process_count; i++)
        if (passes(&scene->processes[i], controls))
            ARRAY_APPEND(visible.lines, visible.line_count)->process = &scene->processes[i];
    sorting = controls;
    ARRAY_SORT(visible.lines, visible.line_count, by_choice);
    if (controls->is_tree)
        add_ancestors(&visible);
    return visible;
}
