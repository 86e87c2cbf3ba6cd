/* Finding the intervals that meet another. It is a treap whose nodes live inside the listed
 * objects, and a tree is a pointer to its root. */
#pragma once

#include "check/runs.h"

struct interval_node {
    struct run run;
    uintptr_t highest_end; /* in its subtree */
    struct interval_node *children[2];
};

void interval_insert(struct interval_node **tree, struct interval_node *interval);
void interval_remove(struct interval_node **tree, struct interval_node *interval);

/* Visits those that meet `run` until a visit returns false, and then returns that. */
typedef bool interval_visitor(struct interval_node *interval, void *subject);
bool interval_visit(struct interval_node *tree, struct run run, interval_visitor *visit,
                    void *subject);
