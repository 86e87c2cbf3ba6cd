/* What agents say to each other, and its form on a stream. Agents are numbered from 0, the root,
 * which is the one on mpiexec's own host. */
#pragma once

#include "base/basics.h"

enum message_kind {
    /* Between neighbours. */
    MESSAGE_HEARTBEAT,
    MESSAGE_SETUP, /* a parent's first; number: the child's; payload: `remote`, the host */
    MESSAGE_DONE,  /* a child's last */

    /* From the root. */
    MESSAGE_CALL,           /* number: an agent to start; payload: its host */
    MESSAGE_JOB,            /* payload: the plan */
    MESSAGE_SIGNAL,         /* number: the signal */
    MESSAGE_GONE,           /* rank; number: the round */
    MESSAGE_EXITED,         /* the same, for a rank that has ended at rest */
    MESSAGE_FENCE_OVER,     /* number: the round */
    MESSAGE_ADDRESS_FOUND,  /* rank; number: the round; payload: the rank's address */
    MESSAGE_PROBE,          /* number: the question */
    MESSAGE_FAILURE_NOTICE, /* number: the round; payload: the notice */
    MESSAGE_PMI_OVER,       /* a barrier; payload: the keys and values put before it */
    MESSAGE_RELEASE,        /* a debugger has attached to the ranks */
    MESSAGE_FINISH,         /* all ranks have ended; to a watcher, number: an exit code */
    MESSAGE_STATUS,         /* number: a style; payload: the text that a watcher has asked for */
    MESSAGE_KILL,           /* all ranks are to be ended */

    /* To the root. */
    MESSAGE_VERDICT,     /* payload: the gravity, the exit code, the host and the text */
    MESSAGE_ARRIVED,     /* payload: ranks at a fence */
    MESSAGE_LEFT,        /* rank; number: its enum departure */
    MESSAGE_RETIRED,     /* rank; number: its exit code */
    MESSAGE_SNAPSHOTS,   /* number: the question; payload: a tally, and any snapshots */
    MESSAGE_PROFILE,     /* rank; payload: a process's summary, JSON and any timeline */
    MESSAGE_ABANDONED,   /* rank; number: the rank that it waits for in vain; payload: where */
    MESSAGE_STARTED,     /* rank; number: its process */
    MESSAGE_LEFTOVERS,   /* rank; payload: a text that says what they are */
    MESSAGE_FINDING,     /* payload: title, whether it only warns, and two calls */
    MESSAGE_PMI_ARRIVED, /* rank, at a barrier; payload: its host's new keys and values */

    MESSAGE_STATUS_WANTED, /* in place of a rank, the watcher; number: a style */
    MESSAGE_COLLECTED,     /* a watcher's answer to MESSAGE_KILL */

    MESSAGE_POST,           /* rank; payload: a failure notice that it posts */
    MESSAGE_ADDRESS,        /* rank; payload: its address */
    MESSAGE_ADDRESS_WANTED, /* rank; number: the rank whose address it needs */

    /* Between the root and a rank's agent. The number is 0, 1 or 2, for stdin, stdout or stderr. */
    MESSAGE_DATA, /* no payload means the end */
    MESSAGE_DATA_TAKEN,
    MESSAGE_DATA_REFUSED,

    MESSAGE_KIND_COUNT
};

enum { EVERY_AGENT = -1, MOST_RANKS = 1 << 20, MOST_PAYLOAD = 256 * MIB };

struct message {
    uint32_t kind;
    int32_t to; /* on the way down: an agent, or EVERY_AGENT */
    int32_t job, rank, number;
    uint32_t length;
    const char *payload;
};

/* A growing array. */
struct bytes {
    char *data;
    size_t length, capacity;
};

void bytes_add(struct bytes *bytes, const void *data, size_t length);
void bytes_add_number(struct bytes *bytes, int32_t number);
void bytes_add_text(struct bytes *bytes, const char *text);
void bytes_add_message(struct bytes *bytes, const struct message *message);
void bytes_drop_first(struct bytes *bytes, size_t length);
void bytes_free(struct bytes *bytes);

static inline struct message message_with(struct message message, struct bytes payload) {
    message.payload = payload.data;
    message.length = (uint32_t)payload.length;
    return message;
}

enum { MESSAGE_INCOMPLETE = 0, MESSAGE_GARBLED = -1 };

/* Returns the size of the first message, whose payload stays in `data`, or one of the above. */
int64_t message_parse(const char *data, size_t length, struct message *message);

/* Takes a payload apart. What is missing or out of range sets `has_failed`, and reads as NULL,
 * `least` or "". */
struct reader {
    const char *next;
    size_t left;
    bool has_failed;
};

static inline struct reader reader_of(const struct message *message) {
    return (struct reader){message->payload, message->length, false};
}

const void *reader_bytes(struct reader *reader, size_t length);
int32_t reader_number(struct reader *reader, int32_t least, int32_t most);
const char *reader_text(struct reader *reader);
