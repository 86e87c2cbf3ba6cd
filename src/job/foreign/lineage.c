#include "job/foreign/lineage.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/kernel_text.h"
#include "job/launch/bootstrap.h"
#include "job/launch/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pid_t parent_of(pid_t process) {
    struct kernel_text text;
    const char *field = strstr(kernel_text_read(&text, "/proc/%d/status", process), "\nPPid:");
    return field ? (pid_t)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;
}

struct lineage lineage_of_self(void) {
    struct lineage lineage = {0};
    pid_t ancestor = getppid();
    for (int i = 0; i < LINEAGE_LIMIT && ancestor > 1; i++, ancestor = parent_of(ancestor))
        lineage.ancestors[i] = ancestor;
    return lineage;
}

int lineage_find_common(const struct lineage *other) {
    struct lineage own = lineage_of_self();
    for (int i = 0; i < LINEAGE_LIMIT && other->ancestors[i]; i++)
        for (int j = 0; j < LINEAGE_LIMIT; j++)
            if (own.ancestors[j] == other->ancestors[i]) return i;
    return LINEAGE_LIMIT;
}

/* The name of an empty mapping, which only the same user can see or make in a process. */
struct mark {
    char name[32];
};

static struct mark mark_of_task(void) {
    static const char *const variables[] = {"PMI_FD",    "PMI_PORT",     "PMI_ID",
                                            "PMI_RANK",  "PMI_SIZE",     "PMIX_NAMESPACE",
                                            "PMIX_RANK", "SLURM_JOB_ID", "SLURM_STEP_ID"};
    uint64_t hash = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        hash = hash_text(hash, getenv(variables[i]) ?: "");
    struct mark mark;
    snprintf(mark.name, sizeof mark.name, "tutti-task-%016llx", (unsigned long long)hash);
    return mark;
}

int lineage_mark_as_task(void) {
    int file = memfd_create(mark_of_task().name, MFD_CLOEXEC);
    bool is_made = file >= 0 && mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, file, 0) != MAP_FAILED;
    int error =
        is_made ? MPI_SUCCESS : error_new(MPI_ERR_OTHER, "cannot map a page: %s", strerror(errno));
    if (file >= 0) close(file);
    return error;
}

static bool has_mark(pid_t process, const struct mark *mark) {
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", process);
    FILE *maps = fopen(path, "re");
    if (!maps) return false;
    bool is_found = false;
    for (size_t capacity = 0; !is_found && getline(&line, &capacity, maps) > 0;)
        is_found = strstr(line, mark->name);
    free(line);
    fclose(maps);
    return is_found;
}

bool lineage_descends_from_task(void) {
    struct mark mark = mark_of_task();
    struct lineage lineage = lineage_of_self();
    /* A Hydra that a rank runs may give its tasks the very variables that the rank has. */
    pid_t launcher = bootstrap_peer((int)launcher_environment_number("PMI_FD"));
    for (int i = 0; i < LINEAGE_LIMIT && lineage.ancestors[i]; i++) {
        if (has_mark(lineage.ancestors[i], &mark)) return true;
        if (lineage.ancestors[i] == launcher) return false;
    }
    /* What was started in the background has lost its parent, but not its group or its task. */
    return has_mark(getpgrp(), &mark) ||
           has_mark((pid_t)launcher_environment_number("SLURM_TASK_PID"), &mark);
}
