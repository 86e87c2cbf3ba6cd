/* The calls that are allowed at any time are safe from any thread, while MPI starts and ends. */
#include "threads/crowd.h"

#include <string.h>

enum { ROUNDS = 200 };

static MPI_Info shared;

static void use_info(const char *word) {
    char value[16];
    int length = sizeof value, is_set, count;
    MPI_Info copy;
    MPI_Info_set(shared, word, word);
    MPI_Info_dup(shared, &copy);
    MPI_Info_delete(shared, word);
    MPI_Info_get_string(copy, word, &length, value, &is_set);
    EXPECT(is_set && !strcmp(value, word));
    MPI_Info_free(&copy);
    MPI_Info_get_nkeys(MPI_INFO_ENV, &count);
    EXPECT(count > 0);
}

static void use_error_codes(const char *word) {
    char text[MPI_MAX_ERROR_STRING];
    int class, code, found, length;
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, word);
    MPI_Error_class(code, &found);
    MPI_Error_string(code, text, &length);
    EXPECT(found == class && !strcmp(text, word));
    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    MPI_Remove_error_class(class);
}

static void work(int thread) {
    if (thread == 0) {
        test_start_at(MPI_THREAD_FUNNELED);
        test_finish();
        return;
    }
    char word[] = {(char)('a' + thread), '\0'};
    for (int round = 0, is_finalized = false; round < ROUNDS || !is_finalized; round++) {
        int is_initialized;
        MPI_Finalized(&is_finalized);
        MPI_Initialized(&is_initialized);
        EXPECT(is_initialized || !is_finalized);
        use_info(word);
        use_error_codes(word);
    }
}

int main(void) {
    MPI_Info_create(&shared);
    crowd_run(THREADS, work);
    return MPI_Info_free(&shared);
}
