/* Unwinding finds the slots of the stack that hold the return addresses. A slot and its address fix
 * a function and where its frame begins, and so the next slot. Those steps are remembered.
 *
 * A frame with alloca in it may lead elsewhere the next time. Then the old slot holds no known
 * address, and the stack is unwound again; unless two paths to that frame happen to have the same
 * depth to the byte, when the frames outside it may be the other's. */
#include "job/diagnosis/stack.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <string.h>
#include <unwind.h>

/* A frame's own variables may be poisoned, and other threads may use them. */
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

enum { STEP_CAPACITY = 8192 };

typedef const char *const *slot_t;

static struct step {
    slot_t slot, next; /* the second is NULL in the outermost frame */
    const char *address;
} steps[STEP_CAPACITY];

static int step_count;

static struct {
    __typeof__(_Unwind_Backtrace) *Backtrace;
    __typeof__(_Unwind_GetIP) *GetIP;
    __typeof__(_Unwind_GetCFA) *GetCFA;
} unwinder;

void stack_prepare(void) {
    void *library = dlopen("libgcc_s.so.1", RTLD_LAZY); /* which glibc's backtrace opens too */
    if (!library) return;
    unwinder.Backtrace = dlsym(library, "_Unwind_Backtrace");
    unwinder.GetIP = dlsym(library, "_Unwind_GetIP");
    unwinder.GetCFA = dlsym(library, "_Unwind_GetCFA");
}

/* Or the empty one that would hold it. */
static struct step *step_from(slot_t slot, const char *address) {
    for (uint64_t at = hash_number((uintptr_t)slot << 16, (uintptr_t)address);; at++) {
        struct step *step = &steps[at % STEP_CAPACITY];
        if (!step->slot || (step->slot == slot && step->address == address)) return step;
    }
}

/* Returns 0 if a step is not known. */
static READS_STACK int retrace(slot_t slot, const char **returns) {
    int count = 0;
    while (slot && count < STACK_MOST_FRAMES) {
        const struct step *step = step_from(slot, *slot);
        if (!step->slot) return 0;
        returns[count++] = step->address;
        slot = step->next;
    }
    return count;
}

struct trace {
    slot_t first, callee_base;
    int count;
    /* One more frame tells where the last step leads. A slot that was not found is NULL. */
    const char *returns[STACK_MOST_FRAMES + 1];
    slot_t slots[STACK_MOST_FRAMES + 1];
};

/* x86 keeps the address at the top of the callee's frame, and ARM at its bottom. */
static READS_STACK slot_t find_slot(const char *address, slot_t base, slot_t callee_base) {
    if (base[-1] == address) return base - 1;
    return callee_base && callee_base[1] == address ? callee_base + 1 : NULL;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *subject) {
    struct trace *trace = subject;
    const char *address = (const char *)unwinder.GetIP(context);
    slot_t base = (slot_t)unwinder.GetCFA(context), callee_base = trace->callee_base;
    trace->callee_base = base;
    if (!address || (!trace->count && base <= trace->first)) return _URC_NO_REASON;
    trace->slots[trace->count] = find_slot(address, base, callee_base);
    trace->returns[trace->count++] = address;
    return trace->count <= STACK_MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void remember(const struct trace *trace) {
    for (int i = 0; i < trace->count; i++)
        if (!trace->slots[i]) return;
    if (step_count > STEP_CAPACITY / 2) {
        memset(steps, 0, sizeof steps);
        step_count = 0;
    }
    for (int i = 0; i < min64(trace->count, STACK_MOST_FRAMES); i++) {
        struct step *step = step_from(trace->slots[i], trace->returns[i]);
        step_count += !step->slot;
        *step = (struct step){trace->slots[i], trace->slots[i + 1], trace->returns[i]};
    }
}

static COLD int unwind(slot_t first, const char **returns) {
    struct trace trace = {.first = first};
    if (unwinder.Backtrace) unwinder.Backtrace(add_frame, &trace);
    remember(&trace);
    int count = (int)min64(trace.count, STACK_MOST_FRAMES);
    memcpy(returns, trace.returns, (size_t)count * sizeof *returns);
    return count;
}

NOINLINE int stack_read(const char *returns[STACK_MOST_FRAMES]) {
    slot_t first = (slot_t)__builtin_frame_address(0) + 1;
    volatile int count = retrace(first, returns) ?: unwind(first, returns); /* no tail call */
    return count;
}
