/* A stand-in is the leader of a pretended host, and a real process. It runs no algorithm: it takes
 * whatever rank 0 sends it, and sends zeros wherever rank 0 awaits something from it. Zeros change
 * no sum, and in the library's own agreements they mean consent. */
#pragma once

/* On rank 0, which from now on tells other_hosts.py whom it sends to and what it awaits. */
void stand_ins_summon(const char *orders_path);

/* Follows the orders on stdin, until that ends. */
void stand_in_serve(void);
