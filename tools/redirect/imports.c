#include "imports.h"

#include "base/symbols.h"
#include "text.h"

#include <sys/syscall.h>

static void write_error(const char *text, size_t length) {
#if defined __x86_64__
    long number = SYS_write;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(2), "S"(text), "d"(length)
                     : "rcx", "r11", "memory");
#elif defined __aarch64__
    register long number __asm__("x8") = SYS_write, file __asm__("x0") = 2;
    register size_t start __asm__("x1") = (size_t)text, bytes __asm__("x2") = length;
    __asm__ volatile("svc 0" : "+r"(file) : "r"(number), "r"(start), "r"(bytes) : "memory");
#endif
}

/* Other libraries define names that start with MPI_ too, and the C++ bindings have their own. */
static bool is_open_mpis(const char *name) {
    if (after(name, "ompi_cxx_") || after(name, "ompi_mpi_cxx_")) return false;
    return after(name, "ompi_") || after(name, "OMPI_") || after(name, "MPIX_");
}

static struct loaded_object object_of(const struct link_map *map) {
    return (struct loaded_object){map->l_addr, map->l_ld};
}

/* The first such symbol in one table of relocations. A program itself seems to define those that it
 * copies. */
static const char *find_missing(const struct link_map *map, int table, int size,
                                const struct link_map *library) {
    struct loaded_object object = object_of(map);
    const ElfW(Rela) *relocations = dynamic_address(object, table);
    const ElfW(Sym) *symbols = dynamic_address(object, DT_SYMTAB);
    const char *names = dynamic_address(object, DT_STRTAB);
    size_t count = dynamic_value(object, size) / sizeof *relocations;
    for (size_t i = table == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        const char *name = names + symbol->st_name;
        bool is_needed = (symbol->st_shndx == SHN_UNDEF || !map->l_prev) &&
                         ELF64_ST_BIND(symbol->st_info) != STB_WEAK;
        if (is_needed && is_open_mpis(name) && !symbol_in(object_of(library), name)) return name;
    }
    return NULL;
}

static void check_object(const struct link_map *map, const struct link_map *library) {
    const char *name = find_missing(map, DT_JMPREL, DT_PLTRELSZ, library)
                           ?: find_missing(map, DT_RELA, DT_RELASZ, library);
    if (!name) return;
    static const char advice[] = ", which Tutti's library for Open MPI's ABI lacks. To load Open "
                                 "MPI itself, set TUTTI_REDIRECT=off\n";
    const char *object = *map->l_name ? map->l_name : "the program";
    const char *parts[] = {"tutti: ", object, " refers to ", name, advice, NULL};
    char text[1024];
    write_error(text, join(text, sizeof text, parts));
}

void imports_check(const struct link_map *map, const struct link_map *library) {
    if (map != library) return check_object(map, library);
    for (map = library->l_prev; map; map = map->l_prev) check_object(map, library);
}
