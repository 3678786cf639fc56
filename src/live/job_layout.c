#include "live/job_layout.h"

#include <stdlib.h>

#include "base/alloc.h"

/* A GPU that could not be opened at first gets its UUID later. */
static size_t count_facts(const struct run_reader *runs, size_t count)
{
    size_t facts = 0;
    for (const struct run_reader *run = runs; run < runs + count; run++) {
        const struct gpu_catalog *catalog = &run->feed->tally->catalog;
        for (size_t i = 0; i < catalog->count; i++)
            facts += catalog->all[i]->facts.uuid ? 2 : 1;
    }
    return facts;
}

static void place_node(struct job_layout *layout, size_t position, size_t first_gpu)
{
    const struct node *node = &layout->merge.nodes[position];
    int64_t numbers[MAX_GPUS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < node->summary.gpu_count; i++)
        numbers[node->summary.gpus[i].tally->facts.number] = (int64_t)(first_gpu + i);
    FOR_EACH_PART (part, node) {
        struct run_place *place = &layout->places[part - layout->merge.parts];
        *place = (struct run_place){part_role_of(part), position, count++};
        for (size_t own = 0; own < MAX_GPUS; own++) {
            int64_t on_node = part->on_node[own];
            place->gpus[own] =
                on_node != NOBODY && numbers[on_node] < MAX_GPUS ? numbers[on_node] : NOBODY;
        }
    }
}

struct job_layout *job_layout_new(const struct run_reader *runs, size_t count)
{
    struct job_layout *layout = alloc_zeroed(sizeof *layout);
    struct merge *merge = &layout->merge;
    layout->known_facts = count_facts(runs, count);
    layout->places = alloc_zeroed(count * sizeof *layout->places);
    merge->parts = alloc_zeroed(count * sizeof *merge->parts);
    merge->part_count = count;
    for (size_t i = 0; i < count; i++) {
        merge->parts[i].tally = *runs[i].feed->tally;
        tally_start(runs[i].feed->tally);
    }
    merge_compute(merge);
    for (size_t node = 0, first_gpu = 0; node < merge->node_count; node++) {
        place_node(layout, node, first_gpu);
        first_gpu += merge->nodes[node].summary.gpu_count;
    }
    return layout;
}

void job_layout_free(struct job_layout *layout)
{
    if (!layout)
        return;
    merge_free(&layout->merge);
    free(layout->places);
    free(layout);
}

bool job_layout_lacks_devices(const struct job_layout *layout, const struct run_reader *runs)
{
    return count_facts(runs, layout->merge.part_count) > layout->known_facts;
}

bool job_layout_has_clocks_of(const struct job_layout *layout, const struct merge *merge)
{
    for (size_t i = 0; i < merge->part_count; i++)
        if (merge->parts[i].start != layout->merge.parts[i].start)
            return false;
    return true;
}
