#include "meter.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

void meter_show(const char *label, int done, int total) {
    static const char full[] = "##############################";
    static const char *latest_label;
    int width = (int)strlen(full), percent = 100 * done / total;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r[%-*.*s] %3d%% %s\033[K", width, width * done / total, full, percent,
                label);
    else if (!latest_label || strcmp(label, latest_label) != 0)
        fprintf(stderr, "%3d%% %s\n", percent, label);
    latest_label = label;
}

void meter_clear(void) {
    if (isatty(STDERR_FILENO)) fputs("\r\033[K", stderr);
}
