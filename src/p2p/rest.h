/* Between its last session and the next, a process rests: no other needs it, so it may stay outside
 * MPI, or end without its exit handlers. */
#pragma once

/* Call when the last session's requests are complete. Waits only for processes that have yet to
 * take what this one sent them. */
void rest_begin(void);
void rest_end(void);

/* Call on finishing with some peers, so that they can rest without this process's help. */
void rest_release_peers(void);
