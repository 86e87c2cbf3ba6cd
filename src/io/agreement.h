/* How the ranks of a collective call on a file learn of each other's errors. */
#pragma once

#include "coll/coll.h"
#include "io/file.h"

/* A rank's error as a number: 0 for success. The largest is that of the first rank that failed. */
int64_t verdict_of(const struct file *file, int error);

/* This rank's own error, or else one of the class that the largest verdict has. */
int verdict_apply(const struct file *file, int64_t verdict, int error);

/* Describes a reduction, in place, of 64-bit integers. */
struct coll_call agreement_call(enum coll_kind kind, MPI_Op op, int64_t *values, int count);

void file_await_collectives(struct file *file);

/* Passes on the error of one of a call's inner collectives or messages, but ends the job if that
 * ran out of memory: the others are waiting for it, and would take the next one for it. */
int agreement_check_taken_part(const struct file *file, int error);

enum { AGREEMENT_LIMIT = 16 };

/* Waits for the file's earlier collective accesses and for all ranks. Fails on all if `error` is
 * set on any; otherwise replaces each value with the largest among the ranks. Any of them may then
 * act on what the others have written. */
int file_agree(struct file *file, int error, int64_t *values, int count);

/* Ranks that agree on a value and on its complement can tell whether all gave the same. */
#define MUST_MATCH(value) (value), ~(int64_t)(value)
int agreement_check_match(const int64_t pair[2], const char *what);

/* file_agree, on one argument that must match. */
int file_agree_on(struct file *file, int error, const char *argument, int64_t value);
