/* Advice for madvise that older headers lack. Older kernels refuse it, which only costs time. */
#pragma once

#include <sys/mman.h>

enum {
    ADVICE_POPULATE_READ = 22, /* from Linux 5.14 on */
    ADVICE_POPULATE_WRITE = 23,
    ADVICE_COLLAPSE = 25, /* from 6.1 on */
};
