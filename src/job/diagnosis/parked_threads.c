#include "job/diagnosis/parked_threads.h"

#include "base/kernel_text.h"
#include "job/diagnosis/call_site.h"

#include <dirent.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

/* A handler of any other signal may be there to wake a thread. glibc has two of its own. */
static const uint64_t fatal_signals = BIT(SIGQUIT) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) |
                                      BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV) | BIT(SIGPIPE) |
                                      BIT(SIGXCPU) | BIT(SIGXFSZ) | BIT(SIGSYS) | BIT(32) | BIT(33);

static uint64_t number_after(const char *text, const char *label, int base) {
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, base) : UINT64_MAX;
}

/* The file has the system call that the thread is blocked in, and its arguments. */
static bool waits_without_limit(const char *thread) {
    struct kernel_text text;
    char *rest = kernel_text_read(&text, "/proc/self/task/%s/syscall", thread);
    uint64_t words[5];
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) words[i] = strtoull(rest, &rest, 0);
    uint32_t operation = (uint32_t)words[2] & ~(uint32_t)FUTEX_CLOCK_REALTIME;
    return words[0] == SYS_futex && !words[4] &&
           (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE);
}

/* Python always catches SIGINT, and acts on it only in the main thread. */
static bool may_be_signalled(bool is_main_thread_parked) {
    struct kernel_text status;
    uint64_t caught = number_after(kernel_text_read(&status, "/proc/self/status"), "\nSigCgt:", 16);
    const struct call_site *site = call_site_here();
    if ((site->caller.line || site->program.line) && !is_main_thread_parked) caught &= ~BIT(SIGINT);
    return caught & ~fatal_signals;
}

struct parked_threads parked_threads_find(void) {
    struct parked_threads parked = {0};
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return parked;
    bool has_main = false;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        if (!waits_without_limit(entry->d_name)) continue;
        struct kernel_text text;
        const char *status = kernel_text_read(&text, "/proc/self/task/%s/status", entry->d_name);
        uint64_t switches = number_after(status, "\nvoluntary_ctxt_switches:", 10);
        if (switches == UINT64_MAX || strstr(status, "Name:\ttutti-")) continue;
        parked.count++;
        parked.switches += switches;
        has_main |= strtol(entry->d_name, NULL, 10) == getpid();
    }
    closedir(threads);
    return parked.count && may_be_signalled(has_main) ? (struct parked_threads){0} : parked;
}
