/* Cross-memory attach: the kernel's copies to and from a process on this host. */
#pragma once

#include "transport/link.h"

#include <sys/uio.h>

/* Reads the peer's own memory. Fails where the kernel forbids it or the memory is gone. */
bool cma_read(struct link *link, void *to, uint64_t address, int64_t bytes);

bool cma_write(struct link *link, const void *from, uint64_t address, int64_t bytes);

enum cma_direction { CMA_READ, CMA_WRITE };

/* The same for several runs of under 2 GiB in all, and either way. */
bool cma_copy(struct link *link, enum cma_direction direction, struct iovec local,
              const struct iovec *remote, int remote_count);
