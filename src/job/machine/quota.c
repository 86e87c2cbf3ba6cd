#include "job/machine/quota.h"

#include "base/kernel_text.h"

#include <stdlib.h>
#include <string.h>

/* Both return a number of CPUs, which is not positive if the group has no quota. */
static double quota_v1(const char *group) {
    struct kernel_text text;
    double quota =
        strtod(kernel_text_read(&text, "/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", group), NULL);
    if (quota <= 0) return 0;
    return quota /
           strtod(kernel_text_read(&text, "/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", group), NULL);
}

static double quota_v2(const char *group) {
    struct kernel_text text;
    char *period;
    double quota = strtod(kernel_text_read(&text, "/sys/fs/cgroup%s/cpu.max", group), &period);
    return quota <= 0 ? 0 : quota / strtod(period, NULL);
}

/* Every ancestor's quota counts. In a container, only the top of the path may be visible. */
static double limit_by_group(double capacity, char *group, double (*quota_of)(const char *)) {
    if (!strcmp(group, "/")) *group = '\0';
    for (;;) {
        double quota = quota_of(group);
        if (quota > 0 && quota < capacity) capacity = quota;
        char *slash = strrchr(group, '/');
        if (!slash) return capacity;
        *slash = '\0';
    }
}

double quota_limit_cpus(double capacity) {
    struct kernel_text text;
    char *lines = kernel_text_read(&text, "/proc/self/cgroup");
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line) continue;
        if (!*controllers) capacity = limit_by_group(capacity, line, quota_v2);
        for (char *name; (name = strsep(&controllers, ","));)
            if (!strcmp(name, "cpu")) capacity = limit_by_group(capacity, line, quota_v1);
    }
    return capacity;
}
