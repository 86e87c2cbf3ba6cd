/* Array sections as buffers. MPI works on a contiguous copy of a section that has gaps, as the
 * standard describes, so every datatype and every call means the same as with a whole array. */
#pragma once

#include "base/basics.h"
#include "descriptor.h"
#include "services.h"

struct section_copy;

/* Why a buffer is refused. These are no error classes. */
enum { SECTION_HAS_GAPS = -1, SECTION_IS_TEMPORARY = -2 };

/* How long MPI needs a buffer. A one-sided call without a request can wait until it is done. */
enum section_use { USED_IN_CALL, USED_UNTIL_SETTLED, USED_UNTIL_COMPLETE, USED_AT_EACH_START };

/* Gives the address for the C call. Any copy joins `copies`, the list of this call's. */
int section_open(const struct descriptor *section, enum section_use use, bool is_writable,
                 struct section_copy **copies, void **address);

/* For calls that keep the address itself. */
int section_require_lasting(const struct descriptor *section);
int section_require_contiguous(const struct descriptor *section);

/* These store what MPI wrote and free the copies: now, when the request ends, or once the
 * one-sided operation is complete at the origin. `error` is the C call's. */
void section_copies_finish(struct section_copy *copies);
void section_copies_hand_over(struct section_copy *copies, int error, void *request_or_file);
int section_copies_settle(struct section_copy *copies, const char *call, int error, const int *win,
                          const int *rank);
