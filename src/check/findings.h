/* Reporting what the checker finds. A finding never changes what the call does. */
#pragma once

#include "base/settings.h"
#include "core/comm.h"
#include "data/buffer.h"
#include "job/diagnosis/finding.h"

enum check_kind {
    CHECK_TYPES,
    CHECK_BUFFERS,
    CHECK_CONFLICTS,
    CHECK_BUFFERING,
    CHECK_LEAKS,
    CHECK_BOUNDS,
    CHECK_KIND_COUNT
};

/* Reads TUTTI_CHECK_SKIP. */
int findings_open(void);
bool check_wants(enum check_kind kind);

/* Whether to report what the standard forbids, but working programs often do without harm. */
static inline bool check_is_strict(void) { return settings.check == CHECK_STRICT; }

COLD PRINTF_LIKE(3) struct finding_call
    finding_call(process_t process, const struct call_site *site, const char *format, ...);

/* `second` may be NULL. Any locks may be held. */
COLD PRINTF_LIKE(4) void finding_report(enum check_kind kind, const struct finding_call *first,
                                        const struct finding_call *second, const char *format, ...);

/* Of something that the standard allows. Only a strict check fails for it. */
COLD void finding_warn(enum check_kind kind, const struct finding_call *call, const char *title);

/* Part of a finding's text, which lasts to the end of its expression. */
struct phrase {
    char text[96];
};

/* Such as "4 MPI_INT", and "on MPI_COMM_WORLD". */
struct phrase phrase_of_data(int64_t count, const char *type_name);
struct phrase phrase_of_buffer(const struct buffer *buffer);
struct phrase phrase_of_comm(const struct comm *comm);

/* Zeroed. To go on without would mean a check that passes unmade, so this ends the job. */
void *check_allocate(size_t bytes);

/* The same, for a struct that begins with a struct object and owns nothing. */
void *check_allocate_object(size_t bytes);

/* Makes room for an item after the first `count`, in an array that only this has grown. */
void *check_grow(void *array, int64_t count, size_t item_bytes);
