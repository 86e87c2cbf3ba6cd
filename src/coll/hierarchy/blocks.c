/* Composed collectives with a block for each rank. Between hosts, the blocks travel sorted by host,
 * so that ranks may be interleaved in any way. */
#include "coll/algorithms/tree.h"
#include "coll/hierarchy/composer.h"

static int own_host(const struct composer *composer) {
    return placement_host_of(composer->placement, composer->hierarchy->rank);
}

/* Ranks that never touch the region still need to know its size. */
static struct region scratch_if(const struct composer *composer, bool needed, int64_t bytes) {
    struct region region = schedule_scratch(composer->schedule, needed ? bytes : 0);
    region.bytes = bytes;
    return region;
}

/* One of `leaders` even shares of a host's ranks, as positions in the placement. */
static struct span host_share(const struct placement *placement, int host, int index, int leaders) {
    int64_t size = placement_host_size(placement, host);
    int start = (int)(size * index / leaders), end = (int)(size * (index + 1) / leaders);
    return (struct span){placement->starts[host] + start, end - start};
}

static int64_t share_bytes(const struct composer *composer, const struct pieces *blocks,
                           struct span share) {
    if (!blocks->offsets) return share.count * pieces_at(blocks, 0).bytes;
    int64_t bytes = 0;
    for (int i = share.first; i < share.first + share.count; i++)
        bytes += pieces_at(blocks, placement_rank_at(composer->placement, i)).bytes;
    return bytes;
}

/* Cuts the start of `sorted` into a piece for each host, holding the blocks of one share of it. */
static struct pieces by_host(const struct composer *composer, const struct pieces *blocks,
                             struct region sorted, int index, int leaders) {
    const struct placement *placement = composer->placement;
    int64_t *offsets = composer->offsets;
    offsets[0] = 0;
    for (int host = 0; host < placement->host_count; host++)
        offsets[host + 1] =
            offsets[host] +
            share_bytes(composer, blocks, host_share(placement, host, index, leaders));
    sorted.bytes = offsets[placement->host_count];
    return (struct pieces){sorted, placement->host_count, 1, offsets};
}

/* Where the blocks are to be, sorted by host: in place if they are so already. */
static struct region sorted_place(const struct composer *composer, const struct pieces *blocks,
                                  bool needed) {
    if (composer->placement->is_in_order && composer->composition->leaders == 1)
        return blocks->whole;
    return scratch_if(composer, needed, blocks->whole.bytes);
}

/* Copies the blocks of a run of positions to `sorted`, or back from it. */
static void sort_blocks(const struct composer *composer, const struct pieces *blocks,
                        struct span positions, struct region sorted, bool back) {
    for (int i = positions.first; i < positions.first + positions.count; i++) {
        struct region block = pieces_at(blocks, placement_rank_at(composer->placement, i));
        sorted.bytes = block.bytes;
        schedule_copy(composer->schedule, back ? block : sorted, back ? sorted : block);
        sorted.offset += block.bytes;
    }
}

static struct span all_positions(const struct composer *composer) {
    return (struct span){0, composer->placement->size};
}

/* A gather or scatter goes through the root's own rail, and so needs no hop to or from a leader. */
struct relay {
    int seat, root_host;
    struct subgroup rail;
    struct pieces all_hosts;
    struct pieces own_host; /* a piece for each rank of this host */
};

static struct relay relay_create(const struct composer *composer, const struct pieces *blocks) {
    const struct subgroup *host = &composer->hierarchy->host;
    int root = composer->problem->root, seat = placement_seat(composer->placement, root);
    bool is_root = composer->hierarchy->rank == root;
    struct relay relay = {
        seat % host->size, placement_host_of(composer->placement, root),
        compose_rail(composer, seat),
        .all_hosts = by_host(composer, blocks, sorted_place(composer, blocks, is_root), 0, 1)};
    struct region ours = pieces_at(&relay.all_hosts, own_host(composer));
    if (!is_root) ours = scratch_if(composer, relay.rail.me >= 0, ours.bytes);
    relay.own_host = pieces_even(ours, host->size, 1);
    return relay;
}

void compose_gather(const struct composer *composer) {
    const struct problem *problem = composer->problem;
    struct relay relay = relay_create(composer, &problem->output);
    compose_below(composer, composer->hierarchy->host, COLL_GATHER, relay.seat, problem->input,
                  relay.own_host);
    compose_top(composer, relay.rail, COLL_GATHER, relay.root_host,
                pieces_one(relay.own_host.whole), relay.all_hosts);
    if (problem->subgroup.me == problem->root)
        sort_blocks(composer, &problem->output, all_positions(composer), relay.all_hosts.whole,
                    true);
}

void compose_scatter(const struct composer *composer) {
    const struct problem *problem = composer->problem;
    struct relay relay = relay_create(composer, &problem->input);
    if (problem->subgroup.me == problem->root)
        sort_blocks(composer, &problem->input, all_positions(composer), relay.all_hosts.whole,
                    false);
    compose_top(composer, relay.rail, COLL_SCATTER, relay.root_host, relay.all_hosts,
                pieces_one(relay.own_host.whole));
    /* In place, the root's block must stay untouched, even if the host's are a sorted copy. */
    struct subgroup host = composer->hierarchy->host;
    bool is_in_place = problem->output.whole.buffer == problem->input.whole.buffer;
    compose_below(composer, host, COLL_SCATTER, relay.seat, relay.own_host,
                  is_in_place ? pieces_one(pieces_at(&relay.own_host, host.me)) : problem->output);
}

/* Each leader trades one share of its host's blocks with the other hosts, and broadcasts what it
 * gets. */
void compose_allgather(const struct composer *composer) {
    const struct placement *placement = composer->placement;
    const struct pieces *blocks = &composer->problem->output;
    struct subgroup host = composer->hierarchy->host;
    int leaders = composer->composition->leaders, own = own_host(composer);
    int64_t local_bytes = host.size * composer->problem->input.whole.bytes;
    struct pieces local =
        pieces_even(schedule_scratch(composer->schedule, local_bytes), host.size, 1);
    compose_below(composer, host, leaders == 1 ? COLL_GATHER : COLL_ALLGATHER, 0,
                  composer->problem->input, local);
    struct region rest = sorted_place(composer, blocks, true);
    for (int leader = 0; leader < leaders; leader++) {
        struct pieces shares = by_host(composer, blocks, rest, leader, leaders);
        struct span ours = host_share(placement, own, leader, leaders);
        struct region input = pieces_run(&local, ours.first - placement->starts[own], ours.count);
        compose_top(composer, compose_rail(composer, leader), COLL_ALLGATHER, 0, pieces_one(input),
                    shares);
        compose_below(composer, host, COLL_BCAST, leader % host.size, pieces_one(shares.whole),
                      pieces_one(shares.whole));
        for (int h = 0; h < placement->host_count; h++)
            sort_blocks(composer, blocks, host_share(placement, h, leader, leaders),
                        pieces_at(&shares, h), true);
        rest.offset += shares.whole.bytes;
    }
}

/* Gives seat s the blocks that the host has for the rank at position first + s. */
static void collect_bundle(const struct composer *composer, const struct pieces *sorted, int first,
                           struct region bundle) {
    struct subgroup host = composer->hierarchy->host;
    struct pieces output = pieces_even(bundle, host.size, 1);
    if (first + host.size <= sorted->count) {
        struct pieces input = pieces_even(pieces_run(sorted, first, host.size), host.size, 1);
        compose_below(composer, host, COLL_ALLTOALL, 0, input, output);
        return;
    }
    for (int seat = 0; first + seat < sorted->count; seat++)
        compose_below(composer, host, COLL_GATHER, seat,
                      pieces_one(pieces_at(sorted, first + seat)), output);
}

/* Every rank is a leader: seat s collects what its host has for the ranks at positions s,
 * s + host size, ..., and sends each of those one message. The sends are written after all the
 * collecting, as their receives are, because a pair's messages match in the order written. */
static void send_bundles(const struct composer *composer, const struct pieces *sorted) {
    struct subgroup host = composer->hierarchy->host;
    int rounds = (int)divide_up(sorted->count, host.size);
    int64_t bytes = (int64_t)rounds * host.size * pieces_at(sorted, 0).bytes;
    struct pieces bundles = pieces_even(schedule_scratch(composer->schedule, bytes), rounds, 1);
    for (int round = 0; round < rounds; round++)
        collect_bundle(composer, sorted, round * host.size, pieces_at(&bundles, round));
    for (int position = host.me; position < sorted->count; position += host.size)
        schedule_send(composer->schedule, placement_rank_at(composer->placement, position),
                      pieces_at(&bundles, position / host.size));
}

void compose_alltoall(const struct composer *composer) {
    const struct problem *problem = composer->problem;
    const struct placement *placement = composer->placement;
    struct pieces sorted = problem->input;
    sorted.whole = sorted_place(composer, &problem->input, true);
    sort_blocks(composer, &problem->input, all_positions(composer), sorted.whole, false);
    send_bundles(composer, &sorted);

    struct pieces arrivals =
        by_host(composer, &problem->output, sorted_place(composer, &problem->output, true), 0, 1);
    int position = placement_position(placement, problem->subgroup.me);
    for (int host = 0; host < placement->host_count; host++) {
        int sender =
            placement_rank_on(placement, host, position % placement_host_size(placement, host));
        schedule_receive(composer->schedule, sender, pieces_at(&arrivals, host));
    }
    sort_blocks(composer, &problem->output, all_positions(composer), arrivals.whole, true);
}

void compose_reduce_scatter(const struct composer *composer) {
    const struct problem *problem = composer->problem;
    const struct pieces *blocks = &problem->input;
    struct subgroup host = composer->hierarchy->host;
    struct region value = scratch_if(composer, host.me == 0, blocks->whole.bytes);
    compose_below(composer, host, COLL_REDUCE, 0, pieces_one(blocks->whole), pieces_one(value));

    struct pieces reduced = *blocks;
    reduced.whole = value;
    struct pieces hosts =
        by_host(composer, blocks, sorted_place(composer, &reduced, host.me == 0), 0, 1);
    struct region ours =
        scratch_if(composer, host.me == 0, pieces_at(&hosts, own_host(composer)).bytes);
    if (host.me == 0) sort_blocks(composer, &reduced, all_positions(composer), hosts.whole, false);
    compose_top(composer, compose_rail(composer, 0), problem->kind, 0, hosts, pieces_one(ours));

    int64_t *offsets = composer->offsets;
    for (int seat = 0; seat < host.size; seat++)
        offsets[seat + 1] = offsets[seat] + pieces_at(blocks, host.ranks[seat]).bytes;
    compose_below(composer, host, blocks->offsets ? COLL_SCATTERV : COLL_SCATTER, 0,
                  (struct pieces){ours, host.size, 1, offsets}, problem->output);
}
