#include "mpiexec/options/cursor.h"

#include <string.h>
#include <strings.h>

const char *cursor_take_value(struct cursor *cursor) {
    const char *value = cursor->implied;
    cursor->implied = NULL;
    if (value) return value;
    value = cursor->attached ? cursor->attached : *cursor->next++;
    if (!value) errx(EXIT_USAGE, "%s needs a value; see mpiexec --help", cursor->option);
    cursor->attached = NULL;
    return value;
}

int cursor_parse_count(const struct cursor *cursor, const char *text, const char *noun) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > MOST_RANKS)
        errx(EXIT_USAGE, "%s is \"%s\", but must be a number of %s from 1 to %d", cursor->option,
             text, noun, MOST_RANKS);
    return (int)count;
}

void cursor_refuse(const struct cursor *cursor, const char *value, const char *allowed) {
    errx(EXIT_USAGE, "%s is \"%s\", but must be %s", cursor->option, value, allowed);
}

bool word_is(const char *word, const char *choices) {
    for (size_t length; word && (length = strcspn(choices, " "));
         choices += length + (choices[length] == ' '))
        if (strlen(word) == length && !strncasecmp(word, choices, length)) return true;
    return false;
}

const char *word_value(const char *word, const char *key) {
    size_t length = strlen(key);
    return !strncasecmp(word, key, length) && word[length] == '=' ? word + length + 1 : NULL;
}

char *options_keep(char *text) {
    static struct words kept;
    words_add(&kept, text);
    return text;
}
