/* The file systems that hosts share, and the ways in which they are not like a local one. */
#pragma once

#include <stdbool.h>

enum file_system { FILE_SYSTEM_OTHER, FILE_SYSTEM_NFS, FILE_SYSTEM_LUSTRE, FILE_SYSTEM_BEEGFS };

enum file_system file_system_of(int descriptor);

/* An NFS client remembers for up to a minute what a name led to, or that it led to nothing. This
 * makes it notice what other hosts have made, removed and renamed along the path. */
void file_system_refresh(const char *path);

/* For a file that another host is known to have made, but that a refresh has not revealed. */
void file_system_forget_absence(const char *path);

/* Whether the mount is of a kind whose fcntl locks may not reach other hosts. */
bool file_system_has_local_locks(int descriptor);
