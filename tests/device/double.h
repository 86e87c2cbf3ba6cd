/* A stand-in for libcuda.so.1 with two GPUs, which ends the process when a rule of the driver's
 * manual is broken. The host faults on its device addresses. It has only the current version of
 * each symbol. Work in a stream is done as late as the manual allows, so a missing synchronization
 * gives wrong data, and each call that may wait for the whole GPU does. Kernels run by interpreting
 * their PTX.
 *
 * TEST_CUDA=no_ipc makes it refuse to open IPC handles, and TEST_CUDA=full gives the MPI library no
 * device memory. */
#pragma once

#include "device/interface.h"
#include "support/expect.h"

#define RULE(condition, text) ((condition) ? (void)0 : FAIL("against CUDA's rules: %s", text))

/* Holds the double's one lock to the end of the block. */
#define LOCKED __attribute__((cleanup(unlock), unused)) int lock_ = lock()
int lock(void);
void unlock(int *unused);

enum { DEVICES = 2, ERROR_VALUE = 1, ERROR_MEMORY = 2, ERROR_NOT_INITIALIZED = 3 };
enum { ERROR_CONTEXT = 201, ERROR_MAP_FAILED = 205, ERROR_ILLEGAL_ADDRESS = 700 };

struct CUctx_st {
    int device, references;
    unsigned flags;
    CUstream legacy_stream; /* made once the program has named it */
    unsigned long long id;  /* changes on a reset */
};

extern bool is_initialized;

bool is_mode(const char *name);
CUcontext current_context(void);
void finish_all_streams(void);

/* For a call that spoils any graph under capture, unless its thread is in the relaxed mode. */
void check_capture(void);

/* Where the bytes are really kept. NULL for pageable memory. */
char *storage_for_copy(CUdeviceptr address, size_t bytes);
char *storage_for_kernel(unsigned long long context_id, CUdeviceptr address, size_t bytes);
void forget_memory_of(CUcontext context);

struct program *ptx_parse(const char *text, char name[32], int *parameter_count);
void ptx_run(const struct program *program, unsigned long long context_id, unsigned blocks,
             unsigned threads, const uint64_t *arguments);

#define DECLARE(name, version, ...) CUresult cu##name##version(__VA_ARGS__);
CUDA_CALLS(DECLARE)
