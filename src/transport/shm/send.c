/* The sender's side: room in a ring, and chunks from the pool. */
#include "job/diagnosis/failure_broadcast.h"
#include "transport/shm/shm.h"

#include <string.h>
#include <unistd.h>

_Static_assert(sizeof(struct shm_rank) == (LANE_COUNT + 1) * LINE_PAIR, "it fills its section");
_Static_assert(sizeof(struct cell) == CACHE_LINE, "a cell is one cache line");

/* Long payloads and bursts go round the whole pool. Until it sends one, a rank keeps to few chunks,
 * which spares it the pages, and for good if it shares cores, and so caches, with its receivers. It
 * then looks for free chunks each time that a receiver holds another so many. */
enum { FEW_CHUNKS = 16 };

static void queue_push(struct chunk_queue *queue, struct chunk *chunk) {
    *(queue->count++ ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
}

static void queue_push_first(struct chunk_queue *queue, struct chunk *chunk) {
    if (!queue->count++) queue->last = chunk;
    chunk->next = queue->first;
    queue->first = chunk;
}

static struct chunk *queue_pop(struct chunk_queue *queue) {
    struct chunk *chunk = queue->first;
    queue->first = chunk->next;
    queue->count--;
    return chunk;
}

/* Receivers map their senders' pools, so tight limits make all pools smaller. With no pool at all,
 * each ring still has its spare chunk. */
static void reserve_pool(struct port *port) {
    int64_t share = node_memory_allowance() / 4 / job.local_count;
    int64_t bytes = min64(POOL_BYTES, share & -(int64_t)NETWORK_CHUNK_BYTES);
    port->pool.offset = -1;
    if (bytes && !region_reserve_for_huge_pages(bytes, &port->pool.offset))
        port->pool.bytes = bytes;
    shm_rank_of(process_record(job.rank))->lanes[port->lane].pool = port->pool;
}

static void map_pool(struct port *port) {
    struct mapping pool;
    job_require(region_map_own(node_memory_file, port->pool, (struct extent){0}, &pool));
    for (int64_t i = 0; i < port->pool.bytes / CHUNK_STRIDE; i++) {
        port->chunks[i].start = pool.start + i * CHUNK_STRIDE;
        port->chunks[i].place = round_up(sizeof(struct ring), getpagesize()) + i * CHUNK_STRIDE;
        queue_push(&port->free_chunks, &port->chunks[i]);
    }
}

static void open_ring(struct link *link, uint32_t consumed) {
    struct port *port = link->port;
    struct extent ring = {.bytes = sizeof(struct ring)};
    job_require(region_reserve(ring.bytes, &ring.offset));
    job_require(region_map_own(node_memory_file, ring, (struct extent){0}, &link->out_mapping));
    if (!port->pool.offset) reserve_pool(port);
    link->is_quiet = false;
    link->out = (struct ring *)link->out_mapping.start;

    link->out->consumed = consumed;
    link->room_until = consumed + RING_CELLS;
    link->spare.start = link->out->spare_chunk;
    link->spare.place = offsetof(struct ring, spare_chunk);
    port_mark_lane_used(link->peer, link->lane);
    if (link->rank >= job.size) return dynamic_ring_list(link, ring.offset);
    if (!port->section) section_open(port);
    *section_ring_offset(port, port->self, link->peer) = ring.offset;
}

void shm_open_ring(struct link *link) { open_ring(link, link->sent); }

static void start_quietly(struct link *link) {
    if (!link->port->section) section_open(link->port);
    link->is_quiet = true;
    link->out = link->port->quiet_out;
    port_mark_lane_used(link->peer, link->lane);
}

/* Takes back the cells and chunks that the receiver has finished with.  */
static void reclaim(struct link *link) {
    /* Acquire: pairs with link_consume. */
    uint32_t consumed = atomic_load_explicit(&link->out->consumed, memory_order_acquire);
    if (process_is_dead(link->rank)) consumed = link->sent;
    assert(link->sent - consumed <= RING_CELLS);
    link->room_until = consumed + RING_CELLS;
    while (link->held.count && (int32_t)(consumed - link->held.first->cell_number) >= 0) {
        struct chunk *chunk = queue_pop(&link->held);
        chunk->holder = NULL;
        if (chunk != &link->spare)
            (link->port->uses_whole_pool ? queue_push : queue_push_first)(&link->port->free_chunks,
                                                                          chunk);
    }
}

void shm_close_output(struct link *link) {
    if (!link->out) return;
    link->out->consumed = link->sent;
    reclaim(link);
    dynamic_ring_unlist(link);
    region_unmap(&link->out_mapping);
    region_release(link->out_mapping.offset, link->out_mapping.bytes);
}

bool shm_find_room(struct link *link) {
    if (!link->out && link->rank < job.size && section_has_inboxes()) start_quietly(link);
    if (!link->out || (link->is_quiet && inbox_link_is_busy(link))) shm_open_ring(link);
    if (link->is_quiet)
        link->room_until = link->sent + 1;
    else
        reclaim(link);
    return link->sent != link->room_until;
}

/* The first long message pays for the pool's pages, so that later ones take a steady time. Where
 * ranks are many, that would waste memory, so each waits until it has used its pool up. */
static bool should_touch_pool(const struct port *port, int64_t bytes) {
    return bytes > COPY_PREPARE_LIMIT && !port->is_pool_touched &&
           (job.local_count <= NODE_FEW_RANKS || !port->free_chunks.count);
}

static NOINLINE struct chunk *find_chunk(struct link *link, int64_t bytes) {
    struct port *port = link->port;
    if (!port->chunks[0].start && port->pool.bytes) map_pool(port);
    if (should_touch_pool(port, bytes)) {
        region_touch(port->chunks[0].start, port->pool.bytes);
        port->is_pool_touched = true;
    }
    reclaim(link);
    if (link->held.count >= LINK_CHUNKS) return NULL;
    if (!port->free_chunks.count)
        for (int i = 0; i < POOL_CHUNKS; i++) {
            struct link *holder = port->chunks[i].holder;
            if (holder && holder->held.first == &port->chunks[i]) reclaim(holder);
        }
    if (port->free_chunks.count) return queue_pop(&port->free_chunks);
    return link->spare.holder ? NULL : &link->spare;
}

static char *lend(struct link *link, struct chunk *chunk, struct cell *cell, uint32_t number) {
    chunk->holder = link;
    chunk->cell_number = number;
    queue_push(&link->held, chunk);
    cell->chunk = chunk->place - ((char *)cell - (char *)link->out);
    return chunk->start;
}

void *shm_take_chunk(struct link *link, struct cell *cell, int64_t bytes) {
    if (unlikely(link->is_quiet)) {
        link->has_quiet_chunk = true;
        return link->out->spare_chunk;
    }
    struct chunk_queue *free_chunks = &link->port->free_chunks;
    if (bytes > COPY_PREPARE_LIMIT || link->held.count > 2 * FEW_CHUNKS)
        link->port->uses_whole_pool = !job.crowded;
    bool should_look =
        link->held.count >= LINK_CHUNKS ||
        (!link->port->uses_whole_pool && link->held.count % FEW_CHUNKS == FEW_CHUNKS - 1);
    bool is_easy = !should_look && free_chunks->count && !should_touch_pool(link->port, bytes);
    struct chunk *chunk = likely(is_easy) ? queue_pop(free_chunks) : find_chunk(link, bytes);
    return chunk ? lend(link, chunk, cell, link->sent + 1) : NULL;
}

/* The packet in hand becomes the first of a new ring. */
static void move_to_ring(struct link *link, const struct cell *cell) {
    const char *chunk = link->out->spare_chunk;
    open_ring(link, link->sent - 1);
    struct cell *first = &link->out->cells[(link->sent - 1) % RING_CELLS];
    first->kind = cell->kind;
    first->bytes = cell->bytes;
    memcpy(first->header, cell->header, sizeof cell->header);
    memcpy(first->payload, cell->payload, sizeof cell->payload);
    if (link->has_quiet_chunk)
        memcpy(lend(link, &link->spare, first, link->sent), chunk, cell->bytes);
    /* Release: as in link_publish. */
    atomic_store_explicit(&first->number, link->sent, memory_order_release);
}

void shm_announce(struct link *link, const struct cell *cell) {
    if (link->is_quiet && !inbox_put(link, cell)) move_to_ring(link, cell);
    link->has_quiet_chunk = false;
    /* Release: a receiver that takes the bit sees the ring and the cell. */
    atomic_fetch_or_explicit(&shm_rank_of(link->process)->lanes[link->lane].bits,
                             shm_pending_bit_of(link->port->self), memory_order_release);
}
