/* Point-to-point messages. */
#pragma once

#include "core/match.h"
#include "core/request.h"
#include "data/buffer.h"

/* A ready send is a standard send. Under --check that is unbuffered: it waits for its receive. */
enum send_mode { SEND_STANDARD, SEND_BUFFERED, SEND_SYNCHRONOUS, SEND_UNBUFFERED };

int p2p_init(void);
void p2p_finish(void);

/* After p2p_finish: the first starts again, until the next p2p_finish; the second ends for good. */
void p2p_resume(void);
void p2p_close(void);

int p2p_send(const struct buffer *data, int dest, int tag, struct comm *comm, enum send_mode mode);
int p2p_isend(const struct buffer *data, int dest, int tag, struct comm *comm, enum send_mode mode,
              struct request **request);
int p2p_send_init(const struct buffer *data, int dest, int tag, struct comm *comm,
                  enum send_mode mode, struct request **request);

int p2p_receive(const struct buffer *data, int source, int tag, struct comm *comm,
                MPI_Status *status);
int p2p_ireceive(const struct buffer *data, int source, int tag, struct comm *comm,
                 struct request **request);
int p2p_receive_init(const struct buffer *data, int source, int tag, struct comm *comm,
                     struct request **request);

/* For the library's own messages, on any channel of `comm`. `envelope.source` is whatever both
 * sides agree to call the sender; `to` and `from` (which may be PROCESS_UNKNOWN) are processes.
 * The request may be complete on return. It retains the datatype. The caller frees it.
 * To give it an on_complete, hold the lane's lock from before the call. */
int p2p_post_send(const struct buffer *data, process_t to, struct envelope envelope,
                  struct comm *comm, struct request **request);
int p2p_post_receive(const struct buffer *data, process_t from, struct envelope envelope,
                     struct comm *comm, struct request **request);

/* Has the process take a revocation or a decision. Never waits. */
struct failure_notice;
void p2p_send_failure_notice(struct lane *lane, process_t to, const struct failure_notice *failure);

/* With the lane locked. The first gives no request if the message has gone at once. The second
 * tells whether it has taken a message that fills the buffer, after at most a moment's wait. */
int p2p_send_or_post(const struct buffer *data, process_t to, struct envelope envelope,
                     struct comm *comm, struct request **request);
bool p2p_receive_at_once(const struct buffer *data, process_t from, struct envelope envelope,
                         struct comm *comm);
