#include "p2p/buffered.h"

#include "base/error.h"
#include "core/progress.h"

#include <inttypes.h>
#include <stdlib.h>

struct send_buffer {
    struct object object; /* each entry holds a reference */
    void *address;
    int64_t size, used;
    struct list entries; /* oldest first */
};

/* A message that is on its way, or a flush that waits for the entries before it. */
struct entry {
    struct list link;
    struct send_buffer *buffer;
    struct request *request;
    bool is_flush;
    int64_t bytes;
    char data[];
};

static struct object *process_buffer;

static struct object **place_of(struct comm *comm) {
    return comm ? &comm->send_buffer : &process_buffer;
}

static void destroy_buffer(struct object *buffer) { free(buffer); }

int buffered_attach(struct comm *comm, void *address, int64_t size) {
    if (*place_of(comm)) return error_new(MPI_ERR_BUFFER, "a buffer is already attached");
    if (address != MPI_BUFFER_AUTOMATIC && size < 0)
        return error_new(MPI_ERR_ARG, "size is %" PRId64 ", but must not be negative", size);
    if (!address && size > 0)
        return error_new(MPI_ERR_BUFFER, "buffer is NULL, but size is %" PRId64, size);
    struct send_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) return error_no_memory("an attached buffer");
    object_init(&buffer->object, destroy_buffer);
    buffer->address = address;
    buffer->size = address == MPI_BUFFER_AUTOMATIC ? 0 : size;
    list_init(&buffer->entries);
    *place_of(comm) = &buffer->object;
    return MPI_SUCCESS;
}

static struct entry *oldest_entry(const struct send_buffer *buffer) {
    if (list_is_empty(&buffer->entries)) return NULL;
    return CONTAINER_OF(buffer->entries.next, struct entry, link);
}

static void add_entry(struct send_buffer *buffer, struct entry *entry) {
    entry->buffer = object_retain(buffer);
    buffer->used += entry->bytes;
    list_append(&buffer->entries, &entry->link);
}

static void remove_entry(struct entry *entry) {
    entry->buffer->used -= entry->bytes;
    list_remove(&entry->link);
    object_release(entry->buffer);
    free(entry);
}

static void finish_message(struct request *send) {
    struct entry *entry = send->owner;
    struct send_buffer *buffer = object_retain(entry->buffer);
    remove_entry(entry);
    request_free(send);
    while ((entry = oldest_entry(buffer)) && entry->is_flush) {
        struct request *flush = entry->request;
        remove_entry(entry);
        request_complete(flush);
    }
    object_release(buffer);
}

static int find_room(const struct send_buffer *buffer, int64_t bytes) {
    if (!buffer)
        return error_new(MPI_ERR_BUFFER,
                         "no buffer is attached for a message of %" PRId64
                         " bytes; call MPI_Buffer_attach first",
                         bytes);
    if (buffer->address == MPI_BUFFER_AUTOMATIC) return MPI_SUCCESS;
    while (bytes > buffer->size - buffer->used)
        if (!progress())
            return error_new(MPI_ERR_BUFFER,
                             "the message has %" PRId64
                             " bytes, but the attached buffer of %" PRId64
                             " bytes has only %" PRId64 " free",
                             bytes, buffer->size, buffer->size - buffer->used);
    return MPI_SUCCESS;
}

int buffered_send(const struct buffer *data, process_t to, struct envelope envelope,
                  struct comm *comm) {
    struct send_buffer *buffer = (void *)(comm->send_buffer ? comm->send_buffer : process_buffer);
    int64_t bytes = buffer_bytes(data);
    int error = find_room(buffer, bytes);
    if (error) return error;
    struct entry *entry = malloc(sizeof *entry + (size_t)bytes);
    if (!entry) return error_no_memory("a buffered message");
    *entry = (struct entry){.bytes = bytes};
    buffer_pack(data, 0, entry->data, bytes);
    struct buffer copy = buffer_of_bytes(entry->data, bytes);
    struct request *send;
    error = p2p_post_send(&copy, to, envelope, comm, &send);
    if (error || request_is_complete(send)) {
        free(entry);
        return error ? error : request_free(send);
    }
    entry->request = send;
    send->owner = entry;
    send->on_complete = finish_message;
    add_entry(buffer, entry);
    return MPI_SUCCESS;
}

static int find_attached(struct comm *comm, struct send_buffer **buffer) {
    *buffer = (struct send_buffer *)*place_of(comm);
    return *buffer ? MPI_SUCCESS : error_new(MPI_ERR_BUFFER, "no buffer is attached");
}

int buffered_flush(struct comm *comm) {
    struct send_buffer *buffer;
    int error = find_attached(comm, &buffer);
    if (error) return error;
    struct waiter waiter = {0};
    for (const struct entry *oldest; (oldest = oldest_entry(buffer));)
        progress_or_pause(&waiter, oldest->request->peer);
    waiter_reset(&waiter);
    return MPI_SUCCESS;
}

int buffered_iflush(struct comm *comm, struct request **request) {
    static const struct request_type flush_type = {.may_abandon = true};
    struct send_buffer *buffer;
    int error = find_attached(comm, &buffer);
    if (error) return error;
    struct entry *entry = malloc(sizeof *entry);
    if (!entry) return error_no_memory("a buffer flush");
    error = request_create(&flush_type, comm ? comm : &comm_self, request);
    if (!error && oldest_entry(buffer)) {
        *entry = (struct entry){.request = *request, .is_flush = true};
        add_entry(buffer, entry);
        return MPI_SUCCESS;
    }
    free(entry);
    if (!error) request_complete(*request);
    return error;
}

int buffered_detach(struct comm *comm, void **address, int64_t *size) {
    int error = buffered_flush(comm);
    if (error) return error;
    struct send_buffer *buffer = (struct send_buffer *)*place_of(comm);
    *address = buffer->address;
    *size = buffer->size;
    *place_of(comm) = NULL;
    object_release(buffer);
    return MPI_SUCCESS;
}
