#include "mpiexec/diagnosis/rank_list.h"

enum { MOST_RANGES = 6 };

void rank_list_print(FILE *out, const int *ranks, int count) {
    fputs(ranks[0] == ranks[count - 1] ? "rank " : "ranks ", out);
    for (int i = 0, ranges = 0; i < count; i++, ranges++) {
        if (ranges == MOST_RANGES) {
            fprintf(out, " and %d more", count - i);
            return;
        }
        int first = ranks[i];
        while (i + 1 < count && ranks[i + 1] <= ranks[i] + 1) i++;
        fprintf(out, ranges ? ", %d" : "%d", first);
        if (ranks[i] != first) fprintf(out, "-%d", ranks[i]);
    }
}
