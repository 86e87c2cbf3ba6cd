/* The file systems that hosts share, and the ways in which they are not like a local one. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

enum file_system { FILE_SYSTEM_OTHER, FILE_SYSTEM_NFS, FILE_SYSTEM_LUSTRE, FILE_SYSTEM_BEEGFS };

enum file_system file_system_of(int descriptor);

/* A number that hosts can compare, to know without writing that they share a folder in which they
 * may all make files. It is 0 where that cannot be known. `witness` is a file that they have open.
 */
uint64_t file_system_identify(const char *folder, int witness);

/* The size of the file's stripes, or else of its blocks; 0 if it has neither. */
int64_t file_system_stripe_bytes(int descriptor);

/* An NFS client remembers for up to a minute what a name led to, or that it led to nothing. This
 * makes it notice what other hosts have made, removed and renamed along the path. */
void file_system_refresh(const char *path);

/* For a file that another host is known to have made, but that a refresh has not revealed. */
void file_system_forget_absence(const char *path);

/* Sleeps between tries at something that another host holds: longer after more, up to a limit. */
void file_system_back_off(int *tries);

/* As F_OFD_SETLKW. Returns false, and sets errno, if it fails. */
bool file_system_await_lock(enum file_system system, int descriptor, struct flock *lock);

/* Whether the mount is of a kind whose fcntl locks may not reach other hosts. */
bool file_system_has_local_locks(int descriptor);

/* Whether stores to a mapping of the file are known to change those bytes alone, for all to see. */
bool file_system_is_coherent(int descriptor);
