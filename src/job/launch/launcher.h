/* What the library needs from whatever started its process. */
#pragma once

#include "job/job.h"
#include "job/memory/node_memory.h"

struct failure_notice;

struct launcher {
    bool (*is_present)(void); /* judged from the environment */
    /* Fills in `job`, and opens this host's node memory. Leaves `memory_file` alone if the process
     * is no rank after all, but something that a rank ran. */
    int (*join)(int *memory_file);

    /* See the job_ functions of these names. Only a job that spans hosts calls them. */
    int (*publish_address)(void);
    int (*fetch_address)(int rank); /* into node memory; now, or later */
    void (*fence_begin)(void);
    bool (*fence_is_over)(void);

    /* NULL if the launcher sees to dead ranks itself. */
    void (*watch)(void);
    void (*note_death)(int rank);

    void (*report_spawned_failure)(int exit_code); /* NULL if the job cannot spawn */
    void (*answer)(const struct probe_answer *answer);
    /* NULL if the launcher cannot do these, or has no use for them. */
    void (*post_notice)(const struct failure_notice *notice);
    void (*note_scratch_file)(const char *path);
    bool (*report_leftovers)(const char *description);
    bool (*report_finding)(const struct finding *finding);
    void (*resume)(void);
    void (*rest)(void);

    void (*leave)(void);
    /* These two ask for the job's end, and return whether the launcher will print the reason. The
     * second may be NULL. */
    bool (*abort)(int exit_code, const char *message);
    bool (*abandon)(int missing_rank, const struct probe_answer *wait);
};

extern const struct launcher launcher_own, launcher_foreign;

/* Has launcher_own's reports go to a watcher, at the other end of this line. */
void launcher_own_use_line(int line);
bool launcher_own_report_death(int rank, const struct probe_answer *wait);

/* The variable's value, or -1 if it has none. */
long launcher_environment_number(const char *name);
