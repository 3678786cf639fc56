/* The ids of problems and notices that the analysis acts on. They are public. */
#ifndef GPUTIME_MODEL_PROBLEM_H
#define GPUTIME_MODEL_PROBLEM_H

/* The command ended while processes that it had started were still at work. */
#define PROBLEM_LEFT_RUNNING "left-running"

/* The driver says that a GPU is gone. */
#define PROBLEM_GPU_LOST "gpu-lost"

/* The driver answered after a late start. This cancels the problems recorded before it. */
#define PROBLEM_DRIVER_LATE "driver-late"

/* A GPU's processes are not known. A whole machine's stream repeats this while it lasts. */
#define PROBLEM_NO_PROCESS_LIST "no-process-list"
#define NO_PROCESS_LIST_PERIOD (5 * SECOND)

/* An imported log lists only processes, so a GPU's memory is their sum. */
#define PROBLEM_ONLY_PROCESSES "only-processes"

/* Has no text, and is no notice: a process with the hooks imported a framework. */
#define HOOKS_EVENT_ATTACHED "attached"

#define NOTICE_NOT_ATTACHED "not-attached"
#define NOTICE_CHANNEL_DAMAGED "channel-damaged"

/* A hook raised an exception, and is off. */
#define NOTICE_HOOK_FAILED "hook-failed"

/* A process died of an exception. A script or a pipe around it may still exit 0. */
#define NOTICE_UNCAUGHT_EXCEPTION "uncaught-exception"

#endif
