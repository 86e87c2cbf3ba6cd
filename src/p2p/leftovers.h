#pragma once

/* Reports it if the program has left messages unreceived or requests pending. Only for when no
 * session can follow, since an unexpected message may be meant for one. */
void leftovers_report(void);
