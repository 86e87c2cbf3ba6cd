#include "job/foreign/roll.h"

#include "base/clock.h"
#include "base/error.h"
#include "job/job.h"
#include "job/memory/node_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CALL_INTERVAL = 100 * MILLISECOND, DISMISSAL_PATIENCE = 500 * MILLISECOND };

static struct roll {
    _Atomic int64_t next_call;
    _Atomic int32_t dismissal; /* 1 + the exit status */
    _Atomic bool is_excused[]; /* by rank in the job */
} * roll;

static int roll_file = -1;

static size_t roll_bytes(void) { return sizeof *roll + (size_t)job.size; }

static struct flock lock_of(int rank) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

static int error_unshared(void) {
    return error_new(MPI_ERR_OTHER, "cannot share the list of this host's ranks: %s",
                     strerror(errno));
}

int roll_create(int *file) {
    *file = memfd_create("tutti-roll", MFD_CLOEXEC);
    return *file < 0 || ftruncate(*file, (off_t)roll_bytes()) ? error_unshared() : MPI_SUCCESS;
}

int roll_sign(int file) {
    /* The file keeps clear of the standard streams. Any close would drop the lock, so that is last.
     */
    roll_file = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    struct flock lock = lock_of(job.rank);
    if (roll_file < 0 || fcntl(roll_file, F_SETLK, &lock)) return error_unshared();
    void *base = mmap(NULL, roll_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, roll_file, 0);
    if (base == MAP_FAILED) return error_unshared();
    roll = base;
    return MPI_SUCCESS;
}

void roll_excuse_self(void) {
    if (roll) roll->is_excused[job.rank] = true;
}

static bool is_alive(int rank) {
    struct flock lock = lock_of(rank);
    return rank == job.rank || fcntl(roll_file, F_GETLK, &lock) || lock.l_type != F_UNLCK;
}

int roll_call(void) {
    int64_t now = clock_nanoseconds(), due = roll->next_call;
    if (now < due || !atomic_compare_exchange_strong(&roll->next_call, &due, now + CALL_INTERVAL))
        return ROLL_NOBODY;
    for (int i = 0; i < job.local_count; i++) {
        int rank = node_memory_locals(node_memory)[i];
        /* In this order, because a rank excuses itself before it exits. One report is enough. */
        if (!is_alive(rank) && !atomic_exchange(&roll->is_excused[rank], true)) return rank;
    }
    return ROLL_NOBODY;
}

bool roll_dismiss(int exit_status) {
    if (!roll || !node_memory) return false;
    if (!atomic_compare_exchange_strong(&roll->dismissal, &(int32_t){0}, 1 + exit_status))
        return true; /* the rank that was first sees it through */
    node_memory_wake_all(node_memory);
    int64_t deadline = clock_nanoseconds() + DISMISSAL_PATIENCE;
    for (int i = 0; i < job.local_count; i++) {
        int rank = node_memory_locals(node_memory)[i];
        while (rank != job.rank && is_alive(rank)) {
            if (clock_nanoseconds() > deadline) return false;
            nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
        }
    }
    return true;
}

bool roll_is_dismissed(int *exit_status) {
    *exit_status = roll->dismissal - 1;
    return *exit_status >= 0;
}
