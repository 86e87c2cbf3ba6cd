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

/* A question is a number other than 0. This bit of it asks for the description and the caller too.
 */
enum { QUESTION_WANTS_DETAILS = 1 };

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

struct probe_answer {
    uint32_t question, doorbell;
    /* How many threads could call MPI, if only another rank can end this one's wait; otherwise 0.
     */
    int32_t thread_count;
    struct packet_counts packets;
    int64_t waited; /* nanoseconds */
    struct wait_description description;
    struct call_site site;
};
