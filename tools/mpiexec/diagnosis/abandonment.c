#include "mpiexec/diagnosis/abandonment.h"

#include "mpiexec/diagnosis/source_lines.h"
#include "mpiexec/fail.h"
#include "mpiexec/verdict.h"

char *abandonment_describe(struct probe_answer *wait) {
    static bool has_described;
    char *call = wait->site.call, *text = wait->description.text;
    make_printable(call, sizeof wait->site.call, false);
    make_printable(text, sizeof wait->description.text, false);
    if (has_described || !*call) return must_format("%s", "");
    has_described = true;
    const char *place = source_line_of(&wait->site);
    char *words = must_format(" in %s%s%s%s%s%s", call, *place ? " at " : "", place,
                              *text ? " (" : "", text, *text ? ")" : "");
    source_lines_forget();
    return words;
}

void abandonment_note_death(int dead, int witness, struct probe_answer *wait) {
    char *words = abandonment_describe(wait),
         *clause = must_format(", while rank %d is%s", witness, words);
    verdict_record(VERDICT_FATAL, EXIT_FAILURE, "rank %d has ended without calling MPI_Finalize%s",
                   dead, *words ? clause : "");
    free(clause);
    free(words);
}
