#include "job/wait/doorbell.h"

#include "base/clock.h"
#include "base/error.h"
#include "job/job.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* The kernel names a socket that is bound to no name: a zero byte and five hexadecimal digits. */
enum { BELL_NAME_BYTES = 6 };

static int bell = -1;
static struct doorbell_source *_Atomic sources;

static int open_bell(void) { return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

bool doorbell_disarm(struct node_rank *rank) {
    for (uint32_t value = rank->doorbell; value & DOORBELL_ARMED;)
        if (atomic_compare_exchange_weak(&rank->doorbell, &value, (value | DOORBELL_FLAGS) + 1))
            return true;
    return false;
}

static void ring_bell(const struct node_rank *rank) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, rank->bell_name, BELL_NAME_BYTES);
    int sender = bell >= 0 ? bell : open_bell();
    sendto(sender, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + BELL_NAME_BYTES);
    if (sender != bell) close(sender);
}

/* The watcher sets is_watching and then reads the doorbell; we do the reverse, so one sees. */
void doorbell_wake_sleepers(struct node_rank *rank) {
    syscall(SYS_futex, &rank->doorbell, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
    if (rank->is_watching) ring_bell(rank);
}

void doorbell_wake(struct node_rank *rank) {
    if (doorbell_disarm(rank)) doorbell_wake_sleepers(rank);
}

static int make_own_bell(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    bell = open_bell();
    if (bell < 0 || bind(bell, (struct sockaddr *)&address, sizeof address.sun_family) ||
        getsockname(bell, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        return error_new(MPI_ERR_OTHER, "cannot make a socket to sleep on: %s", strerror(errno));
    memcpy(job.self->bell_name, address.sun_path, BELL_NAME_BYTES);
    return MPI_SUCCESS;
}

int doorbell_watch(struct doorbell_source *source) {
    int error = bell < 0 ? make_own_bell() : MPI_SUCCESS;
    source->next = sources;
    if (!error) sources = source;
    return error;
}

void doorbell_stop_watching(const struct doorbell_source *source) {
    for (struct doorbell_source *at = sources; at; at = at->next)
        if (at->next == source) at->next = source->next;
    if (sources == source) sources = source->next;
}

bool doorbell_lacks_watcher(const struct node_rank *self) { return sources && !self->is_watching; }

static struct timespec timespec_of(int64_t nanoseconds) {
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

/* Returns whether `own` is readable. */
static bool poll_sources(int own, int64_t shortest, int64_t longest, const struct node_rank *self,
                         uint32_t value) {
    enum { SOURCE_LIMIT = 2 * LANE_COUNT };
    struct pollfd watched[1 + SOURCE_LIMIT] = {{.fd = own, .events = POLLIN}};
    nfds_t count = 1;
    for (struct doorbell_source *source = sources; source; source = source->next) {
        assert(count <= SOURCE_LIMIT);
        watched[count++] = (struct pollfd){.fd = source->descriptor, .events = POLLIN};
        longest = min64(longest, source->prepare(source));
    }
    struct timespec limit = timespec_of(max64(shortest, longest));
    if (!self || self->doorbell == value) ppoll(watched, count, &limit, NULL);
    return watched->revents;
}

bool doorbell_await_sources(int own, int64_t shortest, int64_t longest) {
    return poll_sources(own, shortest, longest, NULL, 0);
}

static void watch(struct node_rank *self, uint32_t value, int64_t nanoseconds) {
    if (poll_sources(bell, 0, nanoseconds, self, value)) recv(bell, &(char){0}, 1, 0);
    self->is_watching = false;
}

void doorbell_wait(struct node_rank *self, uint32_t value, int64_t nanoseconds) {
    if (sources && !atomic_exchange(&self->is_watching, true))
        return watch(self, value, nanoseconds);
    struct timespec limit = timespec_of(nanoseconds);
    syscall(SYS_futex, &self->doorbell, FUTEX_WAIT, value, &limit, NULL, 0);
}
