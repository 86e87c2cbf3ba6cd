/* Reaching the device memory of the host's other processes, by CUDA IPC. */
#pragma once

#include "device/gpu.h"

/* What another process needs to reach an address. A handle stands for a whole allocation. */
struct ipc_export {
    CUipcMemHandle handle;
    uint64_t id, start, bytes; /* of the allocation, in its owner */
    uint64_t address;
    bool is_lasting; /* its owner never frees it, so it may stay mapped */
};

/* Fails unless the bytes lie in one allocation of a kind that can be exported. */
bool ipc_export(const void *address, int64_t bytes, struct ipc_export *export);

/* Where `gpu` can reach the exported address, or NULL if it cannot. `owner` is any number that
 * tells the exporting processes apart; a process cannot map its own memory. */
char *ipc_map(struct gpu *gpu, int64_t owner, const struct ipc_export *export);

/* Call once no work on the address is in flight, and before its owner can free it: CUDA leaves it
 * undefined to free memory that another process has mapped. Lasting memory stays mapped, and so
 * does as much other memory as TUTTI_CUDA_MAPPINGS asks for. */
void ipc_unmap(const void *address);

/* Closes those that stayed. */
void ipc_finish(void);
