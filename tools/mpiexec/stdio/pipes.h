/* The pipes that carry a rank's output. The root agent hands their reading ends to the front
 * process over a channel, so that neither holds both ends of all of them. */
#pragma once

#include "base/basics.h"
#include "base/clock.h"

/* How long to wait for output from what the ranks left running. */
enum { PIPES_LINGER = 250 * MILLISECOND };

/* The two are equal if the streams are merged. */
struct pipes {
    int out, err;
};

/* Whether this process's stdout and stderr are one file. */
bool pipes_should_merge(void);

/* Returns the writing ends. */
struct pipes pipes_open(bool merged, struct pipes *reading);
void pipes_close(struct pipes pipes);

/* The agent's side. Pipes wait in a queue while the front process is held up. */
void pipes_use_channel(int channel);
void pipes_hand_over(int rank, struct pipes reading);
bool pipes_are_handed_over(void);

/* Has a text of mpiexec's own, which fits a pipe, shown among the ranks' output. */
enum { PIPES_NO_RANK = -1 };
void pipes_say(const char *text);

/* The front's side. Returns false if no pipes have come; errno is EAGAIN if more may. */
bool pipes_receive(int channel, int *rank, struct pipes *reading);
