#include "data/reduction.h"

#include "base/error.h"
#include "data/gpu/on_gpu.h"
#include "data/kernels.h"
#include "data/user_op.h"

enum { LOCAL_CHUNK = 4 * KIB };

#define PREDEFINED(name) [OP_##name] = {MPI_##name, "MPI_" #name}
static const struct {
    MPI_Op constant;
    const char *name;
} op_rows[OP_USER] = {
    PREDEFINED(SUM),     PREDEFINED(PROD),  PREDEFINED(MIN),    PREDEFINED(MAX),
    PREDEFINED(BAND),    PREDEFINED(BOR),   PREDEFINED(BXOR),   PREDEFINED(LAND),
    PREDEFINED(LOR),     PREDEFINED(LXOR),  PREDEFINED(MINLOC), PREDEFINED(MAXLOC),
    PREDEFINED(REPLACE), PREDEFINED(NO_OP),
};

__attribute__((constructor)) static void define_ops(void) {
    static struct op ops[OP_USER];
    for (enum op_code code = 0; code < OP_USER; code++) {
        ops[code] = (struct op){.commutative = code < OP_REPLACE, .code = code};
        object_define(&ops[code].object, HANDLE_OP, op_rows[code].constant);
    }
}

const char *op_code_label(enum op_code code) {
    return code == OP_USER ? "a user-defined operation" : op_rows[code].name;
}

static COLD int refuse(const struct op *op, const struct datatype *type) {
    if (op->code == OP_REPLACE || op->code == OP_NO_OP)
        return error_new(MPI_ERR_OP, "op is %s, which is only for one-sided calls", op_label(op));
    if (!type->basic)
        return error_new(MPI_ERR_OP,
                         "%s is not defined for %s, which is not made of one predefined type",
                         op_label(op), datatype_label(type));
    return error_new(MPI_ERR_OP, "%s is not defined for %s", op_label(op),
                     datatype_label(type->basic));
}

/* Even MPI_MIN is inexact for real numbers: NaNs and zeros of either sign tie. */
bool reduction_is_exact(const struct reduction *reduction) {
    if (reduction->op->code == OP_USER) return false;
    const struct datatype *basic = reduction->type->basic;
    if (basic->format == FORMAT_PAIR) basic = basic->members[0].type;
    return !format_is_real(basic->format) && !format_is_complex(basic->format);
}

int reduction_init(struct reduction *reduction, struct op *op, struct datatype *type) {
    const struct datatype *basic = type->basic;
    reduction_kernel *kernel =
        likely(basic) ? (*kernel_tables[cpu_vector_level()])[basic->format][op->code] : NULL;
    if (likely(kernel))
        *reduction = (struct reduction){op, type, basic->size, kernel};
    else if (op->code == OP_USER)
        *reduction =
            (struct reduction){op, datatype_original(type), max64(type->size, 1), user_op_apply};
    else
        return error_known_nonzero(refuse(op, type));
    return MPI_SUCCESS;
}

int reduction_apply(const struct reduction *reduction, void *result, const void *left,
                    const void *right, int64_t bytes) {
    return reduction->kernel(reduction, result, left, right, bytes);
}

static int reduce_in_chunks(const struct reduction *reduction, const struct buffer *in,
                            const struct buffer *inout) {
    _Alignas(CACHE_LINE) char left[LOCAL_CHUNK], right[LOCAL_CHUNK];
    int64_t total = buffer_bytes(in), step = LOCAL_CHUNK - LOCAL_CHUNK % reduction->unit;
    int error = MPI_SUCCESS;
    for (int64_t position = 0; !error && position < total; position += step) {
        int64_t bytes = min64(step, total - position);
        buffer_pack(in, position, left, bytes);
        buffer_pack(inout, position, right, bytes);
        error = reduction_apply(reduction, right, left, right, bytes);
        buffer_unpack(inout, position, right, bytes);
    }
    return error;
}

int reduce_local(const struct buffer *in, const struct buffer *inout, struct op *op) {
    struct reduction reduction;
    int error = reduction_init(&reduction, op, in->type);
    if (error || buffer_bytes(in) == 0) return error;
    if (in->base == inout->base)
        return error_new(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same buffer");
    if (unlikely(buffer_has_device_type(in) || buffer_has_device_type(inout)))
        return on_gpu_reduce_local(&reduction, in, inout);
    if (op->code == OP_USER) return user_op_call(op, in->type, in->base, inout->base, in->count);
    if (!buffer_is_dense(in)) return reduce_in_chunks(&reduction, in, inout);
    char *result = buffer_start(inout);
    return reduction_apply(&reduction, result, buffer_start(in), result, buffer_bytes(in));
}
