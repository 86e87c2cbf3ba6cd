/* What other launchers offer their tasks: values under keys, a fence after which all can read what
 * each has put, and a way to end the job. PMI and PMIx are two spellings of this. */
#pragma once

#include "base/basics.h"

enum { STORE_TEXT_LIMIT = 1024 }; /* with the zero byte; what every launcher allows a value */

struct store {
    bool (*is_offered)(void);
    int (*connect)(void); /* fills in job.rank, job.size and job.app_number */
    /* The lowest rank of this host, or LEADER_UNKNOWN if the launcher does not tell where ranks
     * are. If it does, the second gives each rank a label that it shares with those of its host. */
    int (*find_leader)(int *leader);
    int (*label_hosts)(uint64_t *labels);

    /* Each rank has its own keys. A missing one reads as "". */
    int (*put)(const char *key, const char *text);
    int (*get)(int rank, const char *key, char text[STORE_TEXT_LIMIT]);
    /* Waits for every rank. Meanwhile another thread may get, or abort. */
    int (*fence)(int64_t deadline);

    void (*disconnect)(void);
    bool (*abort)(int exit_status);    /* whether the request was made */
    bool (*forgets_exit_status)(void); /* when it aborts; NULL if it never does */
};

extern const struct store store_pmi, store_pmix;

/* The one that this process uses. */
extern const struct store *store;

int store_put(const char *key, const void *bytes, size_t length);

/* Bytes that the value lacks are zero, and those past `length` are dropped. */
int store_get(int rank, const char *key, void *bytes, size_t length);

/* The error of a fence that has run out of time. */
int store_error_late(void);
