/* The streams between an agent and its parent or child. Neither sending nor receiving waits. */
#pragma once

#include "mpiexec/agents/message.h"

struct link {
    int in, out; /* -1 once closed */
    struct bytes received, unsent;
    size_t written; /* of the latter */
    int silent_seconds;
    bool is_awaited; /* it is yet to be opened, and messages gather until then */
};

/* `hear` is called when there is something to receive. */
void link_open(struct link *link, int in, int out, void (*hear)(void *), void *subject);
void link_close(struct link *link);

/* Messages gather until the next flush. */
void link_send(struct link *link, const struct message *message);
void link_flush(struct link *link);

/* Adds to `received`, and returns what read(2) does: 0 at the end, and -1 if nothing is there. */
int64_t link_receive(struct link *link);

/* Passes on each whole message. Returns false if one is garbled, or `take` refuses it. */
bool link_deliver(struct link *link, bool (*take)(void *, const struct message *), void *subject);
