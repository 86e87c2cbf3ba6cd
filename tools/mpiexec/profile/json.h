#pragma once

#include <stdio.h>

/* Writes any text as a JSON string that may also stand in a page's script element. Bytes that are
 * not UTF-8 become U+FFFD. */
void json_write_text(FILE *file, const char *text);

/* The same as a member of an object, after an earlier one. */
void json_write_member(FILE *file, const char *key, const char *text);
