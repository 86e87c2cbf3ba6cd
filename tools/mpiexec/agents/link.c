#include "mpiexec/agents/link.h"

#include "mpiexec/events.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void link_open(struct link *link, int in, int out, void (*hear)(void *), void *subject) {
    link->in = in;
    link->out = out;
    link->is_awaited = false;
    fcntl(in, F_SETFL, O_NONBLOCK);
    fcntl(out, F_SETFL, O_NONBLOCK);
    events_watch(in, EPOLLIN, hear, subject);
}

void link_close(struct link *link) {
    link->is_awaited = false;
    events_close(&link->in);
    events_close(&link->out);
    bytes_free(&link->received);
    bytes_free(&link->unsent);
}

void link_send(struct link *link, const struct message *message) {
    if (link->out >= 0 || link->is_awaited) bytes_add_message(&link->unsent, message);
}

static void flush_more(void *link) { link_flush(link); }

void link_flush(struct link *link) {
    if (!link->unsent.length) return;
    struct bytes *unsent = &link->unsent;
    ssize_t written =
        write(link->out, unsent->data + link->written, unsent->length - link->written);
    if (written > 0) link->written += (size_t)written;
    /* Why the other side has gone is learnt from what it has sent. */
    if (written < 0 && errno != EAGAIN) link->written = unsent->length;
    if (link->written >= unsent->length / 2) { /* so that no byte is moved often */
        bytes_drop_first(unsent, link->written);
        link->written = 0;
    }
    if (link->unsent.length)
        events_watch(link->out, EPOLLOUT, flush_more, link);
    else
        events_forget(link->out);
}

int64_t link_receive(struct link *link) {
    static char bytes[64 * KIB];
    ssize_t length = read(link->in, bytes, sizeof bytes);
    if (length <= 0) return length < 0 && errno == EAGAIN ? -1 : 0;
    bytes_add(&link->received, bytes, (size_t)length);
    return length;
}

bool link_deliver(struct link *link, bool (*take)(void *, const struct message *), void *subject) {
    size_t used = 0;
    while (used < link->received.length) {
        struct message message;
        int64_t size =
            message_parse(link->received.data + used, link->received.length - used, &message);
        if (size == MESSAGE_INCOMPLETE) break;
        if (size == MESSAGE_GARBLED || !take(subject, &message)) return false;
        used += (size_t)size;
    }
    bytes_drop_first(&link->received, used);
    return true;
}
