#include "export/files/source.h"

#include "format/reader.h"

static void take_record(void *context, const struct record *record)
{
    struct export_file *file = context;
    if (!file->output || !file->output->failure)
        export_file_take(file, record);
}

static bool read_one(struct export_source *source, const char *path, struct export_file *file,
                     struct error *err)
{
    bool met_damage = false;
    bool ok = reader_read(path, &(struct record_sink){take_record, file}, &met_damage, err);
    source->met_damage |= met_damage;
    return ok;
}

/* UNKNOWN for a recording of several ranks, as when a task starts torchrun. */
static int64_t rank_of(const struct tally *tally)
{
    const struct phase_tally *first = NULL;
    FOR_EACH_PHASE (phase, &tally->probes) {
        first = first ? first : phase;
        if (phase->facts.rank != first->facts.rank)
            return UNKNOWN;
    }
    if (tally->run.launch.is_whole_node == 1)
        return UNKNOWN;
    return first ? first->facts.rank : tally->run.launch.rank;
}

static bool read_parts(struct export_source *source, struct export_file *file, struct error *err)
{
    const struct merge *merge = source->merge;
    bool ok = true;
    export_file_take(file, &(struct record){RECORD_RUN, .run = merge->tally.run});
    for (size_t i = 0; i < merge->part_count && ok; i++) {
        const struct part *part = &merge->parts[i];
        struct part_role role = part_role_of(part);
        export_file_turn_to(file, (struct export_origin){&role, (size_t)(part->node - merge->nodes),
                                                         merge->node_count, rank_of(&part->tally)});
        ok = read_one(source, part->path, file, err);
        export_file_turn_to(file, (struct export_origin){.node_count = 1, .rank = UNKNOWN});
    }
    if (merge->tally.has_end)
        export_file_take(file, &(struct record){RECORD_END, .end = merge->tally.end});
    return ok;
}

bool export_source_read(struct export_source *source, struct export_file *file, struct error *err)
{
    bool ok =
        source->merge ? read_parts(source, file, err) : read_one(source, source->path, file, err);
    if (ok && !file->has_begun)
        ok = error_set(err, "%s is cut off or damaged before its first whole record", source->path);
    /* A format's last words would make a failed export look whole. */
    if (!ok)
        file->output = NULL;
    export_file_finish(file);
    return ok;
}
