#include "data/gpu/device_type.h"

#include "base/error.h"
#include "device/kernels.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

struct device_datatype {
    struct datatype type;
    /* The layout's lists, as the kernel reads them, on each GPU that has needed them. The table
     * lock guards these three. */
    struct gpu_block *tables;
    struct gpu_loop loop;
    int64_t offset_bits; /* every offset and length, ORed together */
};

static void destroy(struct object *object) {
    struct device_datatype *device_type = (struct device_datatype *)object;
    for (struct gpu_block *table = device_type->tables, *next; table; table = next) {
        next = table->next;
        block_give_back(table);
    }
    object_release(device_type->type.original);
    free(device_type);
}

/* The two hold each other until datatype_free parts them. */
static struct datatype *make_device_type(struct device_datatype *device_type,
                                         struct datatype *type) {
    *device_type = (struct device_datatype){.type = *type};
    object_init(&device_type->type.object, object_is_predefined(&type->object) ? NULL : destroy);
    device_type->type.dense = false;
    device_type->type.original = object_retain(type);
    device_type->type.given_name = NULL;
    return &device_type->type;
}

int datatype_for_device(struct datatype *type, struct datatype **device_type) {
    static struct device_datatype of_bytes; /* so that this one cannot fail */
    tables_lock();
    if (!type->device_type) {
        struct device_datatype *room =
            type == datatype_predefined(MPI_BYTE) ? &of_bytes : malloc(sizeof *room);
        type->device_type = room ? make_device_type(room, type) : NULL;
    }
    struct datatype *found = type->device_type;
    tables_unlock();
    if (!found) return error_no_memory("a datatype in GPU memory");
    *device_type = found;
    return MPI_SUCCESS;
}

struct buffer buffer_of_gpu_bytes(const void *base, int64_t bytes) {
    struct buffer buffer = buffer_of_bytes(base, bytes);
    datatype_for_device(buffer.type, &buffer.type);
    return buffer;
}

/* Only the lowest and highest bytes are looked up. */
int buffer_locate(const char *name, struct buffer *buffer) {
    const struct datatype *type = buffer->type;
    if (!driver_may_be_loaded() || buffer_bytes(buffer) == 0 || type->original) return MPI_SUCCESS;
    int64_t reach = (int64_t)((uint64_t)(buffer->count - 1) * (uint64_t)type->extent);
    const char *low = address_add(buffer_start(buffer), min64(reach, 0));
    const char *high =
        address_add(address_add(buffer_start(buffer), max64(reach, 0)), type->true_extent - 1);
    struct allocation first;
    bool is_on_gpu = allocation_find(low, &first);
    bool is_in_one = is_on_gpu ? high - first.start < first.bytes : type->dense;
    if (!is_in_one && is_gpu_memory(high) != is_on_gpu)
        return error_new(MPI_ERR_BUFFER,
                         "%s spans %" PRId64 " bytes, of which only the %s are in GPU memory", name,
                         (int64_t)(high - low) + 1, is_on_gpu ? "first" : "last");
    if (!is_on_gpu) return MPI_SUCCESS;
    return driver_check() ?: datatype_for_device(buffer->type, &buffer->type);
}

struct gpu *buffer_gpu(const struct buffer *buffer) {
    return buffer_has_device_type(buffer) ? gpu_of(buffer_start(buffer)) : NULL;
}

/* Layouts share lists, and so does their table. */
struct table_writer {
    char *table;
    int64_t bytes, capacity, offset_bits;
    void *written; /* a search tree of struct written_list */
};

struct written_list {
    const struct layout_list *list;
    int64_t place;
};

static int compare_lists(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const struct written_list *)left)->list;
    uintptr_t b = (uintptr_t)((const struct written_list *)right)->list;
    return (a > b) - (a < b);
}

static void *required(void *memory) {
    if (!memory) job_fail(error_no_memory("a datatype in GPU memory"));
    return memory;
}

static int64_t reserve(struct table_writer *writer, int64_t bytes) {
    int64_t place = writer->bytes;
    writer->bytes += bytes;
    if (writer->bytes <= writer->capacity) return place;
    writer->capacity = 2 * writer->bytes;
    writer->table = required(realloc(writer->table, (size_t)writer->capacity));
    return place;
}

static int64_t write_list(struct table_writer *writer, const struct layout_list *list);

static struct gpu_loop write_loop(struct table_writer *writer, const struct layout *layout) {
    writer->offset_bits |= layout->stride | layout->block;
    return (struct gpu_loop){layout->stride, layout->block,
                             layout->list ? write_list(writer, layout->list) : 0};
}

static int64_t write_list(struct table_writer *writer, const struct layout_list *list) {
    struct written_list **known =
        tfind(&(struct written_list){list, 0}, &writer->written, compare_lists);
    if (known) return (*known)->place;
    int64_t place =
        reserve(writer, (int64_t)(sizeof list->length + list->length * sizeof(struct gpu_part)));
    *(int64_t *)(writer->table + place) = list->length;
    for (int64_t i = 0; i < list->length; i++) {
        struct layout run = layout_of_run(0, list->positions[i + 1] - list->positions[i]);
        struct gpu_part part = {list->positions[i], list->offsets[i],
                                write_loop(writer, list->parts ? &list->parts[i] : &run)};
        writer->offset_bits |= part.position | part.offset;
        ((struct gpu_part *)(writer->table + place + sizeof list->length))[i] = part;
    }
    struct written_list *entry = required(malloc(sizeof *entry));
    *entry = (struct written_list){list, place};
    required(tsearch(entry, &writer->written, compare_lists));
    return place;
}

static void add_table(struct device_datatype *device_type, struct gpu *gpu) {
    struct table_writer writer = {0};
    reserve(&writer, sizeof(int64_t)); /* no list is at offset 0 */
    *(int64_t *)writer.table = 0;
    struct gpu_loop loop = write_loop(&writer, &device_type->type.periodic);
    tdestroy(writer.written, free);
    struct gpu_block *table = required(block_take(gpu, BLOCK_DEVICE, writer.bytes)
                                           ?: block_take_needed(gpu, writer.bytes));
    gpu_copy(table->start, writer.table, writer.bytes);
    free(writer.table);
    tables_lock();
    device_type->loop = loop;
    device_type->offset_bits = writer.offset_bits;
    table->next = device_type->tables;
    device_type->tables = table;
    tables_unlock();
}

/* Fills in the move's loop and table, and returns the bits of their offsets. */
static int64_t describe(struct device_datatype *device_type, struct gpu *gpu,
                        struct gpu_move *move) {
    const struct layout *layout = &device_type->type.periodic;
    move->loop = (struct gpu_loop){layout->stride, layout->block, 0};
    int64_t offset_bits = layout->stride | layout->block;
    while (layout->list && !move->table) {
        tables_lock();
        for (const struct gpu_block *table = device_type->tables; table; table = table->next)
            if (table->gpu == gpu) move->table = table->start;
        move->loop = device_type->loop;
        offset_bits = device_type->offset_bits;
        tables_unlock();
        if (!move->table) add_table(device_type, gpu);
    }
    return offset_bits;
}

void device_type_start_move(struct gpu *gpu, CUstream stream, enum move_direction direction,
                            const struct buffer *buffer, int64_t position, void *packed,
                            int64_t bytes) {
    bool unpacks = direction == MOVE_UNPACK;
    if (buffer->type->original->dense) {
        char *memory = buffer_start(buffer) + position;
        return gpu_start_copy(gpu, stream, unpacks ? memory : packed, unpacks ? packed : memory,
                              bytes);
    }
    struct gpu_move move = {.unpacks = unpacks,
                            .memory = address_add(buffer->base, buffer->type->periodic.offset),
                            .packed = packed,
                            .position = position};
    int64_t bits = describe((struct device_datatype *)buffer->type, gpu, &move) |
                   (intptr_t)move.memory | (intptr_t)packed | position | bytes |
                   (int64_t)sizeof(uint64_t);
    move.width = bits & -bits;
    kernel_start_move(gpu, stream, &move, bytes);
}
