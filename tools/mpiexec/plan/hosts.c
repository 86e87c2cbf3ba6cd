#include "mpiexec/plan/hosts.h"

#include "mpiexec/agents/message.h"
#include "mpiexec/fail.h"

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
    hosts->entries[hosts->count++] = (struct host){must_format("%s", name), slots};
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

/* A word after the host's name. `most` serves if there is no other count. */
static char *parse_attribute(const char *word, int *slots, int *most) {
    const char *equals = strchr(word, '=');
    if (has_key(word, "slots") || has_key(word, "cpu") || has_key(word, "count"))
        return parse_slots(equals + 1, slots);
    if (has_key(word, "max_slots") || has_key(word, "max-slots"))
        return parse_slots(equals + 1, most);
    if (!word[strspn(word, digits)]) return parse_slots(word, slots);
    return must_format("\"%.80s\" is not understood; write a host on each line, as NAME, "
                       "NAME:SLOTS or NAME slots=SLOTS",
                       word);
}

static char *parse_line(char *line, struct hosts *hosts) {
    *strchrnul(line, '#') = '\0';
    normalize(line);
    char *rest, *entry = strtok_r(line, " ", &rest);
    if (!entry) return NULL;
    int slots = -1, most = 1, first = hosts->count;
    for (const char *word; (word = strtok_r(NULL, " ", &rest));) {
        char *error = parse_attribute(word, &slots, &most);
        if (error) return error;
    }
    char *error = add_entry(hosts, entry, slots < 0 ? most : slots);
    if (error || slots < 0 || hosts->entries[first].slots == slots) return error;
    return must_format("it gives two different numbers of slots");
}

char *hosts_parse_file(const char *text, size_t length, struct hosts *hosts) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (memchr(text, '\0', length)) return must_format("it is not plain text (ASCII or UTF-8)");
    char *copy = must_exist(strndup(text, length)), *line = copy, *error = NULL;
    for (int number = 1; *line && !error; number++) {
        if (!strncmp(line, byte_order_mark, 3)) line += 3;
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        char *cause = parse_line(line, hosts);
        if (cause) error = must_format("line %d: %s", number, cause);
        free(cause);
        line = next;
    }
    free(copy);
    return error;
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
    for (int i = 0; i < hosts->count; i++) free(hosts->entries[i].name);
    free(hosts->entries);
    *hosts = (struct hosts){0};
}

/* Whether the first name is the second, or the second without its domain. */
static bool abbreviates(const char *name, const char *full) {
    size_t length = strlen(name);
    return !strncasecmp(name, full, length) && (!full[length] || full[length] == '.');
}

bool hosts_is_this_one(const char *name) {
    static struct utsname system;
    if (!*system.nodename) uname(&system);
    const char *slurm_name = getenv("SLURMD_NODENAME");
    return !strcasecmp(name, "localhost") || !strcmp(name, "127.0.0.1") || !strcmp(name, "::1") ||
           abbreviates(name, system.nodename) || (slurm_name && !strcmp(name, slurm_name));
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
