/* A circular, doubly linked list whose links live inside the listed objects. */
#pragma once

#include "base/basics.h"

struct list {
    struct list *next, *previous;
};

/* The loop's body may remove `link`, but no other. */
#define LIST_FOR_EACH(link, head)                                                                  \
    for (struct list *link = (head)->next, *link##_after = (link)->next; (link) != (head);         \
         (link) = link##_after, link##_after = (link)->next)

static inline void list_init(struct list *list) { list->next = list->previous = list; }
static inline bool list_is_empty(const struct list *list) { return list->next == list; }

static inline void list_append(struct list *list, struct list *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Leaves `link` as an empty list, so removing it again is harmless. */
static inline void list_remove(struct list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}
