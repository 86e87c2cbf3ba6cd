#include "mpiexec/stdio/pattern.h"

#include "base/clock.h"
#include "mpiexec/fail.h"
#include "mpiexec/options/options.h"

#include <string.h>
#include <time.h>

static int64_t began;

bool pattern_is_valid(const char *pattern) {
    for (; (pattern = strchr(pattern, '%')); pattern += 2)
        if (!pattern[1] || !strchr("rRhptTg%", pattern[1])) return false;
    return true;
}

char *pattern_quote(const char *text) {
    char *pattern = must_allocate(2 * strlen(text) + 1, 1);
    for (char *end = pattern; (*end++ = *text); text++)
        if (*text == '%') *end++ = '%';
    return pattern;
}

void pattern_note_start(void) { began = clock_nanoseconds(); }

static int host_number(int rank) {
    static struct host_numbers numbers;
    static int next_rank;
    while (next_rank <= rank) host_numbers_find(&numbers, options_host_name(next_rank++));
    return host_numbers_find(&numbers, options_host_name(rank));
}

static void write_time(FILE *stream) {
    struct timespec now;
    struct tm local;
    char text[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(text, sizeof text, "%FT%T", localtime_r(&now.tv_sec, &local));
    fprintf(stream, "%s.%03d", text, (int)(now.tv_nsec / MILLISECOND));
}

static void write_field(char letter, int rank, FILE *stream) {
    int width = letter == 'R' ? snprintf(NULL, 0, "%d", options.plan.rank_count - 1) : 0;
    switch (letter) {
    case 'r':
    case 'R': fprintf(stream, "%0*d", width, rank); break;
    case 'h': fputs(options_host_name(rank), stream); break;
    case 'p': fprintf(stream, "%d", host_number(rank)); break;
    case 't': fprintf(stream, "%.6f", (double)(clock_nanoseconds() - began) / SECOND); break;
    case 'T': write_time(stream); break;
    default: fputc(letter == 'g' ? '0' : letter, stream);
    }
}

void pattern_write(const char *pattern, int rank, FILE *stream) {
    for (; *pattern; pattern++) {
        if (*pattern == '%')
            write_field(*++pattern, rank, stream);
        else
            fputc(*pattern, stream);
    }
}
