#include "comm/dynamic/port_name.h"

#include "job/launch/bootstrap.h"
#include "job/process/address_record.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "tutti:"
#define BLANKS " \t\r\n"

enum { WORD_DIGITS = 16, ALL_DIGITS = 3 * WORD_DIGITS };

void port_name_write(const struct port_name *name, char *text) {
    char host[80], port[8];
    int length = snprintf(text, PORT_NAME_BYTES, PREFIX "%016" PRIx64 "%016" PRIx64 "%016" PRIx64,
                          name->number, name->secret[0], name->secret[1]);
    if (name->internet.length &&
        !getnameinfo((const struct sockaddr *)&name->internet.storage, name->internet.length, host,
                     sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV))
        snprintf(text + length, (size_t)(PORT_NAME_BYTES - length), "@%s:%s", host, port);
}

bool socket_address_read(const char *host, const char *port, struct socket_address *address) {
    char *end;
    if (strtoul(port, &end, 10) > UINT16_MAX || end == port || *end) return false;
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (getaddrinfo(host, port, &wanted, &found)) return false;
    memcpy(&address->storage, found->ai_addr, address->length = found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static uint64_t read_word(const char *digits, size_t index) {
    char word[WORD_DIGITS + 1] = "";
    return strtoull(memcpy(word, digits + index * WORD_DIGITS, WORD_DIGITS), NULL, 16);
}

static bool parse(char *text, struct port_name *name) {
    if (strncmp(text, PREFIX, strlen(PREFIX)) != 0) return false;
    char *digits = text + strlen(PREFIX);
    if (strspn(digits, "0123456789abcdefABCDEF") != ALL_DIGITS) return false;
    *name = (struct port_name){.number = read_word(digits, 0),
                               .secret = {read_word(digits, 1), read_word(digits, 2)}};
    char *rest = digits + ALL_DIGITS, *colon = strrchr(rest, ':');
    if (*rest != '@' || !colon) return !*rest;
    *colon = '\0';
    return socket_address_read(rest + 1, colon + 1, &name->internet);
}

/* A name that went through a file or a terminal may have blanks around it. */
int port_name_read(const char *text, struct port_name *name) {
    const char *start = text + strspn(text, BLANKS);
    size_t length = strcspn(start, BLANKS);
    char copy[PORT_NAME_BYTES] = "";
    if (length < sizeof copy && !start[length + strspn(start + length, BLANKS)] &&
        parse(memcpy(copy, start, length), name))
        return MPI_SUCCESS;
    return error_new(MPI_ERR_PORT, "\"%.20s%s\" is no name that MPI_Open_port gives", text,
                     strnlen(text, 21) > 20 ? "..." : "");
}

struct socket_address port_name_local_address(const struct port_name *name) {
    char text[64];
    snprintf(text, sizeof text, "tutti-port-%016" PRIx64, name->number ^ own_machine_id());
    struct socket_address address;
    address.length = bootstrap_address(text, (struct sockaddr_un *)&address.storage);
    return address;
}
