/* Opens libraries as an interpreter does. Each argument is a path after a letter: l, g or d for
 * RTLD_LOCAL, RTLD_GLOBAL or RTLD_DEEPBIND, and c for a local one that is closed again. MPI starts
 * after the first. The function that FUNCTION names runs in every library that has it. */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static void *open_library(const char *argument) {
    int scope = *argument == 'g' ? RTLD_GLOBAL : *argument == 'd' ? RTLD_DEEPBIND : RTLD_LOCAL;
    void *library = dlopen(argument + 1, RTLD_NOW | scope);
    if (!library) errx(1, "%s", dlerror());
    return library;
}

int main(int argc, char **argv) {
    const char *name = getenv("FUNCTION");
    void *first = open_library(argv[1]);
    int calls = 0;
    ((int (*)(void *, void *))dlsym(first, "MPI_Init"))(NULL, NULL);
    for (int i = 1; name && i < argc; i++) {
        void *library = i == 1 ? first : open_library(argv[i]);
        void (*function)(void) = (void (*)(void))dlsym(library, name);
        if (function) function();
        calls += function != NULL;
        if (*argv[i] == 'c') dlclose(library);
    }
    printf("%d\n", calls);
    return ((int (*)(void))dlsym(first, "MPI_Finalize"))();
}
