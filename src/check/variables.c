#include "check/variables.h"

#include "base/heap_blocks.h"
#include "base/lock.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unwind.h>

static heap_block_finder *find_block;

static struct {
    __typeof__(_Unwind_Backtrace) *Backtrace;
    __typeof__(_Unwind_GetIP) *GetIP;
    __typeof__(_Unwind_GetCFA) *GetCFA;
    __typeof__(_Unwind_GetGR) *GetGR;
} unwinder;

void variables_open(void) {
    debug_info_open();
    find_block = dlsym(RTLD_DEFAULT, "tutti_private_heap_block");
    void *library = dlopen("libgcc_s.so.1", RTLD_LAZY);
    if (!library) return;
    unwinder.Backtrace = dlsym(library, "_Unwind_Backtrace");
    unwinder.GetIP = dlsym(library, "_Unwind_GetIP");
    unwinder.GetCFA = dlsym(library, "_Unwind_GetCFA");
    unwinder.GetGR = dlsym(library, "_Unwind_GetGR");
}

struct variable variable_on_heap(uintptr_t address) {
    struct heap_block block = find_block ? find_block(address) : (struct heap_block){0};
    return (struct variable){block.start, .bytes = (int64_t)block.bytes};
}

bool variable_is_on_stack(uintptr_t address) {
    static THREAD_LOCAL void *bottom;
    static THREAD_LOCAL size_t bytes;
    pthread_attr_t attributes;
    if (!bytes && !pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &bottom, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return address - (uintptr_t)bottom < bytes &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom < bytes;
}

/* The loaded file that holds an address. */
struct place {
    uintptr_t address, bias;
    const char *file; /* NULL if there is none */
};

static int look_in_file(struct dl_phdr_info *info, size_t size __attribute__((unused)),
                        void *subject) {
    struct place *place = subject;
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++) {
        if (at->p_type != PT_LOAD || place->address - info->dlpi_addr - at->p_vaddr >= at->p_memsz)
            continue;
        place->bias = info->dlpi_addr;
        place->file = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";
        return true;
    }
    return false;
}

static struct place place_of(uintptr_t address) {
    struct place place = {.address = address};
    dl_iterate_phdr(look_in_file, &place);
    return place;
}

struct frame_search {
    uintptr_t address, instruction;
    struct stack_frame frame;
};

/* The unwinder's CFA is that of the callee, so each frame's end comes with the next frame. */
static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *context, void *subject) {
    struct frame_search *search = subject;
    uintptr_t stack_pointer = unwinder.GetCFA(context);
    if (stack_pointer > search->address) {
        search->frame.end = stack_pointer;
        return _URC_END_OF_STACK;
    }
    search->instruction = unwinder.GetIP(context) - 1;
    search->frame.stack_pointer = stack_pointer;
    search->frame.frame_pointer = unwinder.GetGR(context, DWARF_FRAME_POINTER);
    return _URC_NO_REASON;
}

static struct variable find_local(uintptr_t address) {
    struct frame_search search = {.address = address};
    if (unwinder.Backtrace) unwinder.Backtrace(look_at_frame, &search);
    struct place code = place_of(search.instruction);
    if (!search.frame.end || !code.file) return (struct variable){0};
    return debug_info_local(code.file, code.address - code.bias, search.frame, address);
}

struct variable variable_declared(uintptr_t address) {
    if (variable_is_on_stack(address)) return find_local(address);
    struct place data = place_of(address);
    if (!data.file) return (struct variable){0};
    struct variable found = debug_info_static(data.file, address - data.bias);
    if (found.bytes) found.start += data.bias;
    return found;
}
