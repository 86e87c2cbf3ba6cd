/* Being started by Tutti's own mpiexec. */
#include "base/error.h"
#include "base/sparse.h"
#include "job/diagnosis/failure_broadcast.h"
#include "job/launch/bootstrap.h"
#include "job/launch/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int launcher_line = -1;
static bool has_own_network;

static const char *launcher_name(void) {
    const char *name = getenv("TUTTI_JOB");
    return name && *name ? name : NULL;
}

static bool is_present(void) { return launcher_name(); }

/* PMI_FD, if it is still the socket that `agent` made. Outside its pid namespace that is 0. */
static int inherited_socket(pid_t agent) {
    int descriptor = (int)launcher_environment_number("PMI_FD");
    return descriptor >= 0 && bootstrap_peer(descriptor) == agent ? descriptor : -1;
}

static int connect_by_name(void) {
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(launcher_name(), &address);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0 ||
        !TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)))
        return connection;
    close(connection);
    return -1;
}

/* Abstract names belong to a network namespace, but descriptors cross into any. */
static int connect_by_descriptor(pid_t *agent) {
    int ends[2], inherited = (int)launcher_environment_number("PMI_FD");
    *agent = bootstrap_peer(inherited);
    errno = ECONNREFUSED;
    if (*agent < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) return -1;
    bool is_sent = bootstrap_send(inherited, "\n", 1, (int[]){ends[1], ends[1]});
    close(ends[1]);
    if (!is_sent) close(ends[0]);
    has_own_network = is_sent;
    return is_sent ? ends[0] : -1;
}

static int connect_to_agent(pid_t *agent) {
    int connection = connect_by_name();
    if (connection < 0) return errno == ECONNREFUSED ? connect_by_descriptor(agent) : -1;
    if ((*agent = bootstrap_peer(connection)) >= 0) return connection;
    close(connection);
    errno = EACCES;
    return -1;
}

static void take_place(pid_t agent) {
    job_agent = agent ?: -1;
    /* Under Yama, this lets the launcher's other descendants use process_vm_readv on us. */
    if (agent) prctl(PR_SET_PTRACER, agent);
    /* What this rank runs is no rank, whatever its library. */
    int inherited = inherited_socket(agent);
    if (inherited >= 0) fcntl(inherited, F_SETFD, FD_CLOEXEC);
}

static void die_with_launcher(void) {
    bootstrap_kill_on_hangup(launcher_line, getpid());
    if (poll(&(struct pollfd){.fd = launcher_line}, 1, 0) > 0) raise(SIGKILL);
}

/* If the answer is ANSWER_JOINED, this opens launcher_line and sets `memory_file`. */
static int call_launcher(struct bootstrap_welcome *welcome, int *memory_file) {
    struct bootstrap_hello hello = {bootstrap_version(),
                                    (int)launcher_environment_number("TUTTI_RANK")};
    int descriptors[2] = {-1, -1};
    pid_t agent = -1;
    int connection = connect_to_agent(&agent);
    bool answered = connection >= 0 && bootstrap_send(connection, &hello, sizeof hello, NULL) &&
                    bootstrap_receive(connection, welcome, sizeof *welcome, descriptors);
    int cause = errno;
    if (connection >= 0) close(connection);
    if (!answered)
        return error_new(
            MPI_ERR_OTHER,
            "cannot reach the mpiexec that TUTTI_JOB names (%s); a container "
            "must run as mpiexec's user, and keep either the host's network "
            "namespace or the descriptor PMI_FD; if that job has ended, unset TUTTI_JOB",
            strerror(cause));
    if (memcmp(&welcome->version, &hello.version, sizeof hello.version) != 0)
        return error_new(MPI_ERR_OTHER, "this program uses Tutti %s, but mpiexec is Tutti %.40s",
                         hello.version.text, welcome->version.text);
    if (welcome->answer == ANSWER_REFUSED)
        return error_new(MPI_ERR_OTHER, "TUTTI_RANK is %d, which is no running rank of this job",
                         hello.rank);
    if (welcome->answer == ANSWER_TAKEN) return MPI_SUCCESS;
    job = (struct job){hello.rank,   welcome->size,    welcome->app_number,
                       welcome->key, welcome->crowded, .slot_count = welcome->slot_count};
    *memory_file = descriptors[WELCOME_MEMORY];
    launcher_line = descriptors[WELCOME_LINE];
    take_place(agent);
    die_with_launcher();
    return MPI_SUCCESS;
}

/* Moves there, but keeps the freedom to move on. mpiexec cannot do this itself, because exec and
 * the wait for its welcome each let the kernel choose anew. */
static void move_to_cpu(int cpu) {
    cpu_set_t allowed, one;
    if (cpu < 0 || cpu == sched_getcpu()) return;
    if (sched_getaffinity(0, sizeof allowed, &allowed) || !CPU_ISSET(cpu, &allowed)) return;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (!sched_setaffinity(0, sizeof one, &one)) sched_setaffinity(0, sizeof allowed, &allowed);
}

static int join(int *memory_file) {
    struct bootstrap_welcome welcome = {.first_cpu = -1};
    int error = call_launcher(&welcome, memory_file);
    if (launcher_line >= 0) move_to_cpu(welcome.first_cpu);
    return error;
}

static bool report(enum bootstrap_kind kind, int number, const char *message) {
    struct bootstrap_report report = {.kind = kind, .number = number};
    snprintf(report.message, sizeof report.message, "%s", message);
    return launcher_line >= 0 && bootstrap_send(launcher_line, &report, sizeof report, NULL);
}

static bool report_wait(enum bootstrap_kind kind, int number, const struct probe_answer *wait) {
    struct bootstrap_report report = {.kind = kind, .number = number};
    report.answer = *wait;
    return bootstrap_send(launcher_line, &report, sizeof report, NULL);
}

/* What nobody has asked for must not hold the rank up, were the agent stopped. */
static void answer(const struct probe_answer *given) {
    if (given->question || poll(&(struct pollfd){launcher_line, .events = POLLOUT}, 1, 0) > 0)
        report_wait(BOOTSTRAP_ANSWER, 0, given);
}

static _Noreturn void abort_without_line(void) {
    job_abort(EXIT_FAILURE, "the program has closed the descriptor that leads to mpiexec");
}

static bool *is_address_ordered; /* by rank */

static int publish_address(void) {
    is_address_ordered = sparse_allocate((size_t)job.size * sizeof *is_address_ordered);
    if (!is_address_ordered) return error_no_memory("the table of addresses");
    if (report(BOOTSTRAP_ADDRESS, 0, "")) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot reach mpiexec's agent: %s", strerror(errno));
}

static int fetch_address(int rank) {
    if (!is_address_ordered[rank] && !report(BOOTSTRAP_WANTS_ADDRESS, rank, ""))
        abort_without_line();
    is_address_ordered[rank] = true;
    return MPI_SUCCESS;
}

static int fences_begun;

/* The agent keeps track of one fence at a time. */
static void fence_begin(void) {
    bootstrap_await_fences(node_memory, fences_begun++);
    if (!report(BOOTSTRAP_AT_FENCE, 0, "")) abort_without_line();
}

static bool fence_is_over(void) { return node_memory->fences >= fences_begun; }

static void report_spawned_failure(int exit_code) {
    report(BOOTSTRAP_SPAWNED_FAILED, exit_code, "");
}
static void post_notice(const struct failure_notice *notice) {
    struct bootstrap_report report = {.kind = BOOTSTRAP_FAILURE_NOTICE};
    memcpy(report.message, notice, sizeof *notice);
    if (!bootstrap_send(launcher_line, &report, sizeof report, NULL)) abort_without_line();
}

static void note_scratch_file(const char *path) {
    if (strlen(path) < sizeof(struct bootstrap_report){0}.message)
        report(BOOTSTRAP_SCRATCH_FILE, 0, path);
}

static bool report_leftovers(const char *description) {
    return report(BOOTSTRAP_LEFTOVERS, 0, description);
}

static bool report_finding(const struct finding *finding) {
    struct bootstrap_report report = {.kind = BOOTSTRAP_FINDING};
    report.finding = *finding;
    return bootstrap_send(launcher_line, &report, sizeof report, NULL);
}

static void resume(void) { report(BOOTSTRAP_RESUMED, 0, ""); }
static void leave(void) { report(BOOTSTRAP_FINALIZED, 0, ""); }

static bool report_abort(int exit_code, const char *message) {
    char text[KIB];
    bool needs_advice = has_own_network && strstr(message, "TUTTI_INTERFACE");
    snprintf(text, sizeof text, "%s%s", message,
             needs_advice ? "; this rank has a network namespace of its own, so give its container "
                            "the host's network"
                          : "");
    return report(BOOTSTRAP_ABORTED, exit_code, text);
}

static bool report_abandoned(int rank, const struct probe_answer *wait) {
    return report_wait(BOOTSTRAP_ABANDONED, rank, wait);
}

void launcher_own_use_line(int line) { launcher_line = line; }

bool launcher_own_report_death(int rank, const struct probe_answer *wait) {
    return report_wait(BOOTSTRAP_BEREAVED, rank, wait);
}

const struct launcher launcher_own = {.is_present = is_present,
                                      .join = join,
                                      .publish_address = publish_address,
                                      .fetch_address = fetch_address,
                                      .fence_begin = fence_begin,
                                      .fence_is_over = fence_is_over,
                                      .report_spawned_failure = report_spawned_failure,
                                      .answer = answer,
                                      .post_notice = post_notice,
                                      .note_scratch_file = note_scratch_file,
                                      .report_leftovers = report_leftovers,
                                      .report_finding = report_finding,
                                      .resume = resume,
                                      .leave = leave,
                                      .abort = report_abort,
                                      .abandon = report_abandoned};
