/*
 * A job that starts in a millisecond. It makes steps, and obeys and echoes lines of its input:
 * "hold GPU GIB" and "load GPU DUTY". At the input's end it prints "done" and exits with 3.
 */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../include/gputime.h"
#include "../sim/client/gpusim.h"

enum { STEP_MS = 50, COMPUTE_LIST = 1, STATUS = 3, VERB_SIZE = 5 };

static bool obey(const char *line)
{
    char *rest;
    int gpu = (int)strtol(line + VERB_SIZE, &rest, 10);
    double amount = strtod(rest, NULL);
    if (strncmp(line, "hold ", VERB_SIZE) == 0)
        return gpusim_hold(gpu, 0, (uint64_t)(amount * (1 << 30)), COMPUTE_LIST) == 0;
    return gpusim_load(gpu, amount, 0.02) == 0;
}

int main(void)
{
    /* A buffer would hide lines from poll(). */
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (char line[80] = "";;) {
        while (poll(&(struct pollfd){.events = POLLIN}, 1, STEP_MS) == 0)
            gputime_step(1);
        if (!fgets(line, sizeof line, stdin))
            break;
        fputs(obey(line) ? line : "failed\n", stdout);
    }
    puts("done");
    return STATUS;
}
