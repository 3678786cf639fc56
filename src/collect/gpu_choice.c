#include "collect/gpu_choice.h"

#include <stdlib.h>
#include <string.h>

#define UUID_PREFIX "GPU-"

struct text_list gpu_choice_split(const char *list)
{
    struct text_list entries = {0};
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        at += strspn(at, " ");
        text_list_add(&entries, at, strcspn(at, ","));
    }
    return entries;
}

static bool is_index(const char *entry)
{
    size_t digits = strspn(entry, "0123456789");
    return digits > 0 && digits <= 4 && !entry[digits];
}

static bool is_uuid(const char *entry)
{
    return text_starts_with(entry, UUID_PREFIX) && strlen(entry) > strlen(UUID_PREFIX);
}

bool gpu_choice_is_valid(const char *entry)
{
    return is_index(entry) || is_uuid(entry);
}

bool gpu_choice_names(const char *entry, const struct device_facts *device)
{
    if (is_index(entry))
        return strtol(entry, NULL, 10) == device->index;
    return is_uuid(entry) && text_starts_with(device->uuid, entry);
}

bool gpu_choice_includes(const struct text_list *entries, const struct device_facts *device)
{
    for (size_t i = 0; i < entries->count; i++)
        if (gpu_choice_names(entries->items[i], device))
            return true;
    return false;
}

bool gpu_choice_cuda_may_use(const struct device_facts *device, bool cards_are_alike)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *order = getenv("CUDA_DEVICE_ORDER");
    if (!visible)
        return true;
    bool indices_agree = cards_are_alike || (order && strcmp(order, "PCI_BUS_ID") == 0);
    struct text_list entries = gpu_choice_split(visible);
    bool may_use = gpu_choice_includes(&entries, device);
    for (size_t i = 0; i < entries.count; i++)
        may_use |= text_starts_with(entries.items[i], "MIG-") ||
                   (is_index(entries.items[i]) && !indices_agree);
    text_list_free(&entries);
    return may_use;
}
