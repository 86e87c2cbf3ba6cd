/* What a rank and mpiexec say to each other.
 *
 * A rank calls the abstract socket that TUTTI_JOB names, or from another network namespace passes a
 * socket of its own over PMI_FD, and sends a hello. The welcome brings two
 * descriptors: the node memory, and a line on which only the rank ever speaks. So any event on the
 * rank's end of that line means that the launcher has died. */
#pragma once

#include "job/diagnosis/finding.h"
#include "job/diagnosis/probe_answer.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Both sides must agree on this text, which stays first in the hello and in the welcome. */
struct bootstrap_version {
    char text[48];
};

struct bootstrap_hello {
    struct bootstrap_version version;
    int32_t rank;
};

enum bootstrap_answer {
    ANSWER_JOINED,
    ANSWER_TAKEN,   /* another process is this rank, so the caller is just something that it ran */
    ANSWER_REFUSED, /* the job has no such rank (any more) */
};

enum { WELCOME_MEMORY, WELCOME_LINE }; /* the descriptors that come with ANSWER_JOINED */

struct bootstrap_welcome {
    struct bootstrap_version version;
    uint64_t key;
    int32_t answer;
    int32_t size, app_number, slot_count;
    int32_t first_cpu; /* where to start running, or -1 */
    bool crowded;
};

enum bootstrap_kind {
    BOOTSTRAP_FINALIZED,
    BOOTSTRAP_RESUMED, /* it has opened a session since */
    BOOTSTRAP_ABORTED,
    BOOTSTRAP_ABANDONED, /* the answer describes the wait */
    BOOTSTRAP_BEREAVED,  /* likewise; it tells a watcher of a rank that has died */
    BOOTSTRAP_AT_FENCE,
    BOOTSTRAP_ADDRESS, /* its own is in node memory */
    BOOTSTRAP_WANTS_ADDRESS,
    BOOTSTRAP_ANSWER,
    BOOTSTRAP_FAILURE_NOTICE, /* which takes the place of the message */
    BOOTSTRAP_SCRATCH_FILE,   /* the message is its path */
    BOOTSTRAP_SPAWNED_FAILED,
    BOOTSTRAP_FINDING,
    BOOTSTRAP_LEFTOVERS /* the message says what they are */
};

/* With a rank, its leftovers, and any word of the other ranks'. */
#define BOOTSTRAP_LEFTOVERS_LINE                                                                   \
    "tutti: rank %d finalized with %s%s; TUTTI_LEFTOVERS=ignore hides this line\n"

struct bootstrap_report {
    int32_t kind;
    /* An abort's or a spawned job's exit code; or the rank that was waited for in vain, or
     * whose address is wanted. */
    int32_t number;
    union {
        char message[sizeof(struct finding) + 1]; /* so that ending it spares the others */
        struct probe_answer answer;
        struct finding finding;
    };
};

_Static_assert(sizeof(struct finding) >= sizeof(struct probe_answer), "a message is the longest");

struct bootstrap_version bootstrap_version(void);

/* Fills in the abstract address with this name, and returns its length. */
socklen_t bootstrap_address(const char *name, struct sockaddr_un *address);

/* A socket that listens at that address, and does not block; or -1, with errno set. */
int bootstrap_listen(const char *name);

/* The process at the other end, or -1 if it is another user's. */
pid_t bootstrap_peer(int connection);

/* A message comes with two descriptors, or with none (NULL). On failure, errno is set. */
bool bootstrap_send(int connection, const void *bytes, size_t length, const int *descriptors);
bool bootstrap_receive(int connection, void *bytes, size_t capacity, int descriptors[2]);

/* Has the kernel send SIGKILL to `victim` (a group, if negative) when the socket's peer closes. */
void bootstrap_kill_on_hangup(int line, pid_t victim);

/* The agent ends each fence, and wakes its ranks whether they wait here or on their doorbells. */
void bootstrap_end_fence(struct node_header *memory);
void bootstrap_await_fences(struct node_header *memory, int count);

/* An exit status keeps only the low byte, which must not turn a failure into success. */
static inline int bootstrap_exit_status(int code) {
    return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}
