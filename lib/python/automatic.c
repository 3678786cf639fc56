/* Here a function that gives an int answers a question: 1, 0, or -1 with an exception set. */
#include "automatic.h"

#include "progress.h"
#include "step_work.h"

/* Any other id means a call within backward, which with CUDA runs on autograd's own threads. */
#define NO_GRAPH_TASK (-1)

/* How often the hooks are checked for having been replaced. */
#define PHASES_BETWEEN_CHECKS 64

/* The attributes of torch_phases.Helpers. */
#define HELPERS(X) \
    X(worker_globals) \
    X(compiler_globals) \
    X(compiler_local) \
    X(current_graph_task) \
    X(profiler) \
    X(models) \
    X(optimizers) \
    X(meet_model) \
    X(meet_optimizer) \
    X(before_batch) \
    X(after_batch) \
    X(before_model) \
    X(before_backward) \
    X(has_new_gradient) \
    X(note_start_of_backward) \
    X(read_if_due) \
    X(restore_hooks) \
    X(examine)

static struct {
#define X(name) object *name; /* NOLINT(bugprone-macro-parentheses) */
    HELPERS(X)
#undef X
} helpers;

/* The optimizers or loaders that have taken a turn in one step. The first to come counts it. */
static struct round {
    const object *first; /* only compared */
    object *others;      /* a set of ids, which most jobs never touch */
    bool has_others;
} optimizer_round, loader_round;

/*
 * The optimizers that have run since the last module, backward, batch or CUDA graph. One that runs
 * again is still on the same update: a wrapper is feeding it one group of parameters at a time.
 */
static struct round since_work;
static bool sees_gradients; /* they come from a backward that the hooks see */

object *automatic_use_helpers(object *source)
{
    bool is_whole = true;
#define X(name) \
    is_whole = is_whole && (helpers.name = python.PyObject_GetAttrString(source, #name)) != NULL;
    HELPERS(X)
#undef X
    is_whole = is_whole && (optimizer_round.others = python.PySet_New(NULL)) != NULL;
    is_whole = is_whole && (loader_round.others = python.PySet_New(NULL)) != NULL;
    is_whole = is_whole && (since_work.others = python.PySet_New(NULL)) != NULL;
    return python_none_if(is_whole);
}

static void close_round(struct round *round)
{
    if (round->has_others)
        python.PySet_Clear(round->others);
    round->has_others = false;
    round->first = NULL;
}

/* Adds the member to the round, and answers whether it was there already. */
static int comes_again(struct round *round, object *member)
{
    if (!round->first) {
        round->first = member;
        return 0;
    }
    if (round->first == member)
        return 1;
    object *id = python.PyLong_FromVoidPtr(member);
    int has_come = id ? python.PySet_Contains(round->others, id) : -1;
    if (has_come == 0) {
        round->has_others = true;
        has_come = python.PySet_Add(round->others, id); /* 0 or -1 */
    }
    python.Py_DecRef(id);
    return has_come;
}

static bool take_turn(struct round *round, object *member, enum phase_kind kind)
{
    int is_first = round->first ? comes_again(round, member) : 1;
    if (is_first == 1) {
        close_round(round);
        round->first = member;
        return progress_end_step(kind, -1);
    }
    return is_first >= 0;
}

static int continues_update(object *optimizer)
{
    int is_repeat = comes_again(&since_work, optimizer);
    if (is_repeat != 1 || !sees_gradients)
        return MIN(is_repeat, 0);
    int is_new = python_ask(helpers.has_new_gradient, optimizer);
    sees_gradients = is_new != 1;
    return is_new < 0 ? -1 : !is_new;
}

static int is_set(object *dictionary, object *key)
{
    object *value = python_entry(dictionary, key);
    return value ? python.PyObject_IsTrue(value) : 0;
}

static int is_compiling_here(struct position *own)
{
    if (own->compiler_state)
        return is_set(own->compiler_state, python.keys.compile_context);
    object *state = python.PyObject_GetAttrString(helpers.compiler_local, "__dict__");
    int is_compiling = state ? is_set(state, python.keys.compile_context) : -1;
    if (own->is_main) /* nothing would let go of another thread's */
        python_keep(&own->compiler_state, state);
    python.Py_DecRef(state);
    return is_compiling;
}

/* Calls are ignored in a loader's worker, and when the compiler or torch.export traces them. */
static int is_ignored(struct position *own)
{
    int answer = is_set(helpers.worker_globals, python.keys._worker_info);
    answer = answer ? answer : is_set(helpers.compiler_globals, python.keys._is_compiling_flag);
    return answer ? answer : is_compiling_here(own);
}

/* An update may end a forward: under DDP, Lightning runs a whole step within a module's call. */
static int is_update_ignored(struct position *own)
{
    if (own->is_busy && own->automatic != FORWARD)
        return 1;
    int64_t task;
    object *id = python.PyObject_CallFunctionObjArgs(helpers.current_graph_task, NULL);
    bool is_read = id && python_number(&task, id);
    python.Py_DecRef(id);
    if (!is_read)
        return -1;
    return task != NO_GRAPH_TASK ? 1 : is_ignored(own);
}

/* Whether a model or optimizer counts. Those that by_id lacks go to meet, which decides. */
static int counts(object *thing, object *by_id, object *meet)
{
    object *id = python.PyLong_FromVoidPtr(thing);
    int is_known = id ? python.PyDict_Contains(by_id, id) : -1;
    python.Py_DecRef(id);
    return is_known ? is_known : python_ask(meet, thing);
}

/* What before() returns for a call that is not recorded, because of this answer. */
static object *pass(int answer)
{
    return python_none_if(answer >= 0);
}

/* Asks a function of torch_loop.py which phase a call is. Negative with an exception. */
static int64_t ask_for_turn(object *function, object *first, object *second)
{
    int64_t turn;
    object *answer = python.PyObject_CallFunctionObjArgs(function, first, second, NULL);
    bool is_read = answer && python_number(&turn, answer);
    python.Py_DecRef(answer);
    return is_read ? turn : -1;
}

static bool begin(struct position *own, int64_t turn)
{
    static unsigned begun;
    if (++begun % PHASES_BETWEEN_CHECKS == 0 && python_ask(helpers.restore_hooks, NULL) < 0)
        return false;

    object *profiler = python.PyObject_CallFunctionObjArgs(helpers.profiler, NULL);
    if (!profiler)
        return false;
    own->is_profiled = profiler != python.none;
    python.Py_DecRef(profiler);

    int64_t allocated;
    if (!progress_begin(own, (unsigned)turn, &allocated))
        return false;
    if (turn != BACKWARD || allocated < 0)
        return true;
    object *number = python.PyLong_FromLongLong(allocated);
    bool is_noted = number && python_ask(helpers.note_start_of_backward, number) >= 0;
    python.Py_DecRef(number);
    return is_noted;
}

static bool end(struct position *own, object *error)
{
    own->is_busy = false;
    if (own->automatic != NO_PHASE && error != python.none &&
        python_ask(helpers.examine, error) < 0)
        return false;
    return progress_end(own);
}

object *automatic_before_data(object *arguments)
{
    struct position *own = progress_position();
    int ignored = own->is_busy ? 1 : is_ignored(own);
    if (ignored)
        return pass(ignored);
    object *iterator = python.PyTuple_GetItem(arguments, 0);
    if (!iterator)
        return NULL;
    int64_t turn = own->runs_loop ? ask_for_turn(helpers.before_batch, iterator, NULL) : NO_PHASE;
    if (turn < 0 || (turn != NO_PHASE && !begin(own, turn)))
        return NULL;
    own->is_busy = true;
    return python_copy(iterator);
}

object *automatic_after_data(object *iterator, object *error, object *batch)
{
    struct position *own = progress_position();
    if (!end(own, error))
        return NULL;
    object *outcome =
        python.PyObject_CallFunctionObjArgs(helpers.after_batch, iterator, error, batch, NULL);
    if (!outcome)
        return NULL;
    python.Py_DecRef(outcome);
    if (error != python.none) {
        close_round(&loader_round);
    } else if (own->runs_loop) {
        close_round(&optimizer_round);
        close_round(&since_work);
        if (progress_best_kind() == STEPS_BATCH)
            return python_none_if(take_turn(&loader_round, iterator, STEPS_BATCH));
    }
    return python_copy(python.none);
}

object *automatic_before_forward(object *arguments, object *keywords)
{
    struct position *own = progress_position();
    if (own->is_busy)
        return python_copy(python.none);
    /* Beside a training loop another thread is a helper. Without one it may serve requests. */
    if (!own->runs_loop && progress_trains())
        return pass(python_ask(helpers.read_if_due, NULL));
    int ignored = is_ignored(own);
    if (ignored)
        return pass(ignored);
    close_round(&since_work);
    object *module = python.PyTuple_GetItem(arguments, 0);
    int is_model = module ? counts(module, helpers.models, helpers.meet_model) : -1;
    if (is_model != 1)
        return pass(is_model);
    int64_t turn = ask_for_turn(helpers.before_model, arguments, keywords);
    if (turn < 0 || !begin(own, turn))
        return NULL;
    own->is_busy = true;
    return python.PyBool_FromLong(true);
}

object *automatic_before_checkpoint(void)
{
    struct position *own = progress_position();
    int ignored = own->is_busy || !own->runs_loop || !progress_trains() ? 1 : is_ignored(own);
    if (ignored)
        return pass(ignored);
    if (!begin(own, CHECKPOINT))
        return NULL;
    own->is_busy = true;
    return python.PyBool_FromLong(true);
}

object *automatic_after_call(object *error)
{
    return python_none_if(end(progress_position(), error));
}

object *automatic_enter_inner(void)
{
    if (progress_own.is_busy)
        python.Py_LeaveRecursiveCall();
    return python.PyBool_FromLong(progress_own.is_busy);
}

object *automatic_leave_inner(void)
{
    return python_none_if(python.Py_EnterRecursiveCall("") == 0);
}

object *automatic_before_backward(object *keywords)
{
    struct position *own = progress_position();
    int accumulates = is_set(keywords, python.keys.accumulate_grad); /* not in autograd.grad() */
    if (accumulates < 0)
        return NULL;
    int ignored = own->is_busy && !accumulates ? 1 : is_update_ignored(own);
    if (ignored)
        return pass(ignored);
    own->runs_loop = sees_gradients = true;
    close_round(&since_work);
    if (python_ask(helpers.before_backward, NULL) < 0 || !begin(own, BACKWARD))
        return NULL;
    own->is_busy = true;
    return python.PyBool_FromLong(accumulates);
}

object *automatic_after_backward(object *accumulates, object *error)
{
    struct position *own = progress_position();
    if (!end(own, error))
        return NULL;
    if (error != python.none || python.PyObject_IsTrue(accumulates) != 1)
        return python_copy(python.none);
    if (progress_best_kind() >= STEPS_BACKWARD && !progress_end_step(STEPS_BACKWARD, -1))
        return NULL;
    return python_none_if(!own->is_stepping || begin(own, OPTIMIZER));
}

/* Borrowed; NULL if the call has no such argument. */
static object *argument(object *const *call, ptrdiff_t position, object *keyword)
{
    return position < python.PyTuple_Size(call[0]) ? python.PyTuple_GetItem(call[0], position)
                                                   : python_entry(call[1], keyword);
}

object *automatic_before_optimizer(object *const *call, ptrdiff_t position)
{
    struct position *own = progress_position();
    int ignored = own->is_stepping ? 1 : is_update_ignored(own);
    if (ignored)
        return pass(ignored);
    object *optimizer = argument(call, position, python.keys.optimizer);
    if (!optimizer || optimizer == python.none) /* a mistake, which PyTorch will point out */
        return python_copy(python.none);
    if (counts(optimizer, helpers.optimizers, helpers.meet_optimizer) < 0)
        return NULL;
    progress_note_optimizer();
    own->runs_loop = own->is_stepping = true;

    /* A closure runs forward and backward first, and the end of backward begins this phase. */
    object *closure = argument(call, position + 1, python.keys.closure);
    own->is_busy = !closure || !python.PyCallable_Check(closure);
    bool is_recorded = own->is_busy ? begin(own, OPTIMIZER) : progress_end(own);
    return is_recorded ? python_copy(optimizer) : NULL;
}

object *automatic_after_optimizer(object *optimizer, object *error)
{
    struct position *own = progress_position();
    own->is_stepping = false;
    if (!end(own, error))
        return NULL;
    int is_uncounted = error != python.none ? 1 : continues_update(optimizer);
    return is_uncounted ? pass(is_uncounted)
                        : python_none_if(take_turn(&optimizer_round, optimizer, STEPS_OPTIMIZER));
}

void automatic_before_replay(void)
{
    if (!progress_position()->is_stepping)
        close_round(&since_work);
}

void automatic_abandon(void)
{
    struct position *own = progress_position();
    own->is_busy = own->is_stepping = false;
    progress_abandon(own);
}

void automatic_note_new_optimizer(void)
{
    close_round(&optimizer_round);
    close_round(&since_work);
    sees_gradients = false; /* an earlier backward was for another optimizer */
    progress_note_optimizer();
    step_work_note_new_optimizer();
}
