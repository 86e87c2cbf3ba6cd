/* A call goes in rounds, which a run's `position` and `total` count. A post starts with an entry
 * for each reader, followed by a piece of each one's block. Every writer posts in the first round,
 * and later only while it has data left. */
#include "coll/node/varying.h"

#include "base/error.h"
#include "coll/node/combine.h"
#include "coll/node/history.h"

enum { LARGEST_PIECE = 64 * KIB };
enum { STAMP_IS_LONG = 1 }; /* tells a reader where the data is, since it does not know the size */

static bool is_gather(const struct team_run *run) { return run->call->kind == COLL_GATHERV; }
static bool is_scatter(const struct team_run *run) { return run->call->kind == COLL_SCATTERV; }

static bool sends_to(const struct team_run *run, int writer, int reader) {
    if (is_gather(run)) return reader == run->call->root;
    return !is_scatter(run) || writer == run->call->root;
}

static struct buffer block_for(const struct team_run *run, int reader) {
    return is_gather(run) ? run->call->send.first : blocks_at(&run->call->send, reader);
}

static struct buffer block_from(const struct team_run *run, int writer) {
    return is_scatter(run) ? run->call->receive.first : blocks_at(&run->call->receive, writer);
}

struct entry {
    int64_t bytes; /* of the whole block */
    int32_t offset, piece;
};

/* A gather's posts have one reader, and the others' all but the writer. */
static int entry_count(const struct team *team, const struct team_run *run) {
    return is_gather(run) ? 1 : team->size - 1;
}

static int reader_at(const struct team *team, int index) { return index + (index >= team->me); }

static int64_t rounds_for(int64_t bytes, int64_t piece) {
    return bytes <= piece ? bytes > 0 : divide_up(bytes, piece);
}

static int64_t piece_bytes(const struct team_run *run, int64_t bytes, int64_t piece) {
    return max64(min64(bytes - run->position * piece, piece), 0);
}

/* The blocks that are not empty share a post. In place, all members must keep the same pace, or one
 * would overwrite what it has yet to send. Returns the largest block's size. */
static int64_t choose_piece(struct team *team, struct team_run *run) {
    int count = entry_count(team, run), sharers = 0;
    int64_t largest = 0;
    for (int i = 0; i < count; i++) {
        struct buffer block = block_for(run, reader_at(team, i));
        int64_t bytes = team->peers[reader_at(team, i)].bytes_to = buffer_bytes(&block);
        if (bytes || run->call->in_place) sharers++;
        largest = max64(largest, bytes);
    }
    int room = BANK_BYTES - count * (int)sizeof(struct entry);
    int share = (room / (int)max64(sharers, 1) - CACHE_LINE) & -CACHE_LINE; /* and its padding */
    run->piece = job.crowded ? share : min64(share, LARGEST_PIECE);
    return largest;
}

static int64_t start_after(int64_t end, int64_t bytes) {
    return bytes >= CACHE_LINE ? round_up(end, CACHE_LINE) : end;
}

static bool post(struct team *team, struct team_run *run) {
    if (run->position == 0) {
        int64_t largest = choose_piece(team, run);
        run->total = rounds_for(largest, run->piece);
    }
    int count = entry_count(team, run);
    int64_t header = count * (int64_t)sizeof(struct entry), end = header;
    for (int i = 0; i < count; i++) {
        int64_t bytes = piece_bytes(run, team->peers[reader_at(team, i)].bytes_to, run->piece);
        end = start_after(end, bytes) + bytes;
    }
    if (run->position > 0 && end == header) return true;
    char *room = slots_claim(team, run, team->step, end);
    if (!room) return false;
    end = header;
    for (int i = 0; i < count; i++) {
        int64_t bytes = piece_bytes(run, team->peers[reader_at(team, i)].bytes_to, run->piece);
        int64_t start = start_after(end, bytes);
        ((struct entry *)room)[i] = (struct entry){team->peers[reader_at(team, i)].bytes_to,
                                                   (int32_t)start, (int32_t)run->piece};
        end = start + bytes;
        if (!bytes) continue;
        struct buffer block = block_for(run, reader_at(team, i));
        payload_write(&team->chooser, room + start, &block, run->position * run->piece, bytes);
    }
    slots_publish(team, team->stamp + (slots_fit_inline(end) ? 0 : STAMP_IS_LONG), end);
    return true;
}

/* Short blocks are often equal, and then one need not wait for its entry to find it. */
static void prefetch_piece(const char *pieces, int index, int64_t bytes) {
    for (int64_t at = 0; bytes <= SHORT_POST_BYTES && at < bytes + CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch(pieces + index * bytes + at);
}

/* Whether the writer's post has arrived, or none is needed. */
static bool read_from(const struct team *team, struct team_run *run, int writer) {
    if (run->position > 0 && run->position >= team->peers[writer].rounds_from) return true;
    if (!slots_await_post(team, run, writer)) return false;
    uint64_t stamp = slots_post(team, writer, team->step)->stamp, is_long = stamp & STAMP_IS_LONG;
    history_check_stamp(team, run, writer, stamp - is_long);
    if (run->error) return true;
    const char *data = slots_data(team, writer, is_long ? BANK_BYTES : 0);
    int index = is_gather(run) ? 0 : team->me - (team->me > writer);
    struct buffer block = block_from(run, writer);
    if (is_long)
        prefetch_piece(data + entry_count(team, run) * sizeof(struct entry), index,
                       buffer_bytes(&block));
    struct entry entry = ((const struct entry *)data)[index];
    if (entry.bytes != buffer_bytes(&block)) {
        run->error = signature_size_mismatch(run->signature, buffer_bytes(&block), entry.bytes,
                                             team->processes[writer]);
        return true;
    }
    if (entry.bytes)
        span_read(span_of(block, run->position * entry.piece, entry.piece), data + entry.offset);
    team->peers[writer].rounds_from = rounds_for(entry.bytes, entry.piece);
    run->total = max64(run->total, team->peers[writer].rounds_from);
    return true;
}

static void copy_own_block(const struct team *team, const struct team_run *run) {
    if (run->call->in_place || !sends_to(run, team->me, team->me)) return;
    struct buffer from = block_for(run, team->me), to = block_from(run, team->me);
    span_expect(span_of(to, 0, buffer_bytes(&from)));
    buffer_copy(&to, &from, buffer_bytes(&from));
}

static COLD bool refuse_length(struct team_run *run) {
    run->error = error_new(
        MPI_ERR_COUNT,
        "a block is longer than shared-memory slots carry; set TUTTI_COLLECTIVES='%s: direct'",
        coll_traits[run->call->kind].name);
    return true;
}

/* After an error a member reads no more, but still posts what others wait for. */
bool varying_advance(struct team *team, struct team_run *run) {
    bool is_root = team->me == run->call->root;
    bool posts = is_gather(run) ? !is_root : !is_scatter(run) || is_root;
    run->lent = 0;
    for (;;) {
        if (run->stage != RUN_READING) {
            if (posts && !post(team, run)) return false;
            if (run->position == 0) copy_own_block(team, run);
            run->stage = RUN_READING;
        }
        for (; run->member < team->size && !run->error; run->member++)
            if (run->member != team->me && sends_to(run, run->member, team->me) &&
                !read_from(team, run, run->member))
                return false;
        if (++run->position >= run->total) return true;
        /* Members take different numbers of steps, so none may run into the next call's. */
        if (unlikely(team->step % CALL_STEPS == CALL_STEPS - 1)) return refuse_length(run);
        slots_next_stage(team, run, RUN_POSTING);
    }
}
