#include "mpiexec/agents/callback.h"

#include "mpiexec/events.h"
#include "mpiexec/fail.h"
#include "mpiexec/plan/hosts.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { WORD_LENGTH = 32, SECONDS_TO_WAIT = 20, TRIES = 5 };

/* It fits in one packet. */
struct hello {
    char word[WORD_LENGTH + 1], host[256];
};

static char agents_word[WORD_LENGTH + 1], roots_word[WORD_LENGTH + 1];
static char *invitation, *invitation_file;
static int listener = -1;
static bool (*take)(const char *host, int connection);

static void draw_word(char word[WORD_LENGTH + 1]) {
    uint64_t bits[2];
    must((int)getrandom(bits, sizeof bits, 0), "draw a secret");
    snprintf(word, WORD_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

/* Takes as long whichever letter is wrong. */
static bool is_word(const char *shown, const char *word) {
    unsigned difference = 0;
    for (int i = 0; i < WORD_LENGTH; i++) difference |= (unsigned char)(shown[i] ^ word[i]);
    return !difference;
}

static void set_option(int socket, int option, int value) {
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
}

/* The kernel holds a call back until it has data, so a silent stranger costs no descriptor. */
static void take_call(void *subject __attribute__((unused))) {
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0 && (errno == EMFILE || errno == ENFILE)) fail_to("accept an agent's call");
    if (connection < 0) return;
    struct hello hello = {0};
    bool is_invited = recv(connection, &hello, sizeof hello, 0) == sizeof hello &&
                      is_word(hello.word, agents_word) && !hello.host[sizeof hello.host - 1];
    set_option(connection, TCP_NODELAY, 1);
    if (!is_invited || send(connection, roots_word, WORD_LENGTH, MSG_NOSIGNAL) != WORD_LENGTH ||
        !take(hello.host, connection))
        close(connection);
}

/* Such as 50000:50100, for a firewall's sake. Port 0 is any. */
static void read_port_range(long *first, long *last) {
    const char *range = getenv("MPIEXEC_PORT_RANGE") ?: "";
    char *end;
    *last = *first = strtol(range, &end, 10);
    if (*end == ':') *last = strtol(end + 1, &end, 10);
    if (*end || *first < 0 || *last < *first || *last > UINT16_MAX)
        errx(EXIT_USAGE, "MPIEXEC_PORT_RANGE is \"%s\", but must be like 50000:50100", range);
}

/* An IPv6 socket takes both kinds of call, where the kernel has IPv6. Returns the port. */
static int listen_anywhere(void) {
    int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    /* The two kinds of address have their ports at one offset, and zeros mean any. */
    struct sockaddr_in6 address = {.sin6_family = AF_INET6};
    if ((listener = socket(AF_INET6, type, 0)) < 0) address.sin6_family = AF_INET;
    if (listener < 0) listener = must(socket(AF_INET, type, 0), "open a port for the agents");
    setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    set_option(listener, TCP_DEFER_ACCEPT, SECONDS_TO_WAIT);
    long port, last;
    int result = -1;
    for (read_port_range(&port, &last); result && port <= last; port++) {
        address.sin6_port = htons((uint16_t)port);
        result = bind(listener, (struct sockaddr *)&address, sizeof address);
    }
    must(result ?: listen(listener, SOMAXCONN), "open a port for the agents");
    must(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
         "find the agents' port");
    return ntohs(address.sin6_port);
}

void callback_open(bool (*taker)(const char *host, int connection)) {
    take = taker;
    draw_word(agents_word);
    draw_word(roots_word);
    invitation =
        must_format("%s %d %s %s\n", hosts_own_name(), listen_anywhere(), agents_word, roots_word);
    events_watch(listener, EPOLLIN, take_call, NULL);
}

const char *callback_invitation(void) { return invitation; }

const char *callback_invitation_file(void) {
    if (invitation_file) return invitation_file;
    invitation_file = must_format("%s/.tutti-invitation-XXXXXX", getenv("HOME") ?: "");
    int file = mkstemp(invitation_file);
    if (file < 0 || dprintf(file, "%s", invitation) < 0 || close(file))
        err(EXIT_FAILURE, "cannot write %s, by which the other hosts find mpiexec",
            invitation_file);
    return invitation_file;
}

void callback_close(void) {
    events_close(&listener);
    if (invitation_file) unlink(invitation_file);
    free(invitation_file);
    invitation_file = NULL;
}

static bool greet(int connection, const struct addrinfo *address, const struct hello *hello) {
    struct timeval patience = {.tv_sec = SECONDS_TO_WAIT};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    set_option(connection, TCP_NODELAY, 1);
    char shown[WORD_LENGTH];
    if (connect(connection, address->ai_addr, address->ai_addrlen) ||
        send(connection, hello, sizeof *hello, MSG_NOSIGNAL) < 0)
        return false;
    errno = ECONNRESET;
    return recv(connection, shown, sizeof shown, MSG_WAITALL) == sizeof shown &&
           is_word(shown, roots_word);
}

static int call_any(const struct addrinfo *address, const struct hello *hello) {
    for (; address; address = address->ai_next) {
        int connection = socket(address->ai_family, SOCK_STREAM, 0);
        if (connection >= 0 && greet(connection, address, hello)) return connection;
        if (connection >= 0) close(connection);
    }
    return -1;
}

static int call_root(const char *root, const char *port, const struct hello *hello) {
    struct addrinfo *addresses;
    int failure =
        getaddrinfo(root, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (failure)
        errx(EXIT_FAILURE, "cannot find mpiexec's host, %s: %s", root, gai_strerror(failure));
    int connection = call_any(addresses, hello);
    /* A root that is flooded with calls may drop one before its hello has come. */
    for (int i = 1; connection < 0 && errno == ECONNRESET && i < TRIES; i++)
        connection = call_any(addresses, hello);
    /* A refusal means that the job is over. To fail then would have Slurm kill the other agents. */
    if (connection < 0)
        err(errno == ECONNREFUSED ? EXIT_SUCCESS : EXIT_FAILURE,
            "cannot reach mpiexec at %s, port %s (see MPIEXEC_PORT_RANGE)", root, port);
    freeaddrinfo(addresses);
    return connection;
}

void callback_dial(const char *path, const char *host) {
    FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : fdopen(dup(STDIN_FILENO), "r");
    if (!file) err(EXIT_FAILURE, "cannot read %s; the hosts must share that folder", path);
    struct hello hello = {0};
    char root[256], port[8];
    if (fscanf(file, "%255s %7s %32s %32s", root, port, hello.word, roots_word) != 4)
        errx(EXIT_FAILURE, "the agent has no invitation");
    fclose(file);
    snprintf(hello.host, sizeof hello.host, "%s", host ?: getenv("SLURMD_NODENAME") ?: "");
    /* Slurm knows an address of srun's host that works from here. */
    const char *known = host ? NULL : getenv("SLURM_LAUNCH_NODE_IPADDR");
    int connection = call_root(known ?: root, port, &hello);
    dup2(connection, STDIN_FILENO);
    dup2(connection, STDOUT_FILENO);
    close(connection);
    unsetenv("SLURM_EXTERNAL_LAUNCHER"); /* or a rank's own srun would be one */
}

void callback_hang_up(void) {
    shutdown(STDIN_FILENO, SHUT_WR);
    char unread[KIB];
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, 2000) > 0 && read(STDIN_FILENO, unread, sizeof unread) > 0) continue;
}
