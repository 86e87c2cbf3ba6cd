#include "coll/node/signature.h"

#include "base/error.h"

#include <inttypes.h>

int signature_size_mismatch(int64_t our_bytes, int64_t their_bytes, int their_world_rank) {
    return error_new(their_bytes > our_bytes ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                     "this rank passed %" PRId64 " bytes, but world rank %d passed %" PRId64,
                     our_bytes, their_world_rank, their_bytes);
}

int signature_mismatch(uint64_t ours, uint64_t theirs, int their_world_rank) {
    uint64_t differences = ours ^ theirs;
    if (differences % (1 << SIGNATURE_OP_SHIFT))
        return error_new(MPI_ERR_OTHER, "world rank %d called a different collective here",
                         their_world_rank);
    if (differences % (1 << SIGNATURE_ROOT_SHIFT))
        return error_new(MPI_ERR_OP, "world rank %d passed a different op", their_world_rank);
    if (differences % (1 << SIGNATURE_BYTES_SHIFT) == 0)
        return signature_size_mismatch(signature_bytes(ours), signature_bytes(theirs),
                                       their_world_rank);
    if (coll_traits[ours % (1 << SIGNATURE_OP_SHIFT)].rooted)
        return error_new(MPI_ERR_ROOT, "world rank %d passed a different root", their_world_rank);
    return error_new(MPI_ERR_COUNT, "world rank %d passed different counts", their_world_rank);
}
