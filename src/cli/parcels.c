#include "cli/parcels.h"

#include "base/alloc.h"
#include "cli/push.h"
#include "cli/session.h"

struct settings *parcel_settings(struct parcel *parcel, const struct settings *given)
{
    struct settings *settings = parcel_block(parcel, given, sizeof *given);
    for (size_t i = 0; i < OPTION_COUNT; i++)
        settings->given[i] = parcel_text(parcel, settings->given[i]);
    struct text_list *lists[] = {&settings->tags, &settings->allowed_hosts, &settings->gates,
                                 &settings->dimensions, &settings->metrics};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = parcel_texts(parcel, *lists[i]);
    settings->operands =
        parcel_texts(parcel, (struct text_list){settings->operands, settings->operand_count + 1})
            .items;
    return settings;
}

static void carry_tree(struct parcel *parcel, struct tree *tree)
{
    const struct member *members = tree->members;
    size_t count = tree->count;
    members = parcel_block(parcel, members, count * sizeof *members);
    tree->variable = parcel_text(parcel, tree->variable);
    if (!parcel->is_unpacking)
        return;
    /* An array's capacity follows from its count. */
    tree->members = NULL;
    for (tree->count = 0; tree->count < count; members++)
        *ARRAY_APPEND(tree->members, tree->count) = *members;
}

static void carry_plan(struct parcel *parcel, struct recorder_plan *plan)
{
    plan->command = parcel_texts(parcel, plan->command);
    plan->tags = parcel_texts(parcel, plan->tags);
    plan->gpus = parcel_text(parcel, plan->gpus);
    plan->probes.channel = os_carry_memory(parcel, plan->probes.channel);
    plan->probes.trouble = parcel_text(parcel, plan->probes.trouble);
    carry_tree(parcel, &plan->tree);
}

void *parcel_session(struct parcel *parcel, void *context)
{
    struct session *session = parcel_block(parcel, context, sizeof *session);
    struct error ignored;
    session->settings = parcel_settings(parcel, session->settings);
    session->html = parcel_text(parcel, session->html);
    carry_plan(parcel, &session->plan);
    if (parcel->is_unpacking) {
        session->plan.launch = session_launch(session->settings, session->plan.mode);
        session->pusher = (struct pusher){.options.run_id = session->plan.id,
                                          .is_discreet = session->pusher.is_discreet};
        push_prepare(&session->pusher, session->settings, &ignored);
    }
    return session;
}
