#include "job/diagnosis/failure_broadcast.h"

#include <stdlib.h>

_Static_assert(sizeof(struct failure_notice) == NODE_BYTES_PER_NOTICE, "the board has room");

struct notice_reader notice_reader;

static struct failure_notice *place_of(struct node_header *memory, int64_t index) {
    struct failure_notice *end = address_add(memory, memory->bytes);
    return end - memory->notice_capacity + index % memory->notice_capacity;
}

static void mark_dead(struct node_header *memory, struct node_rank *rank) {
    rank->death_number = ++memory->deaths;
    rank->pid = 0; /* some other process may get the number */
    /* So a send to it waits for an answer, and learns the truth. */
    for (int lane = 0; lane < LANE_COUNT; lane++) rank->refuses_eager[lane] = true;
}

void notice_append(struct node_header *memory, const struct failure_notice *notice) {
    if (notice->kind == NOTICE_DEATH) mark_dead(memory, &memory->ranks[notice->number]);
    if (notice->kind == NOTICE_REVOCATION) memory->has_revocations = true;
    *place_of(memory, memory->notices) = *notice;
    memory->notices++;
    for (int i = 0; i < memory->local_count; i++)
        memory->ranks[node_memory_locals(memory)[i]].further_lanes |= LANES_HAVE_NOTICES;
    node_memory_wake_all(memory);
}

bool notice_peek(struct failure_notice *notice) {
    if (notice_reader.read == node_memory->notices) return false;
    *notice = *place_of(node_memory, notice_reader.read);
    atomic_thread_fence(memory_order_acquire); /* the copy comes before the look at its age */
    if (node_memory->notices - notice_reader.read >= node_memory->notice_capacity)
        job_abort(EXIT_FAILURE, "other ranks made too many agreements while this one stayed "
                                "outside MPI, so it may have missed a failure");
    return true;
}

bool notice_is_outstanding(void) {
    return notice_reader.read != node_memory->notices ||
           (job.survives_deaths && notice_reader.settled_deaths < node_memory->gone);
}
