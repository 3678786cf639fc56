/*
 * A process offers its Python stack by making this memory and an event, both named after its PID.
 * The recorder sets the event, and lib/windows_stack.c answers.
 */
#ifndef GPUTIME_OS_WINDOWS_STACK_BOX_H
#define GPUTIME_OS_WINDOWS_STACK_BOX_H

#include <stdatomic.h>

#define STACK_BOX_NAME "%s-%lu"
#define STACK_REQUEST_NAME "%s-request-%lu"

struct stack_box {
    atomic_uint answers; /* rises once the text is whole */
    char text[32 * 1024];
};

#endif
