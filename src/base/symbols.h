/* What one loaded object itself defines, whatever scope it was loaded into. Unlike dlsym this takes
 * no lock and needs no libc, so it serves a crashing rank and the loader's audit module. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct loaded_object {
    uintptr_t base;
    const ElfW(Dyn) * dynamic;
};

static inline struct loaded_object loaded_object_of(const struct dl_phdr_info *info) {
    struct loaded_object object = {.base = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.dynamic = (const void *)(object.base + info->dlpi_phdr[i].p_vaddr);
    return object;
}

static inline uintptr_t dynamic_value(struct loaded_object object, int64_t tag) {
    for (const ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

/* The loader has added the base to some entries, and not to others. */
static inline void *dynamic_address(struct loaded_object object, int64_t tag) {
    uintptr_t value = dynamic_value(object, tag);
    return (void *)(value && value < object.base ? object.base + value : value);
}

static inline void *symbol_if_named(struct loaded_object object, uint32_t index, const char *name) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_address(object, DT_SYMTAB) + index;
    const char *own = (const char *)dynamic_address(object, DT_STRTAB) + symbol->st_name;
    while (*name && *name == *own) name++, own++;
    if (*name != *own || symbol->st_shndx == SHN_UNDEF) return NULL;
    return (void *)(object.base + symbol->st_value);
}

static inline void *symbol_by_gnu_hash(struct loaded_object object, const uint32_t *table,
                                       const char *name) {
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2], hash = 5381;
    const uint32_t *buckets = (const uint32_t *)((const uintptr_t *)&table[4] + filter_words);
    const uint32_t *chains = buckets + bucket_count;
    for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
        uint32_t link = chains[i - first_hashed]; /* a hash, whose last bit ends the chain */
        void *address = (link | 1) == (hash | 1) ? symbol_if_named(object, i, name) : NULL;
        if (address || link & 1) return address;
    }
    return NULL;
}

/* NULL unless the object exports the symbol. */
static inline void *symbol_in(struct loaded_object object, const char *name) {
    const uint32_t *table = dynamic_address(object, DT_GNU_HASH);
    if (table) return symbol_by_gnu_hash(object, table, name);
    table = dynamic_address(object, DT_HASH); /* its second word counts the symbols */
    void *address = NULL;
    for (uint32_t i = 1; table && i < table[1] && !address; i++)
        address = symbol_if_named(object, i, name);
    return address;
}
