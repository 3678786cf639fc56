/*
 * The lines of nvidia-smi's own table, of any driver from 290 on. Columns have moved with the
 * years, so they are known by their order and units. A line is read from its right edge, since a
 * job may have left text of its own before or after it. One that is damaged is of no type.
 */
#ifndef GPUTIME_IMPORT_SMI_LINES_H
#define GPUTIME_IMPORT_SMI_LINES_H

#include "import/parser.h"

#define SMI_BANNER "| NVIDIA-SMI "

enum smi_figure {
    SMI_MEMORY,
    SMI_UTILIZATION,
    SMI_POWER,
    SMI_POWER_LIMIT,
    SMI_TEMPERATURE,
    SMI_FAN,
    SMI_ECC,
    SMI_FIGURE_COUNT
};

/* Those figures, as nvidia-smi's queries call them. */
#define SMI_FIGURE_NAMES \
    "memory.used,utilization.gpu,power.draw,enforced.power.limit,temperature.gpu,fan.speed," \
    "ecc.errors.uncorrected.volatile.total"

enum smi_line_type {
    SMI_OTHER,
    SMI_TIME,
    SMI_BORDER,
    SMI_END_OF_HEADINGS,
    SMI_DRIVER,
    SMI_GPU_NAME,
    SMI_GPU_FIGURES,
    SMI_INSTANCE,
    SMI_PROCESS_HEADING,
    SMI_PROCESS,
};

/* What a line does not have is empty. Numbers are without their units. */
struct smi_line {
    enum smi_line_type type;
    struct slice text; /* the time, the driver's version, or the GPU's name */
    struct slice index, bus_id, memory_total;
    struct slice figures[SMI_FIGURE_COUNT];
    struct log_listed listed; /* only of an instance or a process */
};

void smi_line_read(struct slice line, struct smi_line *out);

#endif
