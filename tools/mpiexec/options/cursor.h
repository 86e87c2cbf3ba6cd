/* What the files that take options share. A bad option ends mpiexec. */
#pragma once

#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"

#define UNUSED __attribute__((unused))

/* An option as typed, and the words after it. */
struct cursor {
    char option[64];
    char *attached;      /* what followed an equals sign */
    const char *implied; /* the value that the option's name stands for */
    char **next;
    struct app *app;
    struct hosts *hosts; /* the app's */
    const char *app_file;
    int spawned_words;
};

struct option_kind {
    void (*apply)(struct cursor *);
    const char *names[8];
    const char *implied;
};

/* Each table ends with an empty row. */
extern const struct option_kind job_options[], placement_options[], stream_options[],
    foreign_options[];

const char *cursor_take_value(struct cursor *cursor);

/* From 1 to MOST_RANKS. */
int cursor_parse_count(const struct cursor *cursor, const char *text, const char *noun);

_Noreturn void cursor_refuse(const struct cursor *cursor, const char *value, const char *allowed);

/* Whether the word is among those between the blanks, in either case. */
bool word_is(const char *word, const char *choices);

/* What follows "key=" at the start of the word, or NULL. */
const char *word_value(const char *word, const char *key);

/* Takes over a new string, which lasts as long as the options. */
char *options_keep(char *text);

void placement_set_mapping(struct cursor *cursor);
void placement_set_ranking(struct cursor *cursor);
void placement_set_binding(struct cursor *cursor);

void job_options_begin(void);

/* These follow the last option. */
void placement_options_conclude(void);
void foreign_options_conclude(void);
void job_options_conclude(void); /* once the ranks are counted */
