#include "check/debug_info.h"

#if __has_include(<elfutils/libdwfl.h>)

#include "base/hash.h"
#include "base/hash_table.h"
#include "check/findings.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdlib.h>

/* clang-format off */
#define LIBDW(F) \
    F(dwfl_begin) F(dwfl_report_elf) F(dwfl_report_end) F(dwfl_module_getsymtab) \
    F(dwfl_module_getsym_info) F(dwfl_module_nextcu) F(dwarf_haspc) F(dwarf_getfuncs) \
    F(dwarf_child) F(dwarf_siblingof) F(dwarf_tag) F(dwarf_diename) F(dwarf_attr) \
    F(dwarf_attr_integrate) F(dwarf_formref_die) F(dwarf_aggregate_size) \
    F(dwarf_getlocation_addr) F(dwarf_getsrc_die) F(dwarf_linesrc) F(dwarf_lineno) \
    F(dwarf_peel_type) F(dwarf_formudata) F(dwarf_bytesize) F(dwarf_srclang)
/* clang-format on */
#define DECLARE(name) __typeof__(name) *(name);
#define FIND(name) is_loaded = is_loaded && (libdw.name = dlsym(library, #name));

static struct { LIBDW(DECLARE) } libdw;
static bool is_loaded;

struct module {
    struct hash_node node;
    Dwfl *session;
    Dwfl_Module *contents;    /* NULL if the file cannot be read */
    struct variable *statics; /* by address */
    int64_t static_count;
};

enum anchor { ANCHOR_NONE, ANCHOR_STACK_POINTER, ANCHOR_FRAME_POINTER, ANCHOR_END };

struct location {
    enum anchor anchor;
    int64_t offset;
};

struct local {
    struct location location;
    int64_t bytes;
    const char *name;
    bool is_in_scope;
    struct element_type elements;
};

/* The locals of a function, as they lie at one of its instructions. */
struct scope {
    struct hash_node node;
    Dwarf_Addr instruction;
    bool is_fortran;
    struct location frame_base;
    struct local *locals;
    int64_t count;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards libdw and the tables */
static struct hash_table modules, scopes;

void debug_info_open(void) {
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
    is_loaded = library;
    LIBDW(FIND)
}

/* libdw's own search may ask a server. */
static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word sum, char **found) {
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)sum, (void)found;
    return -1;
}

static int compare_starts(const void *left, const void *right) {
    const struct variable *one = left, *other = right;
    if (one->start != other->start) return one->start < other->start ? -1 : 1;
    return (one->bytes > other->bytes) - (one->bytes < other->bytes);
}

static void read_statics(struct module *module) {
    for (int i = 0, count = libdw.dwfl_module_getsymtab(module->contents); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            libdw.dwfl_module_getsym_info(module->contents, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size) continue;
        module->statics =
            check_grow(module->statics, module->static_count, sizeof(struct variable));
        module->statics[module->static_count++] =
            (struct variable){start, (int64_t)symbol.st_size, .name = name};
    }
    if (module->statics)
        qsort(module->statics, (size_t)module->static_count, sizeof(struct variable),
              compare_starts);
}

static const struct module *module_of(const char *file) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_other_file};
    uint64_t key = hash_text(0, file);
    struct module *module = (struct module *)hash_find(&modules, key);
    if (module) return module;
    module = check_allocate(sizeof *module);
    module->node.key = key;
    hash_insert(&modules, &module->node);
    if (!is_loaded || !(module->session = libdw.dwfl_begin(&callbacks))) return module;
    module->contents = libdw.dwfl_report_elf(module->session, file, file, -1, 0, true);
    libdw.dwfl_report_end(module->session, NULL, NULL);
    if (module->contents) read_statics(module);
    return module;
}

/* Not every compiler writes the index that would spare this search. */
static Dwarf_Die *unit_of(const char *file, uint64_t instruction) {
    Dwfl_Module *contents = module_of(file)->contents;
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL;
         contents && (unit = libdw.dwfl_module_nextcu(contents, unit, &bias));)
        if (libdw.dwarf_haspc(unit, instruction) > 0) return unit;
    return NULL;
}

struct source_line debug_info_line(const char *file, uint64_t address) {
    struct source_line found = {0};
    pthread_mutex_lock(&mutex);
    Dwarf_Die *unit = unit_of(file, address);
    Dwarf_Line *line = unit ? libdw.dwarf_getsrc_die(unit, address) : NULL;
    if (line && (found.file = libdw.dwarf_linesrc(line, NULL, NULL)))
        libdw.dwarf_lineno(line, &found.line);
    pthread_mutex_unlock(&mutex);
    return found;
}

struct variable debug_info_static(const char *file, uint64_t address) {
    pthread_mutex_lock(&mutex);
    const struct module *module = module_of(file);
    pthread_mutex_unlock(&mutex);
    int64_t low = 0, high = module->static_count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (module->statics[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct variable last = low ? module->statics[low - 1] : (struct variable){0};
    return address - last.start < (uint64_t)last.bytes ? last : (struct variable){0};
}

/* Only a fixed distance from one of the frame's registers is understood. */
static struct location location_of(Dwarf_Die *entry, unsigned name, const struct scope *scope) {
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t length;
    if (!libdw.dwarf_attr(entry, name, &attribute) ||
        libdw.dwarf_getlocation_addr(&attribute, scope->instruction, &steps, &length, 1) != 1 ||
        length != 1)
        return (struct location){0};
    int64_t offset = (int64_t)steps->number;
    int atom = steps->atom;
    if (name == DW_AT_frame_base && atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
        atom += DW_OP_breg0 - DW_OP_reg0, offset = 0;
    switch (atom) {
    case DW_OP_call_frame_cfa: return (struct location){ANCHOR_END, 0};
    case DW_OP_breg0 + DWARF_STACK_POINTER: return (struct location){ANCHOR_STACK_POINTER, offset};
    case DW_OP_breg0 + DWARF_FRAME_POINTER: return (struct location){ANCHOR_FRAME_POINTER, offset};
    case DW_OP_fbreg:
        return (struct location){scope->frame_base.anchor, scope->frame_base.offset + offset};
    default: return (struct location){0};
    }
}

static bool find_type(Dwarf_Die *entry, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return libdw.dwarf_attr_integrate(entry, DW_AT_type, &attribute) &&
           libdw.dwarf_formref_die(&attribute, type);
}

/* Arrays of characters hold anything. */
static enum format format_of(Dwarf_Word encoding, int bytes) {
    if (bytes != 2 && bytes != 4 && bytes != 8) return FORMAT_NONE;
    int doublings = __builtin_ctz((unsigned)bytes);
    if (encoding == DW_ATE_signed) return FORMAT_INT8 + doublings;
    if (encoding == DW_ATE_unsigned) return FORMAT_UINT8 + doublings;
    if (encoding != DW_ATE_float || bytes == 2) return FORMAT_NONE;
    return bytes == 4 ? FORMAT_FLOAT : FORMAT_DOUBLE;
}

static struct element_type elements_of(Dwarf_Die type) {
    while (!libdw.dwarf_peel_type(&type, &type) && libdw.dwarf_tag(&type) == DW_TAG_array_type)
        if (!find_type(&type, &type)) break;
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    if (libdw.dwarf_tag(&type) != DW_TAG_base_type ||
        libdw.dwarf_formudata(libdw.dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding))
        return (struct element_type){0};
    return (struct element_type){format_of(encoding, libdw.dwarf_bytesize(&type)),
                                 libdw.dwarf_diename(&type) ?: "?"};
}

/* Fortran programs keep any type in a work array. */
static void add_local(struct scope *scope, Dwarf_Die *entry, bool is_in_scope) {
    struct location location = location_of(entry, DW_AT_location, scope);
    Dwarf_Die type;
    Dwarf_Word bytes;
    if (!location.anchor || !find_type(entry, &type) || libdw.dwarf_aggregate_size(&type, &bytes))
        return;
    scope->locals = check_grow(scope->locals, scope->count, sizeof(struct local));
    scope->locals[scope->count++] =
        (struct local){location, (int64_t)bytes, libdw.dwarf_diename(entry) ?: "?", is_in_scope,
                       scope->is_fortran ? (struct element_type){0} : elements_of(type)};
}

static void add_locals(struct scope *scope, Dwarf_Die *block) {
    bool is_in_scope = libdw.dwarf_haspc(block, scope->instruction) > 0;
    Dwarf_Die entry;
    for (int end = libdw.dwarf_child(block, &entry); !end;
         end = libdw.dwarf_siblingof(&entry, &entry)) {
        int tag = libdw.dwarf_tag(&entry);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_local(scope, &entry, is_in_scope);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            add_locals(scope, &entry);
    }
}

static int read_function(Dwarf_Die *function, void *subject) {
    struct scope *scope = subject;
    if (libdw.dwarf_haspc(function, scope->instruction) <= 0) return DWARF_CB_OK;
    scope->frame_base = location_of(function, DW_AT_frame_base, scope);
    add_locals(scope, function);
    return DWARF_CB_ABORT;
}

static const struct scope *scope_at(const char *file, uint64_t instruction) {
    uint64_t key = hash_number(hash_text(0, file), instruction);
    struct scope *scope = (struct scope *)hash_find(&scopes, key);
    if (scope) return scope;
    scope = check_allocate(sizeof *scope);
    *scope = (struct scope){{.key = key}, .instruction = instruction};
    hash_insert(&scopes, &scope->node);
    Dwarf_Die *unit = unit_of(file, instruction);
    if (!unit) return scope;
    int language = libdw.dwarf_srclang(unit);
    scope->is_fortran = language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
                        language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
                        language == DW_LANG_Fortran08;
    libdw.dwarf_getfuncs(unit, read_function, scope, 0);
    return scope;
}

/* Variables share their places, and optimised code blurs their scopes. So the one that reaches
 * furthest counts, and only if some variable there is in scope: a temporary may have the place. Its
 * type counts only if it has the place to itself. */
struct variable debug_info_local(const char *file, uint64_t instruction, struct stack_frame frame,
                                 uintptr_t address) {
    pthread_mutex_lock(&mutex);
    const struct scope *scope = scope_at(file, instruction);
    pthread_mutex_unlock(&mutex);
    const uintptr_t anchors[] = {0, frame.stack_pointer, frame.frame_pointer, frame.end};
    struct variable best = {0};
    bool is_in_scope = false;
    int sharers = 0;
    for (int64_t i = 0; i < scope->count; i++) {
        const struct local *local = &scope->locals[i];
        uintptr_t start = anchors[local->location.anchor] + (uintptr_t)local->location.offset;
        if (address - start >= (uint64_t)local->bytes) continue;
        is_in_scope |= local->is_in_scope;
        sharers++;
        if (start + (uintptr_t)local->bytes > best.start + (uintptr_t)best.bytes)
            best = (struct variable){start, local->bytes, local->name, local->elements};
    }
    if (sharers > 1) best.elements.format = FORMAT_NONE;
    return is_in_scope ? best : (struct variable){0};
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

void debug_info_open(void) {}

struct source_line debug_info_line(const char *file, uint64_t address) {
    return (struct source_line){0};
}

struct variable debug_info_static(const char *file, uint64_t address) {
    return (struct variable){0};
}

struct variable debug_info_local(const char *file, uint64_t instruction, struct stack_frame frame,
                                 uintptr_t address) {
    return (struct variable){0};
}

#endif
