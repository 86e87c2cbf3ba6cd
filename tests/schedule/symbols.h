/* Symbolic data: expressions over the ranks' inputs, and memory that holds them. */
#pragma once

#include "base/basics.h"

/* Terms are numbered, and equal expressions have equal numbers. Term r is rank r's input. */
struct term {
    int left, right; /* the operands; unused in an input */
    int first, last; /* its outermost inputs */
    bool is_run;     /* its inputs are the ranks from first to last, in order */
    int visit;
};

struct terms {
    struct term *all;
    int input_count, count, room;
    int *by_operands; /* a hash table, at most half full */
    int visit;
};

enum { TERM_UNSET = -1 };

struct terms terms_create(int input_count);
void terms_destroy(struct terms *terms);

/* left op right, for an operation that is neither associative nor commutative. */
int terms_combine(struct terms *terms, int left, int right);

struct census {
    int inputs; /* different ones */
    int lowest, highest;
    bool repeats;
};

struct census terms_census(struct terms *terms, int term);

/* The bytes from `address` on are those of `term` from `position` on. */
struct stretch {
    int64_t address, bytes, position;
    int term;
};

/* Stretches in the order of their addresses, with no two that could be one. */
struct memory {
    struct stretch *stretches;
    int count, room;
};

/* What lies at `address`, as far as it is one stretch, and for at most `limit` bytes. */
struct stretch memory_read(const struct memory *memory, int64_t address, int64_t limit);
void memory_write(struct memory *memory, struct stretch stretch);
