/* Links between the ranks of a host. An ordered pair that talks has a ring in node memory, with
 * chunks from the sender's pool; but see inbox.c. link.h says what these first functions do. */
#pragma once

#include "transport/cma.h"
#include "transport/link.h"

bool shm_find_room(struct link *link);
void *shm_take_chunk(struct link *link, struct cell *cell, int64_t bytes);
void shm_announce(struct link *link, const struct cell *cell);
bool shm_poll(struct port *port);
bool shm_poll_thoroughly(struct port *port);

void shm_open_ring(struct link *link);
void shm_close_input(struct link *link);
void shm_close_output(struct link *link);

/* A rank's part of SECTION_SHM. */
struct shm_rank {
    /* Bit (the sender's local_index % 64) is set when a ring that this rank does not poll has news.
     */
    struct {
        _Alignas(LINE_PAIR) _Atomic uint64_t bits;
        struct extent pool; /* which a receiver maps on the pages after each ring from here */
    } lanes[LANE_COUNT];
    uint64_t job_address; /* of its own `job`, by which to check that the pid means this rank */
    _Atomic int64_t dynamic_rings; /* the offset of the list of its rings to other jobs, or 0 */
};

static inline struct shm_rank *shm_rank_of(const struct process *process) {
    return node_section_of(process->group->memory, SECTION_SHM, process->shown);
}

/* An entry never wraps round; it runs on into the overhang. */
enum { INBOX_BYTES = 256 * KIB, INBOX_OVERHANG = CHUNK_BYTES + 2 * CACHE_LINE };

struct inbox {
    _Alignas(LINE_PAIR) _Atomic uint64_t tail; /* bytes ever claimed */
    _Alignas(LINE_PAIR) _Atomic uint64_t head; /* bytes ever delivered */
    _Alignas(LINE_PAIR) char entries[INBOX_BYTES + INBOX_OVERHANG];
};

/* section.c */
bool section_has_inboxes(void);
void section_open(struct port *port);
struct inbox *section_inbox(const struct port *port, const struct node_rank *owner);
_Atomic int64_t *section_ring_offset(const struct port *port, const struct node_rank *sender,
                                     const struct node_rank *receiver);

/* inbox.c. The second fails if the inbox is full. The third delivers one packet, and gives its
 * sender. */
enum { INBOX_EMPTY = -1, INBOX_BEING_FILLED = -2 };
bool inbox_link_is_busy(struct link *link);
bool inbox_put(struct link *link, const struct cell *cell);
int inbox_take(struct port *port);

/* dynamic_ring.c. The last gives an offset in the dynamic process's node memory, or 0 while there
 * is none. */
void dynamic_ring_list(const struct link *link, int64_t offset);
void dynamic_ring_unlist(const struct link *link);
int64_t dynamic_ring_find(struct dynamic_process *dynamic, int lane);

static inline uint64_t shm_pending_bit_of(const struct node_rank *sender) {
    return (uint64_t)1 << sender->local_index % 64;
}
