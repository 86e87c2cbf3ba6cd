/* Strings for the audit module, which has no libc. */
#pragma once

#include <stddef.h>

/* What follows `stem` at the start of `text`, or NULL. */
static inline const char *after(const char *text, const char *stem) {
    while (*stem && *stem == *text) stem++, text++;
    return *stem ? NULL : text;
}

/* Writes the parts, which end with NULL, one after another. Gives the length of what fitted. */
static inline size_t join(char *text, size_t capacity, const char *const *parts) {
    size_t length = 0;
    for (; *parts; parts++)
        for (const char *at = *parts; *at && length + 1 < capacity; at++) text[length++] = *at;
    text[length] = '\0';
    return length;
}
