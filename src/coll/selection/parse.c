/* Reads the text of a table:   collective, ... condition ... : algorithm option ... */
#include "coll/selection/table.h"

#include "base/error.h"
#include "base/settings.h"
#include "job/machine/hardware.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_LIMIT = 1024 };

static const char spaces[] = " \t\v\f", line_ends[] = "\n\r;#", marks[] = "<>=,:";

/* Within one rule. The token is a word in lower case, a mark or a comparison; empty at the end. */
struct reader {
    const char *rest;
    char token[40];
};

static bool ends_word(char c) {
    return isspace((unsigned char)c) || strchr(line_ends, c) || strchr(marks, c);
}

static void next_token(struct reader *reader) {
    const char *start = reader->rest + strspn(reader->rest, spaces), *end = start;
    while (isalnum((unsigned char)*end) || !ends_word(*end)) end++;
    if (end == start && *end && strchr(marks, *end))
        end += strchr("<>", *end) && end[1] == '=' ? 2 : 1;
    int64_t length = min64(end - start, sizeof reader->token - 1);
    for (int i = 0; i < length; i++) reader->token[i] = (char)tolower((unsigned char)start[i]);
    reader->token[length] = 0;
    reader->rest = end;
}

static bool accept(struct reader *reader, const char *token) {
    if (strcmp(reader->token, token) != 0) return false;
    next_token(reader);
    return true;
}

static int expected(const struct reader *reader, const char *what) {
    if (!*reader->token) return error_new(MPI_ERR_ARG, "expected %s, but the rule ends", what);
    return error_new(MPI_ERR_ARG, "expected %s, but found \"%s\"", what, reader->token);
}

static int read_number(struct reader *reader, int64_t *number) {
    char *end;
    *number = strtoll(reader->token, &end, 10);
    if (!isdigit((unsigned char)*reader->token) || *end || *number > INT32_MAX)
        return expected(reader, "a whole number");
    next_token(reader);
    return MPI_SUCCESS;
}

static int read_kinds(struct reader *reader, struct rule *rule) {
    do {
        if (accept(reader, "all")) {
            rule->kinds = UINT32_MAX;
            continue;
        }
        int kind = 0;
        while (kind < COLL_KIND_COUNT && !accept(reader, coll_traits[kind].name)) kind++;
        if (kind == COLL_KIND_COUNT)
            return expected(reader, "\"all\" or a collective such as bcast");
        rule->kinds |= 1U << kind;
    } while (accept(reader, ","));
    return MPI_SUCCESS;
}

static int read_value(struct reader *reader, enum fact fact, int64_t *value) {
    if (fact == FACT_CROWDED) {
        *value = accept(reader, "yes");
        return *value || accept(reader, "no") ? MPI_SUCCESS : expected(reader, "yes or no");
    }
    if (fact != FACT_BYTES) return read_number(reader, value);
    if (!settings_parse_bytes(reader->token, value))
        return expected(reader, "a size such as 4096, 64K or 2M");
    next_token(reader);
    return MPI_SUCCESS;
}

static int read_memory(struct reader *reader, struct rule *rule) {
    if (!accept(reader, "=")) return expected(reader, "\"=\"");
    rule->on_gpu = accept(reader, "device");
    return rule->on_gpu || accept(reader, "host") ? MPI_SUCCESS
                                                  : expected(reader, "host or device");
}

static int read_condition(struct reader *reader, struct rule *rule) {
    if (accept(reader, "memory")) return read_memory(reader, rule);
    static const char *const names[FACT_COUNT] = {"bytes", "ranks", "hosts", "per_host", "crowded"};
    enum fact fact = FACT_BYTES;
    while (fact < FACT_COUNT && !accept(reader, names[fact])) fact++;
    if (fact == FACT_COUNT)
        return expected(reader,
                        "\":\" or a condition on bytes, ranks, hosts, per_host, crowded or memory");
    char relation = reader->token[0];
    if (!relation || !strchr("<>=", relation)) return expected(reader, "<, <=, =, >= or >");
    bool is_strict = !strchr(reader->token, '=');
    next_token(reader);
    int64_t value;
    int error = read_value(reader, fact, &value);
    if (error) return error;
    struct range *range = &rule->ranges[fact];
    if (relation != '>') range->high = min64(range->high, value - is_strict);
    if (relation != '<') range->low = max64(range->low, value + is_strict);
    if (range->low <= range->high) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "no call can meet the conditions on %s", names[fact]);
}

static int refuse_algorithm(const struct reader *reader) {
    char names[256];
    int length = snprintf(names, sizeof names, "an algorithm");
    for (int i = 0; i < ALGORITHM_COUNT; i++)
        length += snprintf(names + length, sizeof names - (size_t)length, "%s%s%s", i ? ", " : " (",
                           algorithms[i].name, i == ALGORITHM_COUNT - 1 ? ")" : "");
    return expected(reader, names);
}

static int read_algorithm(struct reader *reader, struct rule *rule) {
    int index = 0;
    while (index < ALGORITHM_COUNT && !accept(reader, algorithms[index].name)) index++;
    if (index == ALGORITHM_COUNT) return refuse_algorithm(reader);
    rule->algorithm = &algorithms[index];
    rule->radix = rule->algorithm->radix;
    for (int kind = 0; kind < COLL_KIND_COUNT; kind++)
        if (!rule->algorithm->builders[kind]) rule->kinds &= ~(1U << kind);
    if (rule->kinds) return MPI_SUCCESS;
    return error_new(MPI_ERR_ARG, "%s serves none of the rule's collectives",
                     rule->algorithm->name);
}

static int read_levels(struct reader *reader, struct rule *rule) {
    static const char *const names[] = {[LEVEL_HOST] = "host",
                                        [LEVEL_PACKAGE] = "package",
                                        [LEVEL_NUMA] = "numa",
                                        [LEVEL_L3] = "l3"};
    do {
        size_t level = 0;
        while (level < ARRAY_LENGTH(names) && !accept(reader, names[level])) level++;
        if (level == ARRAY_LENGTH(names)) return expected(reader, "l3, numa, package or host");
        rule->levels |= 1U << level;
    } while (accept(reader, ","));
    return MPI_SUCCESS;
}

static int read_count(struct reader *reader, const char *name, int least, int *count) {
    int64_t number;
    int error = read_number(reader, &number);
    if (error) return error;
    if (number < least || number > OPTION_LIMIT)
        return error_new(MPI_ERR_ARG, "%s is %d, but must be from %d to %d", name, (int)number,
                         least, OPTION_LIMIT);
    *count = (int)number;
    return MPI_SUCCESS;
}

static int read_option(struct reader *reader, struct rule *rule) {
    enum { RADIX, LEVELS, GROUP, LEADERS, OPTION_COUNT } option = RADIX;
    static const char *const names[OPTION_COUNT] = {"radix", "levels", "group", "leaders"};
    while (option < OPTION_COUNT && !accept(reader, names[option])) option++;
    if (option == OPTION_COUNT) return expected(reader, "radix, levels, group or leaders");
    if (!accept(reader, "=")) return expected(reader, "\"=\"");
    if (option == RADIX) return read_count(reader, "radix", 2, &rule->radix);
    rule->levels |= 1U << LEVEL_HOST;
    if (option == GROUP) return read_count(reader, "group", 2, &rule->group_limit);
    if (option == LEADERS) return read_count(reader, "leaders", 1, &rule->leaders);
    return read_levels(reader, rule);
}

static int read_rule(struct reader *reader, struct rule *rule) {
    for (int fact = 0; fact < FACT_COUNT; fact++) rule->ranges[fact].high = INT64_MAX;
    int error = read_kinds(reader, rule);
    while (!error && !accept(reader, ":")) error = read_condition(reader, rule);
    if (!error) error = read_algorithm(reader, rule);
    while (!error && *reader->token) error = read_option(reader, rule);
    if (error) return error;
    if (rule->on_gpu && rule->levels)
        return error_new(MPI_ERR_ARG, "a rule for device memory takes no levels, group or leaders");
    if (rule->algorithm != &algorithms[ALGORITHM_OFFLOAD]) return MPI_SUCCESS;
    if (rule->on_gpu) return error_new(MPI_ERR_ARG, "offload does not serve device memory");
    if (rule->leaders > 1) return error_new(MPI_ERR_ARG, "offload has one leader on each host");
    rule->levels |= 1U << LEVEL_HOST;
    return MPI_SUCCESS;
}

static int read_version(struct reader *reader) {
    int64_t version;
    int error = read_number(reader, &version);
    if (error) return error;
    if (version != TABLE_VERSION)
        return error_new(MPI_ERR_ARG, "the table has version %d, but this Tutti reads version %d",
                         (int)version, TABLE_VERSION);
    return *reader->token ? expected(reader, "the end of the line") : MPI_SUCCESS;
}

static int append(struct table *table, struct rule rule, const char *start, const char *end) {
    while (isspace((unsigned char)end[-1])) end--;
    struct rule *rules = reallocarray(table->rules, (size_t)table->count + 1, sizeof rule);
    if (rules) table->rules = rules;
    rule.text = rules ? strndup(start, (size_t)(end - start)) : NULL;
    if (!rule.text) return error_no_memory("the tuning table");
    table->rules[table->count++] = rule;
    return MPI_SUCCESS;
}

/* Reads up to the next line end, which is left in *text. */
static int read_statement(struct table *table, struct rule rule, const char **text) {
    const char *start = *text + strspn(*text, spaces);
    struct reader reader = {.rest = start};
    next_token(&reader);
    int error = MPI_SUCCESS;
    if (accept(&reader, "version")) {
        error = read_version(&reader);
    } else if (*reader.token) {
        error = read_rule(&reader, &rule);
        if (!error) error = append(table, rule, start, reader.rest);
    }
    *text = reader.rest;
    if (**text == '#') *text += strcspn(*text, "\n\r");
    return error;
}

int table_add_text(struct table *table, const char *source, const char *text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark))) text += strlen(byte_order_mark);
    for (int line = 1; *text;) {
        struct rule rule = {.leaders = 1, .source = source, .line = line};
        int error = read_statement(table, rule, &text);
        if (error) {
            char place[MPI_MAX_ERROR_STRING];
            snprintf(place, sizeof place, "%s:%d", source, line);
            error_add_context(error, place);
            return error;
        }
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
        if (*text) text++;
    }
    return MPI_SUCCESS;
}
