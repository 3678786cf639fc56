/* libgpusim.so, which the Python package calls. An int result is 0 or an errno value. */
#ifndef SIM_GPUSIM_H
#define SIM_GPUSIM_H

#include <stdint.h>

struct state;

#pragma GCC visibility push(default)

/* For a job. These act on the scenario that GPUSIM_STATE names. */
int gpusim_hold(int gpu, int instance, uint64_t bytes, unsigned lists);
int gpusim_release(int gpu);
int gpusim_load(int gpu, double duty, double period_s);
int gpusim_queue(int gpu, int64_t nanoseconds);

/* For a test. A gpu of -1 means the machine in a setting, and every GPU in a fault. */
int gpusim_create(const char *path, int gpu_count, struct state **state);
int gpusim_open(const char *path, struct state **state);
int gpusim_close(struct state *state);
int gpusim_set_number(struct state *state, int gpu, const char *name, double value);
int gpusim_set_text(struct state *state, int gpu, const char *name, const char *text);
int gpusim_set_latency(struct state *state, const char *function, double seconds);
int gpusim_uuid(struct state *state, int gpu, int instance, char uuid[96]);
int gpusim_neighbour(struct state *state, int gpu, int instance, uint64_t bytes, unsigned lists,
                     unsigned pid);
int gpusim_fault(struct state *state, const char *function, int gpu, int action, double value,
                 int times);
int gpusim_clear_faults(struct state *state);
int gpusim_xid(struct state *state, int gpu, uint64_t code);
int gpusim_reset_energy(struct state *state, int gpu);
int gpusim_truth(struct state *state, int gpu, double start, double end, double *percent,
                 double *joules);
/* Sets *name to NULL once `function` is past the last one. */
int gpusim_calls(struct state *state, int function, const char **name, int64_t *count,
                 double *seconds);
int gpusim_reset_calls(struct state *state);

#pragma GCC visibility pop

#endif
