#include "job/launch/bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PROTOCOL_REVISION = 9, DESCRIPTOR_BYTES = 2 * sizeof(int) };

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(DESCRIPTOR_BYTES)];
};

struct bootstrap_version bootstrap_version(void) {
    struct bootstrap_version version = {0};
    snprintf(version.text, sizeof version.text, "%s (layout %d.%zu.%zu)", TUTTI_VERSION,
             PROTOCOL_REVISION, sizeof(struct node_header), sizeof(struct node_rank));
    return version;
}

socklen_t bootstrap_address(const char *name, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = (size_t)min64((int64_t)strlen(name), sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

int bootstrap_listen(const char *name) {
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(name, &address);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0) return -1;
    if (!bind(listener, (struct sockaddr *)&address, length) && !listen(listener, SOMAXCONN))
        return listener;
    close(listener);
    return -1;
}

pid_t bootstrap_peer(int connection) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length)) return -1;
    return peer.uid == geteuid() ? peer.pid : -1;
}

bool bootstrap_send(int connection, const void *bytes, size_t length, const int *descriptors) {
    struct iovec body = {(void *)bytes, length};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    union control control = {.bytes = {0}};
    if (descriptors) {
        control.header.cmsg_len = CMSG_LEN(DESCRIPTOR_BYTES);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), descriptors, DESCRIPTOR_BYTES);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL)) > 0;
}

bool bootstrap_receive(int connection, void *bytes, size_t capacity, int descriptors[2]) {
    struct iovec body = {bytes, capacity};
    union control control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    if (length == 0) errno = ECONNRESET;
    if (length <= 0) return false;
    if (message.msg_flags & MSG_CTRUNC) {
        errno = EMFILE;
        return false;
    }
    if (message.msg_controllen) memcpy(descriptors, control.bytes + CMSG_LEN(0), DESCRIPTOR_BYTES);
    return true;
}

void bootstrap_kill_on_hangup(int line, pid_t victim) {
    fcntl(line, F_SETOWN, victim);
    fcntl(line, F_SETSIG, SIGKILL);
    fcntl(line, F_SETFL, O_ASYNC);
}

void bootstrap_end_fence(struct node_header *memory) {
    memory->fences++;
    syscall(SYS_futex, &memory->fences, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
    node_memory_wake_all(memory);
}

void bootstrap_await_fences(struct node_header *memory, int count) {
    for (int32_t over; (over = memory->fences) < count;)
        syscall(SYS_futex, &memory->fences, FUTEX_WAIT, over, NULL, NULL, 0);
}
