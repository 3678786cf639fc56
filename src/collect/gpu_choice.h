/* Lists of GPUs by index or UUID: the --gpus option and CUDA_VISIBLE_DEVICES. */
#ifndef GPUTIME_COLLECT_GPU_CHOICE_H
#define GPUTIME_COLLECT_GPU_CHOICE_H

#include "base/buffer.h"
#include "source/backend.h"

struct text_list gpu_choice_split(const char *list);

/* An index, or a UUID from "GPU-" up to any length. */
bool gpu_choice_is_valid(const char *entry);
bool gpu_choice_names(const char *entry, const struct device_facts *device);
bool gpu_choice_includes(const struct text_list *entries, const struct device_facts *device);

/*
 * False only where CUDA_VISIBLE_DEVICES certainly hides the device. CUDA numbers mixed cards
 * fastest first, so its indices are the driver's only if all cards are alike.
 */
bool gpu_choice_cuda_may_use(const struct device_facts *device, bool cards_are_alike);

#endif
