/* Running a collective on a communicator. */
#pragma once

#include "coll/call.h"
#include "core/request.h"

enum form { FORM_BLOCKING, FORM_NONBLOCKING, FORM_PERSISTENT };

int coll_run(struct comm *comm, const struct coll_call *call);

/* The same, with a prelude that counts as part of the call. */
typedef void coll_prelude(void *subject);
int coll_run_after(struct comm *comm, const struct coll_call *call, coll_prelude *prelude,
                   void *subject);

/* The long way, which suits any call. */
int coll_run_as_request(struct comm *comm, const struct coll_call *call);

/* Never waits. Copies what it needs of `call`, and retains its objects. */
int coll_start(struct comm *comm, const struct coll_call *call, struct request **request);

/* The same for a persistent request, which is left inactive. */
int coll_prepare(struct comm *comm, const struct coll_call *call, struct request **request);

/* Read the selection tables, and free what all communicators share. */
int coll_init(void);

/* Fails if some ranks' calls have differed, and no call has noticed. */
int coll_finish(void);
