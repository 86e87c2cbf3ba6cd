#include "mpiexec/placement/cpu_list.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

#include <string.h>

enum { MOST_DIGITS = 6, TO_THE_END = -1, NO_PACKAGE = -1 };

struct range {
    int first, last;
};

struct item {
    struct range packages, cpus;
};

static const struct item across_the_host = {{NO_PACKAGE, NO_PACKAGE}, {0, 0}};

static bool skip(const char **text, char sign) { return **text == sign && ++*text; }

static bool take_number(const char **text, int *number) {
    size_t length = strspn(*text, "0123456789");
    if (!length || length > MOST_DIGITS) return false;
    *number = (int)strtol(*text, NULL, 10);
    *text += length;
    return true;
}

static bool take_range(const char **text, struct range *range) {
    *range = (struct range){0, TO_THE_END};
    if (skip(text, '*')) return true;
    if (!take_number(text, &range->first)) return false;
    range->last = range->first;
    return !skip(text, '-') || (take_number(text, &range->last) && range->last >= range->first);
}

/* An item keeps the package of the one before it, until a semicolon. */
static bool take_item(const char **text, struct item *item) {
    if (skip(text, ';'))
        *item = across_the_host;
    else
        skip(text, ',');
    if (!take_range(text, &item->cpus)) return false;
    if (skip(text, ':')) {
        item->packages = item->cpus;
        if (!take_range(text, &item->cpus)) return false;
    }
    return !**text || **text == ',' || **text == ';';
}

bool cpu_list_is_valid(const char *text) {
    for (struct item item = across_the_host; take_item(&text, &item);)
        if (!*text) return true;
    return false;
}

static void add(struct parts *found, cpu_set_t set) {
    found->sets = must_exist(reallocarray(found->sets, (size_t)found->count + 1, sizeof set));
    found->sets[found->count++] = set;
}

static char *add_range(struct range range, enum level level, const cpu_set_t *within,
                       struct parts *found) {
    struct parts parts = parts_find(level, within);
    int last = range.last == TO_THE_END ? (int)max64(parts.count - 1, 0) : range.last;
    for (int i = range.first; i <= last && last < parts.count; i++) add(found, parts.sets[i]);
    free(parts.sets);
    if (last < parts.count) return NULL;
    return must_format("there is no %s %d among the %d that may be used", parts_noun(level), last,
                       parts.count);
}

static char *add_item(struct item item, enum level level, struct parts *found) {
    if (item.packages.first == NO_PACKAGE)
        return add_range(item.cpus, level, cpus_allowed(), found);
    struct parts packages = {0};
    char *error = add_range(item.packages, LEVEL_PACKAGE, cpus_allowed(), &packages);
    for (int i = 0; i < packages.count && !error; i++)
        error = add_range(item.cpus, level, &packages.sets[i], found);
    free(packages.sets);
    return error;
}

char *cpu_list_find(const char *text, enum level level, struct parts *found) {
    *found = (struct parts){0};
    if (!cpu_list_is_valid(text)) return must_format("\"%.80s\" is no list of cores", text);
    char *error = NULL;
    for (struct item item = across_the_host; !error && *text && take_item(&text, &item);)
        error = add_item(item, level, found);
    return error;
}

bool cpu_list_of_kernel_is_valid(const char *text) {
    for (struct range range; take_range(&text, &range) && range.last != TO_THE_END; text++)
        if (*text != '+' && *text != ',') return !*text;
    return false;
}

char *cpu_list_find_of_kernel(const char *text, struct parts *found) {
    *found = (struct parts){0};
    if (!cpu_list_of_kernel_is_valid(text))
        return must_format("\"%.80s\" is no list of CPUs", text);
    cpu_set_t set;
    CPU_ZERO(&set);
    for (struct range range; take_range(&text, &range);) {
        for (int cpu = range.first; cpu <= range.last; cpu++) {
            if (!CPU_ISSET(cpu, cpus_allowed()))
                return must_format("CPU %d is not among those that may be used", cpu);
            CPU_SET(cpu, &set);
        }
        if (skip(&text, '+')) continue;
        add(found, set);
        CPU_ZERO(&set);
        skip(&text, ',');
    }
    return NULL;
}
