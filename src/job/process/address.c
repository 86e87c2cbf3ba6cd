#include "job/process/address.h"

#include "base/error.h"
#include "job/memory/region.h"

#include <string.h>

bool address_is_valid(const void *bytes, size_t size) {
    struct network_address head;
    if (size <= sizeof head || size > ADDRESS_LIMIT) return false;
    memcpy(&head, bytes, sizeof head);
    return address_size(&head) == size && head.further_names < LANE_COUNT &&
           memchr(head.host_name, 0, sizeof head.host_name) &&
           memchr(head.provider, 0, sizeof head.provider);
}

/* Several processes may store the same address at once, and then any of their copies serves. */
int address_store(struct node_header *memory, int file, int rank, const void *bytes, size_t size) {
    if (!address_is_valid(bytes, size))
        return error_new(MPI_ERR_OTHER, "the network address of rank %d is damaged", rank);
    _Atomic int64_t *place = &memory->ranks[rank].address;
    return *place ? MPI_SUCCESS
                  : region_store(memory, file, (struct iovec){(void *)bytes, size}, place);
}
