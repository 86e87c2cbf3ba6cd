#include "mpiexec/profile/json.h"

#include <stdbool.h>

/* The length of the well-formed sequence that starts at a byte over 127, or 0. */
static int sequence_length(const unsigned char *at) {
    static const unsigned least[] = {[2] = 0x80, 0x800, 0x10000};
    int length = __builtin_clz(~((unsigned)*at << 24));
    if (length < 2 || length > 4) return 0;
    unsigned code = *at & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if (at[i] >> 6 != 2) return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void json_write_text(FILE *file, const char *text) {
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = *at < 0x80 ? 1 : sequence_length(at);
        if (!length || *at < ' ' || *at == '"' || *at == '\\' || *at == '<')
            fprintf(file, "\\u%04x", length ? *at : 0xfffd);
        else
            fwrite(at, 1, (size_t)length, file);
        at += length ?: 1;
    }
    fputc('"', file);
}

void json_write_member(FILE *file, const char *key, const char *text) {
    fprintf(file, ", \"%s\": ", key);
    json_write_text(file, text);
}
