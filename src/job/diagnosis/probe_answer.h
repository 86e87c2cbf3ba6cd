/* What a rank tells mpiexec of itself: the lengths of its queues, and what it waits for when it is
 * asked. tools/mpiexec/diagnosis/deadlock_detector.c says how the answers show a deadlock. */
#pragma once

#include "job/diagnosis/call_site.h"
#include "job/job.h"
#include "job/memory/node_memory.h"

/* SECTION_QUEUES has these for each lane. */
struct queue_lengths {
    _Alignas(LINE_PAIR) int64_t posted;
    int64_t unexpected;
};

/* A question is a serial number, above bits that ask for the description and the caller, and for
 * the idleness. A rank that has slept for a while gives the first two unasked, as the answer to no
 * question, since it could not answer if it were stopped. */
enum {
    NO_QUESTION = 0,
    QUESTION_WANTS_DETAILS = 1,
    QUESTION_WANTS_IDLENESS = 2,
    QUESTION_STEP = 4
};

/* A wait, in words. */
struct wait_description {
    process_t awaited; /* the one process that can end it, or PROCESS_UNKNOWN */
    char text[224];
    char notes[320]; /* lines that may explain why it does not end */
};

/* Of the network, to and from the ranks that have not ended. */
struct packet_counts {
    uint64_t count;   /* sent and received */
    uint64_t balance; /* sent, less received */
};

/* Of another launcher's fences, whose ends travel by a road that no count of packets covers. */
struct fence_counts {
    uint32_t begun, ended;
};

/* Of the time since a thread was last asked for this, in nanoseconds. */
struct idleness {
    bool is_idle; /* it has only polled or waited, and its process has moved no message */
    int64_t interval, thread_time, process_time; /* the last two are CPU time */
};

/* What takes less of the time than one part in so many is no work. */
enum { IDLENESS_TOLERANCE = 50 };

struct probe_answer {
    uint32_t question, doorbell;
    /* How many threads could call MPI, if only another rank can end this one's wait; otherwise 0.
     */
    int32_t thread_count;
    uint64_t parked_switches; /* of the threads that are left out of that: see parked_threads.h */
    struct packet_counts packets;
    struct fence_counts fences;
    struct idleness idleness;
    int64_t waited; /* nanoseconds */
    struct wait_description description;
    struct call_site site;
};
