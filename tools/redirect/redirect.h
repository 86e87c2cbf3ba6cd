/* Making programs that were linked against another MPI library load Tutti's. */
#pragma once

#define REDIRECT_MODULE "libtutti_redirect.so"

/* NAME=value strings, ending with NULL. */
struct redirection {
    char *entries[6];
};

/* What to set for a command that would otherwise inherit this process's environment. `path` is its
 * program. This follows TUTTI_REDIRECT, so the settings must be loaded. */
struct redirection redirect_command(const char *path, char *const *words);
