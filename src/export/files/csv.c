/* One line for each flat record, as RFC 4180 has it but with plain line ends. */
#include "export/files/columns.h"

static void begin(struct export_file *file, const struct run_record *run)
{
    (void)run;
    columns_begin(file);
    columns_add_csv_header(file);
}

/* The other types have too little in these columns. */
static void add_flat(struct export_file *file, const struct flat_record *flat)
{
    if (flat->type <= FLAT_STAGE)
        columns_add_csv(file, flat);
}

const struct export_format export_csv = {
    .name = "csv",
    .suffix = ".csv",
    .signature = "type,time,elapsed_s,duration_s,hostname,",
    .begin = begin,
    .add_flat = add_flat,
    .end = columns_end,
    .begin_part = columns_begin_part,
};
