#include "mpiexec/plan/hosts.h"

#include "mpiexec/agents/message.h"
#include "mpiexec/fail.h"
#include "mpiexec/plan/text_file.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

enum { MOST_NAME = 255, MOST_DIGITS = 9 };

static const char blanks[] = " \t\r\n\f\v", digits[] = "0123456789";

bool hosts_is_name(const char *name) {
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("._-@:%", *next)) return false;
    return *name && *name != '-' && strlen(name) <= MOST_NAME;
}

/* Moves past a number. Returns -1 if there is none. */
static int take_number(const char **text) {
    size_t length = strspn(*text, digits);
    if (!length || length > MOST_DIGITS) return -1;
    int number = (int)strtol(*text, NULL, 10);
    *text += length;
    return number;
}

static char *parse_slots(const char *text, int *slots) {
    const char *end = text;
    *slots = take_number(&end);
    if (*slots >= 0 && *slots <= MOST_RANKS && !*end) return NULL;
    return must_format("\"%.40s\" is no number of slots from 0 to %d", text, MOST_RANKS);
}

static char *add_host(struct hosts *hosts, const char *name, int slots) {
    if (!hosts_is_name(name)) return must_format("\"%.80s\" is no host name", name);
    if (hosts->count == MOST_RANKS || slots > MOST_RANKS - hosts->slot_count)
        return must_format("there are more than %d slots", MOST_RANKS);
    if ((hosts->count & (hosts->count - 1)) == 0)
        hosts->entries = must_exist(
            reallocarray(hosts->entries, 2 * (size_t)hosts->count + 1, sizeof *hosts->entries));
    hosts->entries[hosts->count++] = (struct host){must_format("%s", name), .slots = slots};
    hosts->slot_count += slots;
    return NULL;
}

/* Adds a host for each number in the pattern's brackets. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each pair of brackets, in a name of limited length */
static char *add_pattern(struct hosts *hosts, const char *pattern, int slots) {
    const char *open = strchr(pattern, '['), *close = open ? strchr(open, ']') : NULL;
    if (!close || open - pattern > MOST_NAME) return add_host(hosts, pattern, slots);
    char *error = NULL;
    for (const char *next = open; next < close && !error;) {
        int width = (int)strspn(++next, digits), first = take_number(&next), last = first;
        if (*next == '-') {
            next++;
            last = take_number(&next);
        }
        if (first < 0 || last < first || last - first >= MOST_RANKS ||
            (*next != ',' && next != close))
            return must_format("\"%.80s\" has no range such as [1-4,7]", pattern);
        for (int number = first; number <= last && !error; number++) {
            char *name =
                must_format("%.*s%0*d%s", (int)(open - pattern), pattern, width, number, close + 1);
            error = add_pattern(hosts, name, slots);
            free(name);
        }
    }
    return error;
}

/* Takes "name" or "name:slots". An IPv6 address needs brackets to be followed by slots. */
static char *add_entry(struct hosts *hosts, char *entry, int slots) {
    char *colon = strrchr(entry, ':'), *close = *entry == '[' ? strchr(entry, ']') : NULL;
    bool is_bracketed = close && memchr(entry, ':', (size_t)(close - entry));
    if (is_bracketed ? colon == close + 1 : colon && colon == strchr(entry, ':')) {
        *colon = '\0';
        char *error = parse_slots(colon + 1, &slots);
        if (error) return error;
    }
    if (!is_bracketed || close[1]) return add_pattern(hosts, entry, slots);
    *close = '\0';
    return add_host(hosts, entry + 1, slots);
}

/* Drops the blanks around ':' and '=', and turns the commas between hosts into blanks. */
static void normalize(char *text) {
    char *end = text;
    bool is_in_brackets = false;
    for (const char *next = text; *next; next++) {
        if (strchr(blanks, *next)) {
            next += strspn(next, blanks) - 1;
            bool follows_sign = end > text && strchr(":=", end[-1]);
            bool precedes_sign = next[1] == '=' || (next[1] == ':' && next[2] != ':');
            if (!follows_sign && !precedes_sign && !is_in_brackets) *end++ = ' ';
            continue;
        }
        if (*next == '[' || *next == ']') is_in_brackets = *next == '[';
        *end++ = (char)(*next == ',' && !is_in_brackets ? ' ' : *next);
    }
    *end = '\0';
}

char *hosts_parse_list(const char *text, struct hosts *hosts) {
    char *copy = must_format("%s", text), *rest, *error = NULL;
    normalize(copy);
    for (char *entry = strtok_r(copy, " ", &rest); entry && !error;
         entry = strtok_r(NULL, " ", &rest))
        error = add_entry(hosts, entry, 1);
    free(copy);
    return error;
}

static bool has_key(const char *word, const char *key) {
    return !strncasecmp(word, key, strlen(key)) && word[strlen(key)] == '=';
}

/* What follows a host's name on its line. */
struct attributes {
    int slots, most; /* the second serves if there is no other count */
    const char *user, *interface;
    int port;
};

static char *parse_name(const char *text, const char **name) {
    *name = text;
    return hosts_is_name(text) ? NULL : must_format("\"%.80s\" is no name", text);
}

static char *parse_port(const char *text, int *port) {
    const char *end = text;
    *port = take_number(&end);
    if (*port > 0 && *port <= UINT16_MAX && !*end) return NULL;
    return must_format("\"%.40s\" is no port", text);
}

static char *parse_attribute(const char *word, struct attributes *given) {
    const char *equals = strchr(word, '=');
    if (has_key(word, "slots") || has_key(word, "cpu") || has_key(word, "count"))
        return parse_slots(equals + 1, &given->slots);
    if (has_key(word, "max_slots") || has_key(word, "max-slots"))
        return parse_slots(equals + 1, &given->most);
    if (has_key(word, "user") || has_key(word, "username"))
        return parse_name(equals + 1, &given->user);
    if (has_key(word, "ifhn")) return parse_name(equals + 1, &given->interface);
    if (has_key(word, "port")) return parse_port(equals + 1, &given->port);
    if (!word[strspn(word, digits)]) return parse_slots(word, &given->slots);
    return must_format("\"%.80s\" is not understood; write a host on each line, as NAME, "
                       "NAME:SLOTS or NAME slots=SLOTS, and perhaps user=, port= or ifhn=",
                       word);
}

static char *parse_line(char *line, void *subject) {
    struct hosts *hosts = subject;
    *strchrnul(line, '#') = '\0';
    normalize(line);
    char *rest, *entry = strtok_r(line, " ", &rest);
    if (!entry) return NULL;
    struct attributes given = {.slots = -1, .most = 1};
    for (const char *word; (word = strtok_r(NULL, " ", &rest));) {
        char *error = parse_attribute(word, &given);
        if (error) return error;
    }
    int first = hosts->count;
    char *error = add_entry(hosts, entry, given.slots < 0 ? given.most : given.slots);
    for (int i = first; i < hosts->count; i++) {
        if (given.user) hosts->entries[i].user = must_format("%s", given.user);
        if (given.interface) hosts->entries[i].interface = must_format("%s", given.interface);
        hosts->entries[i].port = given.port;
    }
    if (error || given.slots < 0 || hosts->entries[first].slots == given.slots) return error;
    return must_format("it gives two different numbers of slots");
}

char *hosts_parse_file(const char *text, size_t length, struct hosts *hosts) {
    return text_parse_lines(text, length, parse_line, hosts);
}

static char *add_counted(struct hosts *hosts, const char *name, const char *count) {
    int slots;
    char *error = parse_slots(count ?: "", &slots);
    return error ? error : add_host(hosts, name, slots);
}

char *hosts_parse_lsf(const char *text, struct hosts *hosts) {
    char *copy = must_format("%s", text), *rest, *error = NULL;
    for (char *name = strtok_r(copy, blanks, &rest); name && !error;
         name = strtok_r(NULL, blanks, &rest))
        error = add_counted(hosts, name, strtok_r(NULL, blanks, &rest));
    free(copy);
    return error;
}

static char *parse_grid_engine_line(char *line, void *hosts) {
    char *rest, *name = strtok_r(line, blanks, &rest);
    return name ? add_counted(hosts, name, strtok_r(NULL, blanks, &rest)) : NULL;
}

char *hosts_parse_grid_engine(const char *text, size_t length, struct hosts *hosts) {
    return text_parse_lines(text, length, parse_grid_engine_line, hosts);
}

char *hosts_parse_slurm(const char *nodes, const char *counts, struct hosts *hosts) {
    int index = hosts->count;
    char *error = hosts_parse_list(nodes, hosts);
    if (error) return error;
    const char *next = counts;
    do {
        int slots = take_number(&next), repeats = 1;
        if (!strncmp(next, "(x", 2)) {
            next += 2;
            repeats = take_number(&next);
            if (*next++ != ')') break;
        }
        if (slots < 0 || repeats < 1 || repeats > hosts->count - index ||
            (int64_t)(slots - 1) * repeats > MOST_RANKS - hosts->slot_count)
            break;
        while (repeats--) {
            hosts->slot_count += slots - hosts->entries[index].slots;
            hosts->entries[index++].slots = slots;
        }
        if (!*next) {
            /* Nodes beyond the last count have no task. */
            for (; index < hosts->count; index++) {
                hosts->slot_count -= hosts->entries[index].slots;
                hosts->entries[index].slots = 0;
            }
            return NULL;
        }
    } while (*next++ == ',');
    return must_format("\"%.80s\" does not count the tasks of \"%.80s\"", counts, nodes);
}

void hosts_free(struct hosts *hosts) {
    for (int i = 0; i < hosts->count; i++) {
        free(hosts->entries[i].name);
        free(hosts->entries[i].user);
        free(hosts->entries[i].interface);
    }
    free(hosts->entries);
    *hosts = (struct hosts){0};
}

/* Whether the first name is the second, or the second without its domain. */
static bool abbreviates(const char *name, const char *full) {
    size_t length = strlen(name);
    return !strncasecmp(name, full, length) && (!full[length] || full[length] == '.');
}

const char *hosts_own_name(void) {
    static struct utsname system;
    if (!*system.nodename) uname(&system);
    return system.nodename;
}

bool hosts_is_this_one(const char *name) {
    const char *slurm_name = getenv("SLURMD_NODENAME");
    return !strcasecmp(name, "localhost") || !strcmp(name, "127.0.0.1") || !strcmp(name, "::1") ||
           abbreviates(name, hosts_own_name()) || (slurm_name && !strcmp(name, slurm_name));
}

struct numbered_name {
    int number;
    char name[];
};

static int compare_names(const void *a, const void *b) {
    return strcasecmp(((const struct numbered_name *)a)->name,
                      ((const struct numbered_name *)b)->name);
}

int host_numbers_find(struct host_numbers *numbers, const char *name) {
    size_t size = strlen(name) + 1;
    struct numbered_name *fresh = must_allocate(1, sizeof *fresh + size);
    fresh->number = numbers->count;
    memcpy(fresh->name, name, size);
    struct numbered_name **found = must_exist(tsearch(fresh, &numbers->tree, compare_names));
    if (*found == fresh) return numbers->count++;
    free(fresh);
    return (*found)->number;
}

void host_numbers_free(struct host_numbers *numbers) { tdestroy(numbers->tree, free); }
