#include "mpiexec/diagnosis/leftovers.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"

#include <stdio.h>
#include <string.h>

static bool *has_reported; /* by rank, since a script may run several programs */
static int count, lowest;
static char *of_lowest;

void leftovers_note(const struct launch *launch, int rank, const char *description) {
    struct bytes text = {(char *)description, .length = strlen(description) + 1};
    if (!tree_is_root())
        return tree_send_up(message_with(launch_message(launch, MESSAGE_LEFTOVERS, rank, 0), text));
    if (!has_reported) has_reported = must_allocate((size_t)launch->plan.rank_count, sizeof(bool));
    if (has_reported[rank]) return;
    has_reported[rank] = true;
    if (count++ && rank > lowest) return;
    lowest = rank;
    free(of_lowest);
    of_lowest = must_format("%s", description);
}

bool leftovers_take(const struct launch *launch, const struct message *message) {
    struct reader reader = reader_of(message);
    const char *description = reader_text(&reader);
    if (!reader.has_failed) leftovers_note(launch, message->rank, description);
    return !reader.has_failed;
}

void leftovers_announce(void) {
    char others[64] = "";
    if (count > 1)
        snprintf(others, sizeof others, "; %d more rank%s had leftovers", count - 1,
                 count > 2 ? "s" : "");
    if (count) fprintf(stderr, BOOTSTRAP_LEFTOVERS_LINE, lowest, of_lowest, others);
}
