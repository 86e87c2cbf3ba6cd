/* What a rank has measured for `mpiexec --profile` and `--trace`. It lies in a region of node
 * memory, where the agent reads it once the rank has ended, however that came about. So it holds no
 * addresses, and makes sense at any moment. Times are in nanoseconds. Rows, sites and places refer
 * to each other by numbers that count from 1. */
#pragma once

#include "base/basics.h"
#include "job/diagnosis/call_site.h"

#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>

enum flow { FLOW_MESSAGES, FLOW_ONE_SIDED, FLOW_COLLECTIVES, FLOW_COUNT };

/* Time in calls that a better program might not lose. Only the main thread's counts, which is the
 * one that started MPI: others may be there just to wait. */
enum loss {
    LOSS_LATE_SENDER,    /* waiting for a message that has not been sent */
    LOSS_LATE_ARRIVAL,   /* waiting for others to reach a barrier or a short allreduce */
    LOSS_SMALL_MESSAGES, /* in calls that move less than PROFILE_SMALL_BYTES */
    LOSS_COUNT
};

enum {
    PROFILE_NAME = 48,
    PROFILE_SIZE_CLASSES = 64, /* class n holds the sizes that have n bits */
    PROFILE_SMALL_BYTES = KIB,
    PROFILE_NAMED_ROWS = 2048,
    PROFILE_ROWS = PROFILE_NAMED_ROWS + 1024, /* and one for each procedure */
    PROFILE_PLACES = 4096,
    PROFILE_PLACED_SITES = 8192,
    PROFILE_SITES = PROFILE_PLACED_SITES + PROFILE_ROWS, /* and one for each row */
    PROFILE_ALGORITHMS = 1024,
    PROFILE_THREADS = 256,
};

typedef _Atomic int64_t profile_count;

/* The calls of one procedure on the communicators or windows that have one name and size. */
struct profile_row {
    profile_count count, time, longest, bytes;
    int32_t size; /* 0 for calls on no communicator, and for those that found no room */
    int32_t next; /* the procedure's next row */
    char procedure[PROFILE_NAME], name[MPI_MAX_OBJECT_NAME];
};

/* Those of a row's calls that come from one place. A wait or a test has a site for each origin of
 * its requests, which is the site of the call that made them. */
struct profile_site {
    profile_count count, time, longest, bytes, waiting, losses[LOSS_COUNT];
    int32_t row, place, origin; /* the last two may be 0 */
};

struct profile_algorithm {
    profile_count count, least_bytes, most_bytes;
    char collective[PROFILE_NAME], name[PROFILE_NAME];
    int32_t is_hierarchical;
};

/* The call that a thread is in. */
struct profile_thread {
    _Alignas(LINE_PAIR) _Atomic int32_t site; /* 0 between calls */
    profile_count since;
};

struct profile_peer {
    struct {
        profile_count count, bytes;
    } flows[FLOW_COUNT];
    profile_count awaited_time, lateness; /* the second is its part of LOSS_LATE_SENDER */
};

/* How the main thread has used its core. */
struct profile_usage {
    profile_count running, queued;    /* on a core, and ready but waiting for one */
    profile_count computing, blocked; /* outside MPI: on a core, and asleep or in I/O */
    cpu_set_t cpus;                   /* on which it may run */
};

enum trace_kind { TRACE_NOTHING, TRACE_CALL, TRACE_SEND, TRACE_RECEIVE };

/* Sends come in the order in which they started, and receives in that in which they were posted.
 * MPI matches those of one envelope in just that order, so messages need carry nothing more. */
struct trace_event {
    int64_t time;
    int64_t length;   /* of a call in time, and of a message in bytes */
    uint64_t context; /* of a message */
    int32_t peer, tag;
    int32_t site, thread, kind;
};

struct profile_record {
    profile_count began, ended; /* the second is 0 while MPI runs */
    int64_t epoch;              /* what turns these times into those of CLOCK_REALTIME */
    _Atomic int32_t row_count, site_count, place_count, algorithm_count, thread_count;
    profile_count event_count; /* passes their capacity once some are lost */
    char program[256];
    struct profile_usage usage;
    profile_count sizes[FLOW_COUNT][PROFILE_SIZE_CLASSES], collective_sizes[PROFILE_SIZE_CLASSES];
    struct profile_thread threads[PROFILE_THREADS];
    struct profile_row rows[PROFILE_ROWS];
    struct profile_site sites[PROFILE_SITES];
    struct call_site places[PROFILE_PLACES];
    struct profile_algorithm algorithms[PROFILE_ALGORITHMS];
    struct profile_peer peers[]; /* by rank; one more stands for any other or unknown process */
};

/* Without the events of a trace, which follow. */
static inline int64_t profile_record_bytes(int rank_count) {
    return (int64_t)(sizeof(struct profile_record) +
                     ((size_t)rank_count + 1) * sizeof(struct profile_peer));
}
