/* The part of the CUDA driver's interface that Tutti uses, so that building needs no toolkit. A
 * test compares all of it with the toolkit's cuda.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifndef CUDA_VERSION
typedef unsigned CUresult, CUpointer_attribute, CUstreamCaptureMode, CUstreamCaptureStatus;
enum { CUDA_ERROR_NOT_READY = 600 };
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUfunc_st *CUfunction;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;
typedef struct {
    char reserved[64];
} CUipcMemHandle;
#define CU_STREAM_LEGACY ((CUstream)1)
#define CU_STREAM_PER_THREAD ((CUstream)2)
#endif

/* Each is CU_name in cuda.h, and CUDA_name here. */
#define CUDA_CONSTANTS(X)                                                                          \
    X(CTX_SYNC_MEMOPS, 0x80)                                                                       \
    X(IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                                          \
    X(MEMHOSTALLOC_DEVICEMAP, 2)                                                                   \
    X(MEMHOSTALLOC_PORTABLE, 1)                                                                    \
    X(MEMORYTYPE_DEVICE, 2)                                                                        \
    X(POINTER_ATTRIBUTE_BUFFER_ID, 7)                                                              \
    X(POINTER_ATTRIBUTE_CONTEXT, 1)                                                                \
    X(POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                                         \
    X(POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10)                                            \
    X(POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                             \
    X(POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                            \
    X(POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                                            \
    X(POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                                      \
    X(STREAM_CAPTURE_MODE_RELAXED, 2)                                                              \
    X(STREAM_CAPTURE_STATUS_NONE, 0)                                                               \
    X(STREAM_NON_BLOCKING, 1)                                                                      \
    X(STREAM_WAIT_VALUE_GEQ, 0)                                                                    \
    X(STREAM_WRITE_VALUE_DEFAULT, 0)

/* The name after "cu", its symbol's version, and the parameters. Where there is a version, the
 * plain symbol is an older call with other types or rules. CUDA 12.1 has them all. */
#define CUDA_CALLS(X)                                                                              \
    X(CtxGetCurrent, , CUcontext *)                                                                \
    X(CtxGetFlags, , unsigned *)                                                                   \
    X(CtxGetId, , CUcontext, unsigned long long *)                                                 \
    X(CtxPopCurrent, _v2, CUcontext *)                                                             \
    X(CtxPushCurrent, _v2, CUcontext)                                                              \
    X(CtxSetFlags, , unsigned)                                                                     \
    X(DeviceGet, , CUdevice *, int)                                                                \
    X(DevicePrimaryCtxRelease, _v2, CUdevice)                                                      \
    X(DevicePrimaryCtxRetain, , CUcontext *, CUdevice)                                             \
    X(GetErrorName, , CUresult, const char **)                                                     \
    X(IpcCloseMemHandle, , CUdeviceptr)                                                            \
    X(IpcGetMemHandle, , CUipcMemHandle *, CUdeviceptr)                                            \
    X(IpcOpenMemHandle, _v2, CUdeviceptr *, CUipcMemHandle, unsigned)                              \
    X(LaunchKernel, , CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
      unsigned, CUstream, void **, void **)                                                        \
    X(MemAlloc, _v2, CUdeviceptr *, size_t)                                                        \
    X(MemFree, _v2, CUdeviceptr)                                                                   \
    X(MemFreeHost, , void *)                                                                       \
    X(MemHostAlloc, , void **, size_t, unsigned)                                                   \
    X(MemcpyAsync, , CUdeviceptr, CUdeviceptr, size_t, CUstream)                                   \
    X(ModuleGetFunction, , CUfunction *, CUmodule, const char *)                                   \
    X(ModuleLoadData, , CUmodule *, const void *)                                                  \
    X(PointerGetAttributes, , unsigned, CUpointer_attribute *, void **, CUdeviceptr)               \
    X(StreamCreate, , CUstream *, unsigned)                                                        \
    X(StreamGetCtx, , CUstream, CUcontext *)                                                       \
    X(StreamIsCapturing, , CUstream, CUstreamCaptureStatus *)                                      \
    X(StreamQuery, , CUstream)                                                                     \
    X(StreamSynchronize, , CUstream)                                                               \
    X(StreamWaitValue32, _v2, CUstream, CUdeviceptr, uint32_t, unsigned)                           \
    X(StreamWriteValue32, _v2, CUstream, CUdeviceptr, uint32_t, unsigned)                          \
    X(ThreadExchangeStreamCaptureMode, , CUstreamCaptureMode *)

#define CUDA_ENUMERATOR(name, value) CUDA_##name = value,
enum { CUDA_CONSTANTS(CUDA_ENUMERATOR) };

#define CUDA_MEMBER(name, version, ...) CUresult (*name)(__VA_ARGS__);
struct cuda {
    CUDA_CALLS(CUDA_MEMBER)
};
