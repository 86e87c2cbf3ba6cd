/* Putting a wait into words. */
#pragma once

#include "core/comm.h"
#include "job/diagnosis/probe_answer.h"
#include "job/wait/wait.h"

/* These add to the plot, and a line to the notes. */
PRINTF_LIKE(2) void description_add(struct wait_description *description, const char *format, ...);
PRINTF_LIKE(2) void description_note(struct wait_description *description, const char *format, ...);

/* Such as " on MPI_COMM_WORLD". */
void description_add_comm(struct wait_description *description, const struct comm *comm);

/* Such as "rank 2", with its rank in the job if that differs, or "any rank". */
void description_add_peer(struct wait_description *description, const struct comm *comm, int rank);

/* The subject of the first is just a text. */
wait_describer describe_as_text, describe_request;
