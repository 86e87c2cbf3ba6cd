#pragma once

#include <stdio.h>

/* Such as "ranks 0-3, 7". They are in order, and may repeat. */
void rank_list_print(FILE *out, const int *ranks, int count);
