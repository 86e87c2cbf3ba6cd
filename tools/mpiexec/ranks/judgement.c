/* What a rank's exit means for the job. */
#include "mpiexec/fail.h"
#include "mpiexec/ranks/rank.h"
#include "mpiexec/verdict.h"

#include <stdio.h>
#include <sys/wait.h>

static void record_death(const struct rank *rank, const char *how) {
    if (rank->launch->plan.survives_deaths)
        verdict_record(VERDICT_WARNING, EXIT_SUCCESS,
                       "warning: rank %d %s; the job went on without it", rank->number, how);
    else
        verdict_record(VERDICT_DEATH, rank->exit_code, "rank %d %s", rank->number, how);
}

void rank_judge_exit(struct rank *rank, int status) {
    char how[160];
    bool uses_pmi = rank->pmi.stage == PMI_JOINED || rank->pmi.stage == PMI_AT_BARRIER;
    bool has_finalized = !uses_pmi && (rank->has_joined ? rank->has_finalized : rank->pmi.stage);
    if (WIFSIGNALED(status)) {
        rank->exit_code = EXIT_SIGNAL_BASE + WTERMSIG(status);
        snprintf(how, sizeof how, "was killed by signal %d, %s", WTERMSIG(status),
                 verdict_signal_name(WTERMSIG(status)));
        record_death(rank, how);
    } else if (WEXITSTATUS(status)) {
        rank->exit_code = WEXITSTATUS(status);
        const char *when = has_finalized                  ? " after MPI_Finalize"
                           : rank->has_joined || uses_pmi ? " before MPI_Finalize"
                                                          : "";
        snprintf(how, sizeof how, "exited with code %d%s", rank->exit_code, when);
        if (has_finalized)
            verdict_record(VERDICT_FAILED_LATE, rank->exit_code, "rank %d %s", rank->number, how);
        else
            record_death(rank, how);
    } else if (uses_pmi && rank->launch->plan.rank_count > 1) {
        rank->exit_code = EXIT_FAILURE; /* its library would wait for it for ever */
        record_death(rank, "exited without calling MPI_Finalize");
    }
}
