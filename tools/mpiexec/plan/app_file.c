#include "mpiexec/plan/app_file.h"

#include "mpiexec/fail.h"
#include "mpiexec/plan/text_file.h"

#include <string.h>

static const char blanks[] = " \t\f\v";

static bool is_continuation(const char *text) {
    return *text == '\\' && !text[1 + strspn(text + 1, blanks)];
}

/* Unquotes in place. Returns what follows the word, or NULL if a quote stays open. */
static char *take_word(char *text, struct words *words) {
    char *word = text, *end = text, quote = '\0';
    for (; *text && (quote || (!strchr(blanks, *text) && !is_continuation(text))); text++) {
        bool escapes =
            *text == '\\' && text[1] && (!quote || (quote == '"' && strchr("\"\\", text[1])));
        if (escapes)
            *end++ = *++text;
        else if (*text == quote)
            quote = '\0';
        else if (!quote && strchr("'\"", *text))
            quote = *text;
        else
            *end++ = *text;
    }
    words_add(words, must_format("%.*s", (int)(end - word), word));
    return quote ? NULL : text;
}

static void end_line(struct words *words) {
    if (words->count && words->entries[words->count - 1]) words_add(words, NULL);
}

static char *parse_line(char *line, void *words) {
    while (*(line += strspn(line, blanks)) && *line != '#') {
        if (is_continuation(line)) return NULL;
        if (!(line = take_word(line, words))) return must_format("a quote is not closed");
    }
    end_line(words);
    return NULL;
}

char *app_file_parse(const char *text, size_t length, struct words *words) {
    char *error = text_parse_lines(text, length, parse_line, words);
    end_line(words);
    return error;
}
