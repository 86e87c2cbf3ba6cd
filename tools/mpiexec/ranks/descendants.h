#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Makes this process the parent of all its orphaned descendants, so that none can slip away. */
void descendants_adopt(void);

/* Fills in the children that are not spared, as far as they fit, and returns how many it has. */
enum { DESCENDANTS_AT_ONCE = 1024 };
int descendants_list_children(bool (*is_spared)(pid_t), pid_t children[DESCENDANTS_AT_ONCE]);

/* Kills them all, and waits until they have gone. `is_spared`, if not NULL, exempts children. */
void descendants_kill(bool (*is_spared)(pid_t));
