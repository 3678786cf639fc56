#include "model/profile.h"

const char *const category_names[CATEGORY_COUNT] = {"matmul",        "convolution", "attention",
                                                    "elementwise",   "reduction",   "optimizer",
                                                    "communication", "copy",        "other"};

const char *const idle_cause_names[IDLE_CAUSE_COUNT] = {"data", "sync", "launch", "other"};
