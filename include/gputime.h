/*
 * Marks, phases and steps for a program that runs under gputime.
 *
 *     cc train.c $(pkg-config --cflags --libs gputime)
 *     gputime ./a.out
 *
 * Every function may be called from any thread and after fork(), but not from a signal handler.
 * None blocks or changes errno, and all do nothing when nobody records. A name is any string; it
 * is copied, and cut at GPUTIME_NAME_LIMIT bytes.
 */
#ifndef GPUTIME_H
#define GPUTIME_H

#include <stdint.h>

#define GPUTIME_NAME_LIMIT 200

#ifndef GPUTIME_API
#define GPUTIME_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Not 0 while somebody records. Only needed to skip building a name. */
GPUTIME_API int gputime_is_recording(void);

/* Records the time and the process's resident memory. */
GPUTIME_API void gputime_mark(const char *name);

/* The same, with the bytes that your GPU allocator has in use and holds; negative if unknown. */
GPUTIME_API void gputime_mark_memory(const char *name, int64_t allocated, int64_t reserved);

/* Phases nest, and each thread has its own. */
GPUTIME_API void gputime_phase_begin(const char *name);
GPUTIME_API void gputime_phase_end(void);

/* Call at the end of each step, with the samples that it processed, or 0. */
GPUTIME_API void gputime_step(int64_t samples);

#ifdef __cplusplus
}
#endif

#define GPUTIME_QUOTE_(text) #text
#define GPUTIME_QUOTE(text) GPUTIME_QUOTE_(text)

/* A name for this line: gputime_mark(GPUTIME_HERE). */
#define GPUTIME_HERE __FILE__ ":" GPUTIME_QUOTE(__LINE__)

#endif
