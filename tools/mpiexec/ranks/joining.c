#include "mpiexec/ranks/joining.h"

#include "job/launch/bootstrap.h"
#include "mpiexec/agents/rounds.h"
#include "mpiexec/diagnosis/debugger.h"
#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/ranks/rank.h"
#include "mpiexec/verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* A process that has connected, and is about to say hello. */
struct caller {
    struct launch *launch;
    int connection;
};

static struct rank *find_rank(struct launch *launch, int number) {
    for (int i = 0; i < launch->local_count; i++)
        if (launch->ranks->all[i].number == number) return &launch->ranks->all[i];
    return NULL;
}

static enum bootstrap_answer answer_to(const struct bootstrap_hello *hello, struct rank *rank) {
    struct bootstrap_version version = bootstrap_version();
    if (!rank || memcmp(&hello->version, &version, sizeof version) != 0) return ANSWER_REFUSED;
    rank_drop_member_if_dead(rank);
    if (rank->member) return ANSWER_TAKEN;
    if (rank->child) return ANSWER_JOINED;
    return rank->has_joined ? ANSWER_TAKEN : ANSWER_REFUSED;
}

void joining_note_library(struct launch *launch, int number, bool is_tutti) {
    const struct rank *rank = find_rank(launch, number);
    int *first_with = launch->ranks->first_with;
    if (rank->has_joined || rank->pmi.stage || first_with[is_tutti]) return;
    first_with[is_tutti] = 1 + number;
    if (first_with[!is_tutti])
        verdict_record(VERDICT_FATAL, EXIT_FAILURE,
                       "rank %d uses Tutti, but rank %d another MPI library; if that runs in a "
                       "container, let it see Tutti's folder",
                       first_with[true] - 1, first_with[false] - 1);
}

static void add_member(struct rank *rank, int connection, struct bootstrap_welcome *welcome) {
    struct launch *launch = rank->launch;
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "open a line to a rank");
    rank->member = bootstrap_peer(connection);
    if (rank->member != rank->child) debugger_note_process(launch, rank->number, rank->member);
    joining_note_library(launch, rank->number, true);
    rank->line = ends[0];
    rank->has_joined = true;
    rank->has_finalized = false;
    const struct round *round = rounds_current(launch, rank->number);
    welcome->key = round->key;
    welcome->size = launch->plan.rank_count;
    welcome->slot_count = launch->plan.universe_size;
    welcome->app_number = plan_app_of(&launch->plan, rank->number);
    welcome->first_cpu = launch->seats[local_index_of(rank)].first_cpu;
    welcome->crowded = launch->ranks->is_crowded;
    int descriptors[] = {[WELCOME_MEMORY] = round->memory_file, [WELCOME_LINE] = ends[1]};
    bootstrap_send(connection, welcome, sizeof *welcome, descriptors); /* if not, it hangs up */
    close(ends[1]);
    events_watch(rank->line, EPOLLIN, rank_hear, rank);
}

static void take_hello(void *subject) {
    struct caller *caller = subject;
    struct bootstrap_hello hello = {0};
    if (recv(caller->connection, &hello, sizeof hello, MSG_DONTWAIT) > 0) {
        struct rank *rank = find_rank(caller->launch, hello.rank);
        struct bootstrap_welcome welcome = {bootstrap_version(), .answer = answer_to(&hello, rank)};
        if (welcome.answer == ANSWER_JOINED)
            add_member(rank, caller->connection, &welcome);
        else
            bootstrap_send(caller->connection, &welcome, sizeof welcome, NULL);
    }
    events_close(&caller->connection);
    free(caller);
}

void joining_take_connection(struct launch *launch, int connection) {
    if (bootstrap_peer(connection) <= 0) {
        close(connection);
        return;
    }
    struct caller *caller = must_allocate(1, sizeof *caller);
    *caller = (struct caller){launch, connection};
    events_watch(connection, EPOLLIN, take_hello, caller);
}

void joining_take_call(void *subject) {
    struct launch *launch = subject;
    int connection = accept4(launch->ranks->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
    joining_take_connection(launch, must(connection, "accept a rank's call"));
}

void joining_listen(struct launch *launch) {
    uint64_t random;
    must((int)getrandom(&random, sizeof random, 0), "draw the job's name");
    snprintf(launch->name, sizeof launch->name, "tutti-%016" PRIx64, random);
    launch->ranks->listener = must(bootstrap_listen(launch->name), "open the job's socket");
}
