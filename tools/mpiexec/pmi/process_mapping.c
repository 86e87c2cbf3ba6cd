#include "mpiexec/pmi/process_mapping.h"

#include <stdio.h>

static int run_length(const int32_t *host_of, int size, int first) {
    int end = first;
    while (end < size && host_of[end] == host_of[first]) end++;
    return end - first;
}

static bool repeats_after(const int32_t *host_of, int size, int period) {
    for (int rank = period; rank < size; rank++)
        if (host_of[rank] != host_of[rank - period]) return false;
    return true;
}

bool process_mapping_write(const int32_t *host_of, int size, char *text, size_t capacity) {
    if (!host_of) return (size_t)snprintf(text, capacity, "(vector,(0,1,%d))", size) < capacity;
    size_t used = (size_t)snprintf(text, capacity, "(vector");
    for (int rank = 0; used < capacity && (!rank || !repeats_after(host_of, size, rank));) {
        int first = host_of[rank], each = run_length(host_of, size, rank), hosts = 0;
        while (rank < size && host_of[rank] == first + hosts &&
               run_length(host_of, size, rank) == each) {
            rank += each;
            hosts++;
        }
        used += (size_t)snprintf(text + used, capacity - used, ",(%d,%d,%d)", first, hosts, each);
    }
    return used < capacity && used + (size_t)snprintf(text + used, capacity - used, ")") < capacity;
}
