#include "mpiexec/placement/picture.h"

#include "mpiexec/fail.h"
#include "mpiexec/placement/cpus.h"

#include <stdio.h>

static char mark_of(const cpu_set_t *core, const struct seat *seat) {
    if (!seat->is_bound)
        return seat->first_cpu >= 0 && CPU_ISSET(seat->first_cpu, core) ? 'o' : '.';
    cpu_set_t both;
    CPU_AND(&both, core, &seat->cpus);
    return CPU_EQUAL(&both, core) ? '#' : CPU_COUNT(&both) ? '+' : '.';
}

static bool are_apart(struct parts parts, const cpu_set_t *core) {
    return parts_index_of(parts, cpus_first(core - 1)) != parts_index_of(parts, cpus_first(core));
}

static void draw(const struct seat *seat, FILE *stream) {
    static struct parts packages, nodes, cores;
    if (!cores.sets) {
        packages = parts_find(LEVEL_PACKAGE, cpus_allowed());
        nodes = parts_find(LEVEL_NUMA, cpus_allowed());
        cores = parts_find(LEVEL_CORE, cpus_allowed());
    }
    for (const cpu_set_t *core = cores.sets; core < cores.sets + cores.count; core++) {
        if (core == cores.sets)
            fputc('[', stream);
        else if (are_apart(packages, core))
            fputs("][", stream);
        else if (are_apart(nodes, core))
            fputc('|', stream);
        fputc(mark_of(core, seat), stream);
    }
    if (cores.count) fputs("] ", stream);
}

static void list(const cpu_set_t *cpus, FILE *stream) {
    const char *separator = CPU_COUNT(cpus) > 1 ? "s " : " ";
    for (int first = 0, end; first < CPU_SETSIZE; first = end + 1) {
        for (end = first; CPU_ISSET(end, cpus);) end++;
        if (end == first) continue;
        fprintf(stream, "%s%d", separator, first);
        if (end > first + 1) fprintf(stream, "-%d", end - 1);
        separator = ",";
    }
}

char *picture_of_seat(int rank, const char *host, const struct seat *seat) {
    char *text = NULL;
    size_t length;
    FILE *stream = must_exist(open_memstream(&text, &length));
    fprintf(stream, "rank %d on %s: ", rank, host);
    draw(seat, stream);
    fputs(seat->is_bound ? "bound to CPU" : "not bound", stream);
    if (seat->is_bound)
        list(&seat->cpus, stream);
    else if (seat->first_cpu >= 0)
        fprintf(stream, ", starts on CPU %d", seat->first_cpu);
    fputc('\n', stream);
    must(fclose(stream), "draw a rank's place");
    return text;
}
