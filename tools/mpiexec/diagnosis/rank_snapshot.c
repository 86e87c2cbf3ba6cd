#include "mpiexec/diagnosis/rank_snapshot.h"

void snapshot_encode(const struct rank_snapshot *snapshot, struct bytes *bytes) {
    int numbers[] = {snapshot->rank,          (int)snapshot->activity, snapshot->awaited,
                     snapshot->tenths_waited, snapshot->posted,        snapshot->unexpected,
                     snapshot->is_full};
    const char *texts[] = {snapshot->call, snapshot->place, snapshot->text, snapshot->notes};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) bytes_add_number(bytes, numbers[i]);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) bytes_add_text(bytes, texts[i] ?: "");
}

struct rank_snapshot snapshot_decode(struct reader *reader, int rank_count) {
    struct rank_snapshot snapshot;
    snapshot.rank = reader_number(reader, 0, rank_count - 1);
    snapshot.activity = (enum activity)reader_number(reader, 0, ACTIVITY_COUNT - 1);
    snapshot.awaited = reader_number(reader, UNKNOWN, rank_count - 1);
    snapshot.tenths_waited = reader_number(reader, UNKNOWN, INT32_MAX);
    snapshot.posted = reader_number(reader, UNKNOWN, INT32_MAX);
    snapshot.unexpected = reader_number(reader, UNKNOWN, INT32_MAX);
    snapshot.is_full = reader_number(reader, false, true);
    snapshot.call = reader_text(reader);
    snapshot.place = reader_text(reader);
    snapshot.text = reader_text(reader);
    snapshot.notes = reader_text(reader);
    return snapshot;
}
