/* The pipes that carry a rank's output. The root agent hands their reading ends to the front
 * process over a channel, so that neither holds both ends of all of them. The output of other
 * hosts' ranks crosses the channel itself, in pieces, and so takes no descriptors here. */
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

enum { PIECE_LIMIT = 32 * KIB };

/* What crosses the channel: a rank's pipes, a piece of one of its streams, or the answer to that.
 * A stream's next piece must wait for the answer. An empty one ends the stream, and gets none. */
struct parcel {
    enum { PARCEL_PIPES, PARCEL_PIECE, PARCEL_TAKEN, PARCEL_REFUSED } kind;
    int rank, stream;
    struct pipes pipes;
    size_t length; /* of a piece, whose bytes follow */
};

/* The agent's side. Parcels wait in a queue while the front process is held up. */
void pipes_use_channel(int channel);
void pipes_hand_over(int rank, struct pipes reading);
void pipes_send_piece(struct parcel piece, const char *bytes,
                      void (*take_answer)(const struct parcel *));
bool pipes_are_handed_over(void);

/* Has a text of mpiexec's own, which fits a pipe, shown among the ranks' output. */
enum { PIPES_NO_RANK = -1 };
void pipes_say(const char *text);

/* The front's side. A parcel lasts until the next call. NULL if none has come; errno is EAGAIN if
 * more may. */
const struct parcel *pipes_receive(int channel);

/* Returns false if the channel is full. */
bool pipes_answer(int channel, struct parcel answer);
