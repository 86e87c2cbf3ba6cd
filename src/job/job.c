#include "job/job.h"

#include "base/clock.h"
#include "base/error.h"
#include "job/bootstrap.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

struct job job = {.size = 1};

static int launcher_line = -1;
static bool has_called_launcher;

static long environment_number(const char *name) {
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : -1;
}

static const char *launcher_name(void) {
    const char *name = getenv("TUTTI_JOB");
    return name && *name ? name : NULL;
}

/* Copies that each believed themselves the whole job would give wrong answers in silence. */
static int refuse_foreign_launcher(void) {
    static const char *const sizes[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
        long size = environment_number(sizes[i]);
        if (size > 1)
            return error_new(MPI_ERR_OTHER,
                             "another launcher started this program (%s is %ld), and Tutti cannot "
                             "reach its other tasks; use Tutti's own: mpiexec -n %ld %s",
                             sizes[i], size, size, program_invocation_name);
    }
    return MPI_SUCCESS;
}

static bool exchange_greetings(int connection, struct bootstrap_hello *hello,
                               struct bootstrap_welcome *welcome, int *descriptors) {
    struct sockaddr_un address;
    socklen_t length = bootstrap_address(launcher_name(), &address);
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length))) return false;
    pid_t launcher = bootstrap_peer(connection);
    if (launcher < 0) {
        errno = EACCES;
        return false;
    }
    if (!bootstrap_send(connection, hello, sizeof *hello, NULL) ||
        !bootstrap_receive(connection, welcome, sizeof *welcome, descriptors))
        return false;
    /* Under Yama, this lets the launcher's other descendants use process_vm_readv on us. */
    if (welcome->answer == ANSWER_JOINED) prctl(PR_SET_PTRACER, launcher);
    return true;
}

static void die_with_launcher(void) {
    bootstrap_kill_on_hangup(launcher_line, getpid());
    if (poll(&(struct pollfd){.fd = launcher_line}, 1, 0) > 0) raise(SIGKILL);
}

/* If the answer is ANSWER_JOINED, this opens launcher_line and sets `memory_file`. */
static int call_launcher(struct bootstrap_welcome *welcome, int *memory_file) {
    struct bootstrap_hello hello = {bootstrap_version(), (int)environment_number("TUTTI_RANK")};
    int descriptors[2] = {-1, -1};
    has_called_launcher = true;
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool answered = connection >= 0 && exchange_greetings(connection, &hello, welcome, descriptors);
    int cause = errno;
    if (connection >= 0) close(connection);
    if (!answered)
        return error_new(MPI_ERR_OTHER,
                         "cannot reach the mpiexec that TUTTI_JOB names (%s); if that job has "
                         "ended, unset TUTTI_JOB",
                         strerror(cause));
    if (memcmp(&welcome->version, &hello.version, sizeof hello.version) != 0)
        return error_new(MPI_ERR_OTHER, "this program uses Tutti %s, but mpiexec is Tutti %.40s",
                         hello.version.text, welcome->version.text);
    if (welcome->answer == ANSWER_REFUSED)
        return error_new(MPI_ERR_OTHER, "TUTTI_RANK is %d, which is no running rank of this job",
                         hello.rank);
    if (welcome->answer == ANSWER_TAKEN) return MPI_SUCCESS;
    job = (struct job){hello.rank, welcome->size, welcome->app_number, welcome->key,
                       welcome->crowded};
    *memory_file = descriptors[WELCOME_MEMORY];
    launcher_line = descriptors[WELCOME_LINE];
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

/* On the launcher's pipe stdio would keep whole blocks, which are lost if the job is ended. A
 * buffer size that the program chose is respected. */
static void flush_output_by_line(void) {
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) || !S_ISFIFO(output.st_mode)) return;
    size_t buffer_size = __fbufsize(stdout);
    if (buffer_size != 0 && buffer_size != (size_t)output.st_blksize) return;
    setvbuf(stdout, NULL, _IOLBF, 0);
    fflush(stdout);
}

static int become_singleton(int *memory_file) {
    if (getrandom(&job.key, sizeof job.key, GRND_NONBLOCK) < 0)
        job.key = (uint64_t)clock_nanoseconds();
    return node_memory_create(1, memory_file);
}

int job_join(void) {
    struct bootstrap_welcome welcome = {.first_cpu = -1};
    int memory_file = -1;
    int error = launcher_name() ? call_launcher(&welcome, &memory_file) : refuse_foreign_launcher();
    if (!error && launcher_line < 0) error = become_singleton(&memory_file);
    if (error) return error;
    if (launcher_line >= 0) {
        move_to_cpu(welcome.first_cpu);
        flush_output_by_line();
    }
    error = node_memory_map(memory_file, &node_memory);
    /* If the program has closed a standard stream, its output must not land in this file. */
    node_memory_file = fcntl(memory_file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(memory_file);
    if (!error) node_memory->ranks[job.rank].pid = getpid();
    return error;
}

static bool report(enum bootstrap_news news, int number, const char *message) {
    struct bootstrap_report report = {.news = news, .number = number};
    snprintf(report.message, sizeof report.message, "%s", message);
    return launcher_line >= 0 && bootstrap_send(launcher_line, &report, sizeof report, NULL);
}

void job_leave(void) { report(NEWS_FINALIZED, 0, ""); }

/* Not fflush(NULL), which would wait for any thread that is reading a stream. */
static void flush_output(void) {
    fflush(stdout);
    fflush(stderr);
    fcloseall();
}

void job_abort(int exit_code, const char *message) {
    if (!has_called_launcher && launcher_name())
        call_launcher(&(struct bootstrap_welcome){0}, &(int){-1});
    flush_output();
    if (!report(NEWS_ABORTED, exit_code, message)) dprintf(STDERR_FILENO, "tutti: %s\n", message);
    _exit(bootstrap_exit_status(exit_code));
}

void job_abort_abandoned(int rank) {
    flush_output();
    if (!report(NEWS_ABANDONED, rank, ""))
        dprintf(STDERR_FILENO, "tutti: rank %d waits for rank %d, which has ended\n", job.rank,
                rank);
    _exit(EXIT_FAILURE);
}
