/* Finding the CUDA driver, once the program has loaded it. Tutti never loads or initializes it. */
#pragma once

#include "base/basics.h"
#include "device/interface.h"
#include "job/job.h"

#include <stdatomic.h>

extern struct cuda cuda;

/* Points to a word that is null for as long as the driver is sure to be absent. */
extern __attribute__((visibility("hidden"))) void *const *_Atomic driver_sentry;

static inline bool driver_may_be_loaded(void) {
    return __atomic_load_n(atomic_load_explicit(&driver_sentry, memory_order_acquire),
                           __ATOMIC_RELAXED);
}

/* If it is, `cuda` has every call that the driver has. */
bool driver_is_loaded(void);

/* Whether it is, or the machine has a device for it. */
bool driver_could_be_loaded(void);

/* Fails if the loaded driver lacks a call. */
int driver_check(void);

/* The error for a call that gave `result`, or 0. */
int driver_error(CUresult result, const char *call);

/* Data moves on behalf of no call in particular, and a context that has failed stays so. So a
 * failure in CUDA(Call, ...) ends the job. */
static inline void driver_require(CUresult result, const char *call) {
    if (unlikely(result)) job_fail(driver_error(result, call));
}

#define CUDA(name, ...) driver_require(cuda.name(__VA_ARGS__), "cu" #name)
#define CUDA_TRY(name, ...) driver_error(cuda.name(__VA_ARGS__), "cu" #name)
