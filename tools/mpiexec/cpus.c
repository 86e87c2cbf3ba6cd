#include "cpus.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM "/sys/devices/system/"

struct text {
    char bytes[4 * KIB];
};

/* A file that cannot be read is empty. */
PRINTF_LIKE(2) static char *read_text(struct text *text, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text->bytes, sizeof text->bytes - 1);
    if (file >= 0) close(file);
    text->bytes[max64(length, 0)] = '\0';
    return text->bytes;
}

const cpu_set_t *cpus_allowed(void) {
    static cpu_set_t allowed;
    if (CPU_COUNT(&allowed) == 0 && sched_getaffinity(0, sizeof allowed, &allowed))
        memset(&allowed, 0xff, sizeof allowed); /* the machine has more than a set can hold */
    return &allowed;
}

/* The allowed CPUs in a list such as "0-3,8". */
static cpu_set_t parse_list(char *list) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (char *range; (range = strsep(&list, ",")) && *range;) {
        long first = strtol(range, &range, 10);
        long last = *range == '-' ? strtol(range + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last; cpu++) CPU_SET(cpu, &set);
    }
    CPU_AND(&set, &set, cpus_allowed());
    return set;
}

cpu_set_t cpus_of_core(int cpu) {
    struct text text;
    cpu_set_t set =
        parse_list(read_text(&text, SYSTEM "cpu/cpu%d/topology/thread_siblings_list", cpu));
    CPU_SET(cpu, &set);
    return set;
}

static bool holds_only_some(char *list) {
    cpu_set_t set = parse_list(list);
    return CPU_COUNT(&set) > 0 && !CPU_EQUAL(&set, cpus_allowed());
}

bool cpus_span_domains(void) {
    struct text text;
    unsigned cpu, node;
    return !getcpu(&cpu, &node) &&
           (holds_only_some(read_text(&text, SYSTEM "node/node%u/cpulist", node)) ||
            holds_only_some(
                read_text(&text, SYSTEM "cpu/cpu%u/cache/index3/shared_cpu_list", cpu)));
}

/* Both return a number of CPUs, which is not positive if the group has no quota. */
static double quota_v1(const char *group) {
    struct text text;
    double quota = strtod(read_text(&text, "/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", group), NULL);
    if (quota <= 0) return 0;
    return quota / strtod(read_text(&text, "/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", group), NULL);
}

static double quota_v2(const char *group) {
    struct text text;
    char *period;
    double quota = strtod(read_text(&text, "/sys/fs/cgroup%s/cpu.max", group), &period);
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

double cpus_capacity(void) {
    double capacity = CPU_COUNT(cpus_allowed());
    struct text text;
    char *lines = read_text(&text, "/proc/self/cgroup");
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

int cpus_usable_cores(void) {
    cpu_set_t seen;
    CPU_ZERO(&seen);
    int cores = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus_allowed()) || CPU_ISSET(cpu, &seen)) continue;
        cpu_set_t core = cpus_of_core(cpu);
        CPU_OR(&seen, &seen, &core);
        cores++;
    }
    return (int)max64(1, min64(cores, (int64_t)cpus_capacity()));
}
