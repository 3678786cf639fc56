#include "observers.h"

#include "links.h"
#include "text.h"

static object *request_observer, *step_observer, *boundary_observer;
static int64_t seen[MAX_LINKS][REQUEST_KINDS];

void observers_await_requests(object *on_request)
{
    python_keep(&request_observer, on_request);
}

void observers_set(object *on_step, object *on_boundary)
{
    python_keep(&step_observer, on_step == python.none ? NULL : on_step);
    python_keep(&boundary_observer, on_boundary == python.none ? NULL : on_boundary);
}

void observers_restart(void)
{
    observers_set(python.none, python.none);
    memset(seen, 0, sizeof seen);
}

/* Takes over the argument, which may be NULL. The observer may replace itself. */
static bool tell(object *observer, object *argument)
{
    python.Py_IncRef(observer);
    bool has_run = argument && python_ask(observer, argument) >= 0;
    python.Py_DecRef(observer);
    python.Py_DecRef(argument);
    return has_run;
}

static bool pass_on_request(const struct channel *channel, size_t kind, int64_t *seen_ticket)
{
    const struct profile_request *request = &channel->requests[kind];
    int64_t ticket = request->ticket;
    if (ticket == 0 || (ticket ^ channel->id) == *seen_ticket || !request_observer)
        return true;
    *seen_ticket = ticket ^ channel->id;
    char ranks[sizeof request->ranks] = "";
    memcpy(ranks, request->ranks, sizeof ranks - 1);
    return system_now() >= request->until ||
           tell(request_observer,
                python.Py_BuildValue("(LLyi)", (long long)channel->id, (long long)ticket, ranks,
                                     MAX(links.rank, 0)));
}

bool observers_end_step(int kind)
{
    FOR_EACH_LINK (link)
        for (size_t i = 0; i < REQUEST_KINDS; i++)
            if (!pass_on_request(link->channel, i, &seen[link - links.all][i]))
                return false;
    return !step_observer || tell(step_observer, python.PyLong_FromLongLong(kind));
}

bool observers_pass_boundary(enum phase_kind kind, const char *name, bool is_begin)
{
    return !boundary_observer ||
           tell(boundary_observer, python.Py_BuildValue("(iyi)", (int)kind, name, (int)is_begin));
}
