#include "text.h"

#include "sentinels.h"

#include <string.h>

static size_t length_without_padding(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ') length--;
    return length;
}

static void copy_stripped(char *string, const char *text, size_t length, bool strips_start) {
    size_t start = 0, end = length_without_padding(text, length);
    while (strips_start && start < end && text[start] == ' ') start++;
    if (start < end) memcpy(string, text + start, end - start);
    string[end - start] = '\0';
}

int string_from_fortran(const char *text, size_t length, bool strips_start, char **string) {
    if (!(*string = malloc(length + 1))) return MPI_ERR_NO_MEM;
    copy_stripped(*string, text, length, strips_start);
    return MPI_SUCCESS;
}

void string_to_fortran(const char *string, char *text, size_t length) {
    size_t used = strnlen(string, length);
    memset(mempcpy(text, string, used), ' ', length - used);
}

int strings_from_fortran(const char *texts, size_t length, size_t stride, int count,
                         char ***strings) {
    size_t total = count > 0 ? (size_t)count : 0;
    char **list = malloc((total + 1) * sizeof *list + total * (length + 1));
    if (!list) return MPI_ERR_NO_MEM;
    for (size_t i = 0; i < total; i++) {
        list[i] = (char *)&list[total + 1] + i * (length + 1);
        copy_stripped(list[i], texts + i * stride * length, length, true);
    }
    list[total] = NULL;
    *strings = list;
    return MPI_SUCCESS;
}

int arguments_from_fortran(const char *texts, size_t length, size_t stride, char ***arguments) {
    if (sentinel_is_no_arguments(texts)) return MPI_SUCCESS;
    int count = 0;
    while (length_without_padding(texts + (size_t)count * stride * length, length)) count++;
    return strings_from_fortran(texts, length, stride, count, arguments);
}

int argument_lists_from_fortran(const char *matrix, size_t length, int count, char ****lists) {
    if (sentinel_is_no_arguments(matrix) || count < 0) return MPI_SUCCESS;
    if (!(*lists = calloc((size_t)count + 1, sizeof **lists))) return MPI_ERR_NO_MEM;
    int error = MPI_SUCCESS;
    for (size_t row = 0; !error && row < (size_t)count; row++)
        error = arguments_from_fortran(matrix + row * length, length, (size_t)count, *lists + row);
    return error;
}

void argument_lists_free(char ***lists) {
    for (char ***list = lists; list && *list; list++) free(*list);
    free(lists);
}
