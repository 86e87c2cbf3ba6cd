/* Inboxes. On a host with many ranks, a ring for each pair would take memory that grows with the
 * square of their number. So a pair starts out *quiet*: its packets go to a queue that all of the
 * receiver's quiet senders share. It gets a ring for good once it is busy or finds the inbox full.
 *
 * A quiet link fills a private ring's cell, which is copied to the inbox when it is published. The
 * receiver copies it to a private ring in turn. A pair's cells have one series of numbers, so those
 * in its ring cannot overtake those in the inbox. */
#include "transport/shm/shm.h"

#include <string.h>

/* A pair is busy if it has so many of a stretch of its sender's quiet packets. */
enum { BUSY_PACKETS = 16, STRETCH_PACKETS = 512 };

struct entry {
    _Atomic int32_t bytes; /* of the whole entry; 0 until it is published */
    int32_t sender;
    bool has_chunk;
    struct cell cell;
    char chunk[];
};

_Static_assert(sizeof(struct entry) + CHUNK_BYTES <= INBOX_OVERHANG, "any entry fits");

static struct entry *entry_at(struct inbox *inbox, uint64_t position) {
    return (struct entry *)&inbox->entries[position % INBOX_BYTES];
}

bool inbox_link_is_busy(struct link *link) {
    uint32_t now = link->port->quiet_packets;
    if (now - link->stretch_start > STRETCH_PACKETS) {
        link->stretch_start = now;
        link->sent_before_stretch = link->sent;
    }
    return link->sent - link->sent_before_stretch >= BUSY_PACKETS;
}

/* Nothing between claiming the room and publishing it waits, so it holds up the entries behind it
 * only for a moment. */
bool inbox_put(struct link *link, const struct cell *cell) {
    int64_t chunk_bytes = link->has_quiet_chunk ? cell->bytes : 0;
    struct inbox *inbox = section_inbox(link->port, link->peer);
    uint64_t bytes = (uint64_t)round_up((int64_t)sizeof(struct entry) + chunk_bytes, CACHE_LINE);
    uint64_t tail = inbox->tail;
    do {
        /* The receiver clears the room before it moves the head past it. */
        if ((int64_t)(tail + bytes - inbox->head) > INBOX_BYTES) return false;
    } while (!atomic_compare_exchange_weak(&inbox->tail, &tail, tail + bytes));
    struct entry *entry = entry_at(inbox, tail);
    entry->sender = job.rank;
    entry->has_chunk = link->has_quiet_chunk;
    memcpy(&entry->cell, cell, sizeof *cell);
    memcpy(entry->chunk, link->out->spare_chunk, (size_t)chunk_bytes);
    /* Release: whoever sees the size sees the rest. */
    atomic_store_explicit(&entry->bytes, (int32_t)bytes, memory_order_release);
    link->port->quiet_packets++;
    return true;
}

static void deliver(struct port *port, const struct entry *entry) {
    struct link *link = port->link_to(port, entry->sender);
    struct ring *ring = link->in;
    link->in = port->quiet_in;
    struct cell *cell = &link->in->cells[link->received % RING_CELLS];
    memcpy(cell, &entry->cell, sizeof *cell);
    if (entry->has_chunk) cell->chunk = entry->chunk - (char *)cell;
    port->deliver(link);
    atomic_store_explicit(&cell->number, link->received + 1,
                          memory_order_relaxed); /* not its own */
    link->in = ring;
}

/* Any line may be the start of a later entry. */
static void clear(struct entry *entry, int32_t bytes) {
    for (int32_t at = 0; at < bytes; at += CACHE_LINE)
        atomic_store_explicit(&((struct entry *)((char *)entry + at))->bytes, 0,
                              memory_order_relaxed);
}

int inbox_take(struct port *port) {
    struct inbox *inbox = section_inbox(port, port->self);
    uint64_t head = atomic_load_explicit(&inbox->head, memory_order_relaxed);
    struct entry *entry = entry_at(inbox, head);
    int32_t bytes = atomic_load_explicit(&entry->bytes, memory_order_acquire);
    if (!bytes) return head == inbox->tail ? INBOX_EMPTY : INBOX_BEING_FILLED;
    int sender = entry->sender;
    deliver(port, entry);
    clear(entry, bytes);
    atomic_store_explicit(&inbox->head, head + (uint64_t)bytes, memory_order_release);
    return sender;
}
