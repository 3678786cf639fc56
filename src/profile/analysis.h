/*
 * Turns a trace into profiles, one for each GPU in it, or one of the CPU's operators.
 *
 * `work` finds for each kernel the call that launched it, and what that thread was doing, with the
 * help of `meanings`. `idle` explains the gaps, `sums` adds up the lists, and `timeline` draws a
 * step. All of it takes time in proportion to the trace, but for sorting.
 */
#ifndef GPUTIME_PROFILE_ANALYSIS_H
#define GPUTIME_PROFILE_ANALYSIS_H

#include "model/record.h"
#include "profile/trace.h"

/*
 * The caller gives the first profile's number, and its time, ticket, PID, rank and trace. Returns
 * how many were sent, which is 0 if the trace has neither kernels nor operators.
 */
size_t trace_analyse(struct trace *trace, struct profile_record given, struct record_sink sink);

#endif
