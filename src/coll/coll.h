/* Running a collective on a communicator. */
#pragma once

#include "coll/call.h"
#include "core/request.h"

int coll_run(struct comm *comm, const struct coll_call *call);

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
