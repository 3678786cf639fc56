/*
 * What the Python package calls besides gputime.h. Not public: each copy of the package carries
 * its own copy of the library. A negative number of bytes is unknown.
 */
#ifndef GPUTIME_LIB_PROBE_H
#define GPUTIME_LIB_PROBE_H

#include "system.h"

#define GPUTIME_API SYSTEM_EXPORT

#include "gputime.h"
#include "model/channel.h"

/* Adds or removes a recorder, beside those that the environment named at the first call. */
GPUTIME_API int gputime_probe_attach(const char *path);
GPUTIME_API void gputime_probe_detach(const char *path);

/* Replaces the rank that the launcher's variables gave. Forked children inherit it. */
GPUTIME_API void gputime_probe_set_rank(int64_t rank);

/*
 * kind is an enum phase_kind, and peak the allocator's peak counter as it stands. An end closes
 * the thread's innermost phase of that kind and name, so coroutines may interleave theirs.
 */
GPUTIME_API void gputime_probe_begin(int kind, const char *name, int64_t allocated,
                                     int64_t reserved, int64_t peak);
GPUTIME_API void gputime_probe_end(int kind, const char *name, int64_t allocated, int64_t reserved,
                                   int64_t peak);

/*
 * The job resets the peak counter, which read peak, to allocated. With an unknown peak the counter
 * has only moved, as when another device is found, and no open phase is credited with it.
 */
GPUTIME_API void gputime_probe_reset(int64_t allocated, int64_t peak);

/* kind is one of the STEPS_ kinds. */
GPUTIME_API void gputime_probe_step(int kind, int64_t samples);

/*
 * Puts the built-in functions of python/ into a dictionary, and returns 1. It refuses with 0 if
 * this is no CPython, and with -1 in a subinterpreter.
 */
GPUTIME_API int gputime_probe_export(void *dictionary);

/*
 * Both are Python functions, and the wrapper keeps the original alive. From now on a call of the
 * wrapper on a busy thread may run the original instead. It serves one pair, and does nothing
 * before Python 3.12 or if somebody else has redirected the wrapper.
 */
GPUTIME_API void gputime_probe_bypass(void *wrapper, void *original);

/* Takes a struct stack_offer, which replaces any earlier one. */
GPUTIME_API void gputime_probe_offer_stack(const void *offer);

/* Windows has these instead. Waiting returns 0 if it fails. */
GPUTIME_API int gputime_probe_open_stack_box(void);
GPUTIME_API int gputime_probe_await_stack_request(void);
GPUTIME_API void gputime_probe_answer_stack_request(const char *stack);

GPUTIME_API void gputime_probe_allocator(const struct allocator_message *message);
GPUTIME_API void gputime_probe_oom(const struct oom_message *message);
GPUTIME_API void gputime_probe_recompile(const struct recompile_message *message);
GPUTIME_API void gputime_probe_exception(const struct exception_message *message);
GPUTIME_API void gputime_probe_holders(const struct holders_message *message);
GPUTIME_API void gputime_probe_profile(const struct profile_message *message);
GPUTIME_API void gputime_probe_device_time(const struct device_time_message *message);
GPUTIME_API void gputime_probe_notice(const char *id, const char *text);

#endif
