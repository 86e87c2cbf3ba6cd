#include "base/flush.h"

#include "base/basics.h"
#include "base/symbols.h"
#include "base/thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Python's wheels each bring their own copy of a runtime library. */
enum { MOST_COPIES = 32 };

/* NEWUNIT counts down from the first, and reuses numbers. */
enum { FIRST_NEW_UNIT = -10, LAST_NEW_UNIT = -(1 << 16) };

enum { FLUSH_SECONDS = 1, CLOSE_SECONDS = 3 };

struct definitions {
    const char *symbol;
    int count;
    struct definition {
        void *address;
        struct loaded_object object;
        const char *path;
    } list[MOST_COPIES];
};

static int add_definition(struct dl_phdr_info *loaded, size_t size, void *definitions) {
    (void)size;
    struct definitions *found = definitions;
    struct loaded_object object = loaded_object_of(loaded);
    void *address = symbol_in(object, found->symbol);
    if (address)
        found->list[found->count++] = (struct definition){address, object, loaded->dlpi_name};
    return found->count == MOST_COPIES;
}

static struct definitions definitions_of(const char *symbol) {
    struct definitions found = {.symbol = symbol};
    dl_iterate_phdr(add_definition, &found);
    return found;
}

/* It has a buffer of its own after sync_with_stdio(false). */
static void flush_cxx_stream(const char *stream, const char *method) {
    struct definitions streams = definitions_of(stream), methods = definitions_of(method);
    for (int i = 0; methods.count && i < streams.count; i++) {
        void **object = streams.list[i].address;
        bool is_constructed = *object; /* not one that the program's own copy has replaced */
        if (is_constructed) ((void *(*)(void *))methods.list[0].address)(object);
    }
}

static struct definitions fortran_runtimes, flang_runtimes;

static void *flush_fortran_units(void *unused) {
    for (int i = 0; i < fortran_runtimes.count; i++) {
        void (*flush)(const int *unit) = (void (*)(const int *))fortran_runtimes.list[i].address;
        flush(NULL); /* all but the negative ones */
        for (int unit = FIRST_NEW_UNIT; unit >= LAST_NEW_UNIT; unit--) flush(&unit);
    }
    return unused;
}

/* libgfortran's destructors close every unit, even a locked one. They cannot be told from the
 * program's own where it is linked statically. */
static void *close_fortran_units(void *unused) {
    for (int i = 0; i < fortran_runtimes.count; i++) {
        const struct definition *runtime = &fortran_runtimes.list[i];
        if (!strstr(basename(runtime->path), "libgfortran")) continue;
        void (**destructors)(void) = dynamic_address(runtime->object, DT_FINI_ARRAY);
        size_t count = dynamic_value(runtime->object, DT_FINI_ARRAYSZ) / sizeof *destructors;
        while (count) destructors[--count]();
    }
    return unused;
}

static void *flush_flang_units(void *unused) {
    enum { ALL_UNITS = -1 };
    for (int i = 0; i < flang_runtimes.count; i++)
        ((void (*)(int))flang_runtimes.list[i].address)(ALL_UNITS);
    return unused;
}

static bool finishes_within(int seconds, void *(*run)(void *)) {
    pthread_t thread;
    if (thread_start(&thread, "tutti-flush", run, NULL)) return false;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    if (!pthread_timedjoin_np(thread, NULL, &deadline)) return true;
    pthread_detach(thread);
    return false;
}

/* A flush waits for a unit that is in an I/O statement, perhaps of this very thread. Closing is the
 * last resort, as it pulls the units from under the program's other threads. */
static void flush_fortran(void) {
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    static _Atomic bool is_over;
    if (atomic_flag_test_and_set(&has_begun)) { /* this caller must not end the process too soon */
        for (int i = 0; !is_over && i < (FLUSH_SECONDS + CLOSE_SECONDS) * 100; i++)
            nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        return;
    }
    fortran_runtimes = definitions_of("_gfortran_flush_i4");
    if (fortran_runtimes.count && !finishes_within(FLUSH_SECONDS, flush_fortran_units))
        finishes_within(CLOSE_SECONDS, close_fortran_units);
    flang_runtimes = definitions_of("_FortranAFlush");
    if (flang_runtimes.count) finishes_within(FLUSH_SECONDS, flush_flang_units);
    is_over = true;
}

void flush_output(void) {
    static const char narrow[] = "_ZNSo5flushEv",
                      wide[] = "_ZNSt13basic_ostreamIwSt11char_traitsIwEE5flushEv";
    flush_cxx_stream("_ZSt4cout", narrow);
    flush_cxx_stream("_ZSt4clog", narrow);
    flush_cxx_stream("_ZSt5wcout", wide);
    flush_cxx_stream("_ZSt5wclog", wide);
    /* Not fflush(NULL), which would wait for any thread that is reading a stream. */
    fflush(stdout);
    fflush(stderr);
    flush_fortran();
    fcloseall();
}
