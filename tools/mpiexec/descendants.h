#pragma once

/* Makes this process the parent of all its orphaned descendants, so that none can slip away. */
void descendants_adopt(void);

/* Kills them all, and waits until they have gone. */
void descendants_kill(void);
