#include "model/profile.h"

const char *const category_names[CATEGORY_COUNT] = {"matmul",        "convolution", "attention",
                                                    "elementwise",   "reduction",   "optimizer",
                                                    "communication", "copy",        "other"};

const char *const idle_cause_names[IDLE_CAUSE_COUNT] = {"data", "sync", "launch", "other"};

const char *const profile_phase_names[COMPILE + 1] = {
    "other", "data", "forward", "backward", "optimizer", "evaluation", "checkpoint", "compile"};
