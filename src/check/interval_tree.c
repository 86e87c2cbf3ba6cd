#include "check/interval_tree.h"

#include "base/hash.h"

static uint64_t priority_of(const struct interval_node *node) {
    return hash_number(hash_number(0, (uintptr_t)node), 0);
}

/* Which child of `node` leads to the interval. Addresses break ties. */
static int side_of(const struct interval_node *interval, const struct interval_node *node) {
    if (interval->run.start != node->run.start) return interval->run.start > node->run.start;
    return (uintptr_t)interval > (uintptr_t)node;
}

static void update(struct interval_node *node) {
    node->highest_end = node->run.end;
    for (int side = 0; side < 2; side++)
        if (node->children[side] && node->children[side]->highest_end > node->highest_end)
            node->highest_end = node->children[side]->highest_end;
}

/* Makes a child the root. */
static void rotate(struct interval_node **tree, int side) {
    struct interval_node *root = *tree, *child = root->children[side];
    root->children[side] = child->children[!side];
    child->children[!side] = root;
    *tree = child;
    update(root);
}

void interval_insert(struct interval_node **tree, struct interval_node *interval) {
    if (*tree) {
        int side = side_of(interval, *tree);
        interval_insert(&(*tree)->children[side], interval);
        if (priority_of((*tree)->children[side]) > priority_of(*tree)) rotate(tree, side);
    } else {
        *interval = (struct interval_node){.run = interval->run};
        *tree = interval;
    }
    update(*tree);
}

void interval_remove(struct interval_node **tree, struct interval_node *interval) {
    struct interval_node *left = interval->children[0], *right = interval->children[1];
    if (*tree == interval && !(left && right)) {
        *tree = left ?: right;
        return;
    }
    if (*tree == interval) rotate(tree, priority_of(right) > priority_of(left));
    interval_remove(&(*tree)->children[side_of(interval, *tree)], interval);
    update(*tree);
}

bool interval_visit(struct interval_node *tree, struct run run, interval_visitor *visit,
                    void *subject) {
    if (!tree || tree->highest_end <= run.start) return true;
    if (!interval_visit(tree->children[0], run, visit, subject)) return false;
    if (tree->run.start >= run.end) return true;
    return (!runs_meet(tree->run, run) || visit(tree, subject)) &&
           interval_visit(tree->children[1], run, visit, subject);
}
