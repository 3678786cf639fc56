#include "analyze/given_gpus.h"

#include <stdlib.h>
#include <string.h>

#include "collect/gpu_choice.h"

static bool is_named(const char *entry, const struct gpu_record *gpu)
{
    if (gpu->uuid && text_starts_with(entry, "GPU-"))
        return text_starts_with(gpu->uuid, entry);
    return gpu_choice_is_valid(entry) && strtoll(entry, NULL, 10) == gpu->index;
}

uint64_t given_gpus(const struct summary *summary)
{
    const char *list = summary->tally->run.given_gpus;
    struct text_list entries = gpu_choice_split(list ? list : "");
    uint64_t given = 0;
    bool is_consistent = true;
    for (size_t i = 0; list && i < summary->gpu_count; i++) {
        bool is_given = strcmp(list, "all") == 0;
        for (size_t entry = 0; entry < entries.count; entry++)
            is_given |= is_named(entries.items[entry], &summary->gpus[i].tally->facts);
        given |= (uint64_t)is_given << i;
        is_consistent &= is_given || summary->gpus[i].use != GPU_USED;
    }
    text_list_free(&entries);
    return is_consistent ? given : 0;
}
