#include "check/checksum.h"

#include "base/hash.h"

#include <string.h>

/* Four sums, since one would wait for each multiplication. */
static uint64_t add_bytes(uint64_t sum, const char *at, size_t bytes) {
    uint64_t sums[4] = {sum}, words[4];
    for (; bytes >= sizeof words; at += sizeof words, bytes -= sizeof words) {
        memcpy(words, at, sizeof words);
        for (int i = 0; i < 4; i++) sums[i] = hash_number(sums[i], words[i]);
    }
    memset(words, 0, sizeof words);
    memcpy(words, at, bytes);
    for (int i = 0; i < 4; i++) sum = hash_number(hash_number(sum, sums[i]), words[i]);
    return sum;
}

uint64_t checksum_of(const struct buffer *buffer, int64_t most_bytes) {
    int64_t bytes = min64(buffer_bytes(buffer), most_bytes);
    if (!bytes) return 0;
    if (buffer_is_dense(buffer)) return add_bytes(0, buffer_start(buffer), (size_t)bytes);
    char piece[4 * KIB];
    uint64_t sum = 0;
    for (int64_t at = 0; at < bytes; at += (int64_t)sizeof piece) {
        int64_t length = min64(sizeof piece, bytes - at);
        buffer_pack(buffer, at, piece, length);
        sum = add_bytes(sum, piece, (size_t)length);
    }
    return sum;
}
