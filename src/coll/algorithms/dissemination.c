/* Algorithms in which every member acts alike, over distances that grow by the radix each round. */
#include "coll/algorithms/algorithms.h"

/* The distances 1, 2, ... radix - 1, then radix, 2 radix, ... that are less than the subgroup's
 * size. `stride` is the round's shortest. */
struct hop {
    int64_t distance, stride;
};

static const struct hop first_hop = {1, 1};

static struct hop next_hop(struct hop hop, int radix) {
    hop.distance += hop.stride;
    if (hop.distance == hop.stride * radix) hop.stride = hop.distance;
    return hop;
}

/* News of a member may arrive twice, which only a barrier can accept. */
void dissemination_barrier(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    struct region heard = problem->input.whole, told = heard;
    for (struct hop hop = first_hop; hop.distance < subgroup->size;
         hop = next_hop(hop, problem->radix)) {
        if (hop.distance == hop.stride) told = heard;
        struct region news = schedule_scratch(schedule, heard.bytes);
        send_to(schedule, problem, subgroup_after(subgroup, hop.distance), told);
        receive_from(schedule, problem, subgroup_after(subgroup, -hop.distance), news);
        schedule_reduce(schedule, news, news, heard);
        heard = news;
    }
    schedule_copy(schedule, problem->output.whole, heard);
}

/* `inclusive` grows to take in all members up to this one; `exclusive`, which may be empty, the
 * same but for this one. The radix is always 2, so that tuning cannot change the bits. */
static void scan(struct schedule *schedule, const struct problem *problem, struct region inclusive,
                 struct region exclusive) {
    int me = problem->subgroup.me;
    struct region earlier = schedule_scratch(schedule, inclusive.bytes);
    schedule_copy(schedule, inclusive, problem->input.whole);
    for (int64_t distance = 1; distance < problem->subgroup.size; distance *= 2) {
        if (me + distance < problem->subgroup.size)
            send_to(schedule, problem, (int)(me + distance), inclusive);
        if (me < distance) continue;
        receive_from(schedule, problem, (int)(me - distance), earlier);
        schedule_reduce(schedule, inclusive, earlier, inclusive);
        if (exclusive.bytes && distance == 1) schedule_copy(schedule, exclusive, earlier);
        if (exclusive.bytes && distance > 1)
            schedule_reduce(schedule, exclusive, earlier, exclusive);
    }
}

void dissemination_scan(struct schedule *schedule, const struct problem *problem) {
    scan(schedule, problem, problem->output.whole, (struct region){0});
}

void dissemination_exscan(struct schedule *schedule, const struct problem *problem) {
    struct region inclusive = schedule_scratch(schedule, problem->input.whole.bytes);
    scan(schedule, problem, inclusive, problem->output.whole);
}

/* Blocks that run over the end travel as two messages, which saves rotating the output. */
static void transfer_blocks(struct schedule *schedule, const struct problem *problem, int member,
                            int first, int count, typeof(send_to) *transfer) {
    int before_end = (int)min64(count, problem->subgroup.size - first);
    transfer(schedule, problem, member, pieces_run(&problem->output, first, before_end));
    transfer(schedule, problem, member, pieces_run(&problem->output, 0, count - before_end));
}

void bruck_allgather(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    place_own_block(schedule, problem, &problem->output);
    for (struct hop hop = first_hop; hop.distance < subgroup->size;
         hop = next_hop(hop, problem->radix)) {
        int count = (int)min64(hop.stride, subgroup->size - hop.distance);
        int behind = subgroup_after(subgroup, -hop.distance),
            ahead = subgroup_after(subgroup, hop.distance);
        transfer_blocks(schedule, problem, behind, subgroup->me, count, send_to);
        transfer_blocks(schedule, problem, ahead, ahead, count, receive_from);
    }
}

/* A hop's bundle is the blocks whose index has the hop as one of its digits. */
static int64_t bundle_blocks(struct hop hop, int radix, int size) {
    int64_t period = hop.stride * radix;
    return size / period * hop.stride + min64(max64(size % period - hop.distance, 0), hop.stride);
}

static void copy_bundle(struct schedule *schedule, const struct pieces *blocks, struct hop hop,
                        int radix, struct region bundle, bool unpacks) {
    int64_t position = 0;
    for (int64_t first = hop.distance; first < blocks->count; first += hop.stride * radix) {
        int count = (int)min64(hop.stride, blocks->count - first);
        struct region run = pieces_run(blocks, (int)first, count);
        struct region packed = region_part(bundle, position, run.bytes);
        schedule_copy(schedule, unpacks ? run : packed, unpacks ? packed : run);
        position += run.bytes;
    }
}

/* Block i has i members to travel, and makes one hop for each digit of i. */
void bruck_alltoall(struct schedule *schedule, const struct problem *problem) {
    const struct subgroup *subgroup = &problem->subgroup;
    int64_t block_bytes = input_for(problem, 0).bytes;
    struct pieces blocks = problem->input;
    blocks.whole = schedule_scratch(schedule, blocks.whole.bytes);
    for (int i = 0; i < subgroup->size; i++)
        schedule_copy(schedule, pieces_at(&blocks, i),
                      input_for(problem, subgroup_after(subgroup, i)));
    for (struct hop hop = first_hop; hop.distance < subgroup->size;
         hop = next_hop(hop, problem->radix)) {
        int64_t bytes = bundle_blocks(hop, problem->radix, subgroup->size) * block_bytes;
        struct region sent = schedule_scratch(schedule, bytes);
        struct region received = schedule_scratch(schedule, bytes);
        copy_bundle(schedule, &blocks, hop, problem->radix, sent, false);
        send_to(schedule, problem, subgroup_after(subgroup, hop.distance), sent);
        receive_from(schedule, problem, subgroup_after(subgroup, -hop.distance), received);
        copy_bundle(schedule, &blocks, hop, problem->radix, received, true);
    }
    for (int i = 0; i < subgroup->size; i++)
        schedule_copy(schedule, pieces_at(&problem->output, subgroup_after(subgroup, -i)),
                      pieces_at(&blocks, i));
}
