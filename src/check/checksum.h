#pragma once

#include "data/buffer.h"

/* Of the start of a host buffer's packed form. */
uint64_t checksum_of(const struct buffer *buffer, int64_t most_bytes);
