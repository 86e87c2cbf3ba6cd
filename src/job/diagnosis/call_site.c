#include "job/diagnosis/call_site.h"

#include "base/hash.h"
#include "base/hash_table.h"
#include "job/diagnosis/python_frames.h"
#include "job/diagnosis/stack.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum owner { OWNER_MPI, OWNER_LIBRARY, OWNER_PROGRAM, OWNER_INTERPRETER };

/* A return address, or a line of a script. */
struct place {
    struct hash_node node;
    enum owner owner;
    const char *procedure; /* of MPI that it lies in, or NULL */
    struct call_frame frame;
};

/* What makes a site. Each may be NULL. */
struct path {
    const char *procedure;
    const struct place *caller, *program;
};

struct known_site {
    struct hash_node node;
    struct call_site site;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the tables and stack_read */
static struct hash_table places, sites;
static const void *interpreter; /* where CPython is loaded, or NULL */

static void prepare(void) {
    stack_prepare();
    const void *python = python_find();
    Dl_info object;
    if (python && dladdr(python, &object)) interpreter = object.dli_fbase;
}

static bool matches_any(const char *file, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, file, 0) != 0) patterns++;
    return *patterns;
}

/* Language bindings and profiling tools lie between the program and the entry point. */
static bool is_part_of_mpi(const char *file) {
    static const char *const patterns[] = {"*/libmpi*.so*", "*/libtutti*.so*", "*/mpi4py/*",
                                           "*/_ctypes.*",   "*/libffi*.so*",   NULL};
    return matches_any(file, patterns);
}

static enum owner owner_of_script(const char *file) {
    static const char *const installed[] = {"*/*-packages/*", "*/lib*/python3*/*", "<frozen *",
                                            NULL};
    if (is_part_of_mpi(file)) return OWNER_MPI;
    return matches_any(file, installed) ? OWNER_LIBRARY : OWNER_PROGRAM;
}

/* The name without the profiling interface's P, or NULL if it is no MPI procedure's. */
static const char *procedure_name(const char *symbol) {
    if (!symbol) return NULL;
    if (*symbol == 'P' || *symbol == 'p') symbol++;
    return !strncasecmp(symbol, "MPI_", 4) || !strncasecmp(symbol, "MPIX_", 5) ? symbol : NULL;
}

static void describe_code(const char *instruction, struct place *place) {
    Dl_info info;
    struct link_map *map;
    place->owner = OWNER_MPI; /* code that was made at run time only passes calls on */
    if (!dladdr1(instruction, &info, (void **)&map, RTLD_DL_LINKMAP)) return;
    place->procedure = procedure_name(info.dli_sname);
    bool is_library = *map->l_name;
    if (place->procedure || (is_library && is_part_of_mpi(info.dli_fname))) return;
    place->owner = info.dli_fbase == interpreter ? OWNER_INTERPRETER
                   : is_library                  ? OWNER_LIBRARY
                                                 : OWNER_PROGRAM;
    struct call_frame *frame = &place->frame;
    frame->address = (uintptr_t)instruction - map->l_addr;
    char path[PATH_MAX];
    bool is_resolved = realpath(is_library ? info.dli_fname : "/proc/self/exe", path);
    snprintf(frame->file, sizeof frame->file, "%.255s", is_resolved ? path : info.dli_fname);
    if (is_library && info.dli_sname && strncmp(info.dli_sname, "_Z", 2) != 0) /* not mangled */
        snprintf(frame->function, sizeof frame->function, "%s", info.dli_sname);
}

static const struct place *find_place(uint64_t key) {
    return (const struct place *)hash_find(&places, key);
}

static const struct place *add_place(const struct place *made) {
    struct place *place = malloc(sizeof *place);
    if (!place) return NULL;
    *place = *made;
    hash_insert(&places, &place->node);
    return place;
}

/* A thread that holds the loader's lock may be in a constructor that calls MPI. */
static const struct place *place_of_code(const char *return_address) {
    uint64_t key = hash_number(0, (uintptr_t)return_address);
    const struct place *known = find_place(key);
    if (likely(known)) return known;
    struct place place = {.node.key = key};
    pthread_mutex_unlock(&mutex);
    describe_code(return_address - 1, &place);
    pthread_mutex_lock(&mutex);
    return find_place(key) ?: add_place(&place);
}

/* Python frees code and reuses its addresses, so the name is the key. */
static const struct place *place_of_line(const struct python_frame *frame) {
    uint64_t key = (uint64_t)frame->line << 32;
    for (const wchar_t *at = frame->file; *at; at++) key = hash_number(key, (uint64_t)*at);
    const struct place *known = find_place(key);
    if (likely(known)) return known;
    struct place place = {.node.key = key, .frame.line = frame->line};
    if (snprintf(place.frame.file, sizeof place.frame.file, "%ls", frame->file) < 0)
        strcpy(place.frame.file, "?");
    place.owner = owner_of_script(place.frame.file);
    return add_place(&place);
}

/* Takes the next place outwards, and returns whether the path is complete. */
static bool extend(struct path *path, const struct place *place) {
    if (!place) return true;
    if (!path->procedure) path->procedure = place->procedure;
    if (place->owner == OWNER_MPI) return false;
    if (!path->caller)
        path->caller = place;
    else if (place->owner == OWNER_PROGRAM)
        path->program = place;
    return place->owner == OWNER_PROGRAM;
}

static struct path follow_scripts(struct path path) {
    struct python_frame frame;
    for (python_frames_begin(&frame); python_frames_step(&frame);)
        if (extend(&path, place_of_line(&frame))) break;
    return path;
}

static struct path follow_stack(void) {
    struct path path = {0};
    const char *returns[STACK_MOST_FRAMES];
    for (int i = 0, count = stack_read(returns); i < count; i++) {
        const struct place *place = place_of_code(returns[i]);
        if (place && place->owner == OWNER_INTERPRETER) return follow_scripts(path);
        if (extend(&path, place)) break;
    }
    return path;
}

static const struct call_site *site_at(struct path path) {
    static const struct call_site unknown;
    uint64_t key = hash_number(0, (uintptr_t)path.procedure);
    key = hash_number(hash_number(key, (uintptr_t)path.caller), (uintptr_t)path.program);
    struct known_site *known = (struct known_site *)hash_find(&sites, key);
    if (likely(known)) return &known->site;
    if (!(known = calloc(1, sizeof *known))) return &unknown;
    known->node.key = key;
    hash_insert(&sites, &known->node);
    struct call_site *site = &known->site;
    site->number = sites.count;
    snprintf(site->call, sizeof site->call, "%s", path.procedure ?: "");
    if (path.caller) site->caller = path.caller->frame;
    if (path.program) site->program = path.program->frame;
    return site;
}

const struct call_site *call_site_here(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    pthread_mutex_lock(&mutex);
    const struct call_site *site = site_at(follow_stack());
    pthread_mutex_unlock(&mutex);
    return site;
}
