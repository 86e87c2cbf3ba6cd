/* PMI 1, which Hydra and Slurm's pmi2 plugin speak on the socket in PMI_FD or at PMI_PORT. */
#include "base/error.h"
#include "job/foreign/layout.h"
#include "job/foreign/pmi_wire.h"
#include "job/foreign/store.h"
#include "job/launch/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static char space[257]; /* the name of the job's keys */

/* -1 unless PMI_FD still names a socket: the variable outlives it in a nested launcher's tasks. */
static int inherited_socket(void) {
    int descriptor = (int)launcher_environment_number("PMI_FD"), type;
    bool is_socket = !getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return is_socket && type == SOCK_STREAM ? descriptor : -1;
}

static bool is_offered(void) {
    if (inherited_socket() >= 0) return launcher_environment_number("PMI_SIZE") > 1;
    return getenv("PMI_PORT") && launcher_environment_number("PMI_ID") >= 0;
}

static int number_in(const struct pmi_line *line, const char *name) {
    return (int)strtol(pmi_line_value(line, name), NULL, 10);
}

static void copy_word(const char *word, char *text, size_t capacity) {
    snprintf(text, capacity, "%.*s", (int)strcspn(word, " "), word);
}

static int expect_success(const char *command, struct pmi_line *reply) {
    int error = pmi_wire_receive(command, reply);
    if (error || number_in(reply, "rc") == 0) return error;
    return error_new(MPI_ERR_OTHER, "the launcher refused a PMI request: %.200s", reply->text);
}

static int ask(const char *request, const char *answer, struct pmi_line *reply) {
    int error = pmi_wire_send("cmd=%s", request);
    return error ? error : expect_success(answer, reply);
}

static int connect_to_any(const struct addrinfo *address) {
    for (; address; address = address->ai_next) {
        int connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connection < 0) continue;
        if (!connect(connection, address->ai_addr, address->ai_addrlen)) return connection;
        close(connection);
    }
    return -1;
}

static int dial(const char *host_and_port) {
    char host[NI_MAXHOST + NI_MAXSERV];
    snprintf(host, sizeof host, "%s", host_and_port);
    char *port = strrchr(host, ':');
    if (port) *port++ = '\0';
    struct addrinfo *addresses;
    int failure =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    int connection = failure ? -1 : connect_to_any(addresses), cause = errno;
    if (!failure) freeaddrinfo(addresses);
    if (connection < 0)
        return error_new(MPI_ERR_OTHER, "cannot reach the launcher at PMI_PORT, %.200s: %s",
                         host_and_port, failure ? gai_strerror(failure) : strerror(cause));
    pmi_wire_open(connection);
    return MPI_SUCCESS;
}

/* The launcher answers with three settings: the size, the rank and a debugging level. */
static int open_by_port(void) {
    struct pmi_line reply;
    int error = dial(getenv("PMI_PORT"));
    if (!error)
        error = pmi_wire_send("cmd=initack pmiid=%ld", launcher_environment_number("PMI_ID"));
    if (!error) error = expect_success("initack", &reply);
    for (int i = 0; !error && i < 3; i++) {
        error = expect_success("set", &reply);
        if (*pmi_line_value(&reply, "size")) job.size = number_in(&reply, "size");
        if (*pmi_line_value(&reply, "rank")) job.rank = number_in(&reply, "rank");
    }
    return error;
}

static int open_wire(void) {
    int descriptor = inherited_socket();
    if (descriptor < 0) return open_by_port();
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    pmi_wire_open(descriptor);
    job.rank = (int)launcher_environment_number("PMI_RANK");
    job.size = (int)launcher_environment_number("PMI_SIZE");
    return MPI_SUCCESS;
}

static int greet(void) {
    struct pmi_line reply;
    int error = open_wire();
    if (!error) error = ask("init pmi_version=1 pmi_subversion=1", "response_to_init", &reply);
    if (!error) error = ask("get_appnum", "appnum", &reply);
    if (error) return error;
    job.app_number = (int)max64(number_in(&reply, "appnum"), 0);
    error = ask("get_my_kvsname", "my_kvsname", &reply);
    if (!error) copy_word(pmi_line_value(&reply, "kvsname"), space, sizeof space);
    return error;
}

/* `value` points into `reply`. */
static int look_up(const char *key, struct pmi_line *reply, const char **value) {
    int error = pmi_wire_send("cmd=get kvsname=%s key=%s", space, key);
    if (!error) error = pmi_wire_receive("get_result", reply);
    if (!error) *value = number_in(reply, "rc") ? "" : pmi_line_value(reply, "value");
    return error;
}

static int find_leader(int *leader) {
    struct pmi_line reply;
    const char *mapping;
    int error = look_up("PMI_process_mapping", &reply, &mapping);
    if (!error) *leader = layout_leader_in_mapping(mapping, job.size, job.rank);
    return error;
}

static int label_hosts(uint64_t *labels) {
    struct pmi_line reply;
    const char *mapping;
    int error = look_up("PMI_process_mapping", &reply, &mapping);
    if (error || layout_parse_mapping(mapping, job.size, labels)) return error;
    return error_new(MPI_ERR_OTHER, "the launcher has changed PMI_process_mapping to \"%.200s\"",
                     mapping);
}

static int put(const char *key, const char *text) {
    struct pmi_line reply;
    int error = pmi_wire_send("cmd=put kvsname=%s key=%s-%d value=%s", space, key, job.rank, text);
    return error ? error : expect_success("put_result", &reply);
}

static int get(int rank, const char *key, char text[STORE_TEXT_LIMIT]) {
    char ranks_key[64];
    snprintf(ranks_key, sizeof ranks_key, "%s-%d", key, rank);
    struct pmi_line reply;
    const char *value;
    int error = look_up(ranks_key, &reply, &value);
    if (!error) copy_word(value, text, STORE_TEXT_LIMIT);
    return error;
}

static int fence(int64_t deadline) {
    int error = pmi_wire_send("cmd=barrier_in");
    return error ? error : pmi_wire_await_barrier(deadline);
}

static void disconnect(void) {
    struct pmi_line reply;
    ask("finalize", "finalize_ack", &reply);
    pmi_wire_close();
}

static bool request_abort(int exit_status) {
    return !pmi_wire_send("cmd=abort exitcode=%d", exit_status);
}

/* srun reports the SIGKILL with which it ended the tasks. */
static bool is_slurm(void) { return getenv("PMI_JOBID") && getenv("SLURM_STEP_ID"); }

const struct store store_pmi = {.is_offered = is_offered,
                                .connect = greet,
                                .find_leader = find_leader,
                                .label_hosts = label_hosts,
                                .put = put,
                                .get = get,
                                .fence = fence,
                                .disconnect = disconnect,
                                .abort = request_abort,
                                .forgets_exit_status = is_slurm};
