#include "comm/stream/stream.h"

#include "base/error.h"
#include "comm/construct/members.h"
#include "core/lane.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* comm->stream. Duplicates of the communicator share it, but not the lane. */
struct tie {
    struct object object;
    struct stream *stream;
    struct lane *lane; /* NULL if none was free */
};

int info_set_hex(struct info *info, const char *key, const void *value, int bytes) {
    char digits[MPI_MAX_INFO_VAL] = "";
    if (bytes > (int)(sizeof digits - 1) / 2)
        return error_new(MPI_ERR_INFO_VALUE, "value_size is %d, but may be at most %d", bytes,
                         (int)(sizeof digits - 1) / 2);
    for (int i = 0; i < bytes; i++) sprintf(digits + 2 * i, "%02x", ((const uint8_t *)value)[i]);
    return info_check_key(key) ?: info_set(info, key, digits);
}

static bool read_hex(const char *digits, void *value, size_t bytes) {
    if (!digits || strlen(digits) != 2 * bytes || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    for (size_t i = 0; i < bytes; i++, digits += 2)
        ((uint8_t *)value)[i] = (uint8_t)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
    return true;
}

static int open_queue(const struct info *hints, struct stream_queue **queue) {
    const char *type = info_get(hints, "type");
    if (!type) return MPI_SUCCESS;
    if (strcmp(type, "cudaStream_t") != 0)
        return error_new(MPI_ERR_INFO_VALUE, "type is \"%.64s\", but must be \"cudaStream_t\"",
                         type);
    CUstream stream;
    if (!read_hex(info_get(hints, "value"), &stream, sizeof stream))
        return error_new(MPI_ERR_INFO_VALUE,
                         "value must be a cudaStream_t, set with MPIX_Info_set_hex");
    return queue_open(stream, queue);
}

static void destroy_stream(struct object *object) {
    struct stream *stream = (struct stream *)object;
    if (stream->queue) queue_close(stream->queue);
    free(stream);
}

int stream_create(const struct info *hints, struct stream **stream) {
    struct stream *made = calloc(1, sizeof *made);
    if (!made) return error_no_memory("a stream");
    object_init(&made->object, destroy_stream);
    int error = open_queue(hints, &made->queue);
    if (error)
        free(made);
    else
        *stream = made;
    return error;
}

static void destroy_tie(struct object *object) {
    struct tie *tie = (struct tie *)object;
    if (tie->lane) tie->lane->stream_count--;
    object_release(tie->stream);
    free(tie);
}

/* What each member tells the others. The lanes are sets of bits. */
struct record {
    uint64_t context;
    uint32_t owned_lanes, used_lanes;
};

static struct record own_record(void) {
    struct record record = {comm_pick_context(), 1, lanes->port.self->further_lanes};
    for (int i = 0; i < LANE_COUNT; i++)
        if (lanes[i].stream_count) record.owned_lanes |= 1U << i;
    return record;
}

/* Prefers a lane that has never been used. The first lane stands for none. */
static int choose_lane(const struct record *records, int count) {
    uint32_t available = (1U << LANE_COUNT) - 1, used = 0;
    for (int i = 0; i < count; i++) {
        available &= ~records[i].owned_lanes;
        used |= records[i].used_lanes;
    }
    return available ? 31 - __builtin_clz(available & ~used ?: available) : 0;
}

static int tie_up(struct comm *comm, struct stream *stream, int lane) {
    struct tie *tie = malloc(sizeof *tie);
    if (!tie) return error_no_memory("a stream communicator");
    *tie = (struct tie){.stream = object_retain(stream), .lane = lane ? &lanes[lane] : NULL};
    object_init(&tie->object, destroy_tie);
    comm->stream = &tie->object;
    if (!lane) return MPI_SUCCESS;
    tie->lane->stream_count++;
    /* The program's thread and a queue's take turns, so neither should be favoured. */
    if (stream && !stream->queue) bias_allow(&tie->lane->bias);
    return MPI_SUCCESS;
}

int stream_create_comm(struct comm *parent, struct stream *stream, struct comm **comm) {
    struct record own = own_record(), *records;
    int error = members_gather(parent, &own, sizeof own, (void **)&records);
    if (error) return error;
    int lane = choose_lane(records, members_count(parent));
    uint64_t context = lane ? lane_move_context(records->context, lane) : records->context;
    free(records);
    struct comm *made = NULL;
    error = comm_allocate(parent, parent->group, parent->peers, &made);
    if (!error) comm_set_context(made, context);
    if (!error) error = tie_up(made, stream, lane);
    return comm_finish(made, error, comm);
}

struct stream *stream_of(const struct comm *comm) {
    return comm->stream ? ((const struct tie *)comm->stream)->stream : NULL;
}

/* As in MPICH, the program does not free this handle again. */
int stream_get(const struct comm *comm, int index, struct stream **stream) {
    if (index < 0) return error_new(MPI_ERR_ARG, "idx is %d, but must not be negative", index);
    *stream = index == 0 ? stream_of(comm) : NULL;
    return MPI_SUCCESS;
}
