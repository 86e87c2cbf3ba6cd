#include "mpiexec/agents/directory.h"

#include "job/memory/region.h"
#include "job/process/address.h"
#include "mpiexec/agents/tree.h"
#include "mpiexec/fail.h"

struct inquiry {
    struct inquiry *next;
    int agent;
};

static struct inquiry **inquiries_for(struct directory *directory, int rank) {
    if (!directory->inquiries)
        directory->inquiries =
            must_allocate((size_t)directory->launch->plan.rank_count, sizeof(struct inquiry *));
    return &directory->inquiries[rank];
}

void directory_free(struct directory *directory) {
    for (int rank = 0; directory->inquiries && rank < directory->launch->plan.rank_count; rank++)
        for (struct inquiry *first; (first = directory->inquiries[rank]); free(first))
            directory->inquiries[rank] = first->next;
    free(directory->inquiries);
}

/* Down to the agent, or else up to the root. */
static void send_address(const struct directory *directory, int agent, int rank) {
    struct network_address *address =
        must_exist(region_load(directory->memory_file, directory->memory->ranks[rank].address));
    struct message message = launch_message(
        directory->launch, agent ? MESSAGE_ADDRESS_FOUND : MESSAGE_ADDRESS, rank, directory->round);
    message =
        message_with(message, (struct bytes){(char *)address, .length = address_size(address)});
    if (agent)
        tree_send_down(agent, message);
    else
        tree_send_up(message);
    free(address);
}

static void answer(const struct directory *directory, int agent, int rank) {
    if (agent == tree_own_agent())
        node_memory_wake_all(directory->memory);
    else
        send_address(directory, agent, rank);
}

static void answer_inquiries(struct directory *directory, int rank) {
    struct inquiry **inquiries = inquiries_for(directory, rank);
    for (struct inquiry *first; (first = *inquiries); free(first)) {
        *inquiries = first->next;
        answer(directory, first->agent, rank);
    }
}

void directory_publish(struct directory *directory, int rank) {
    if (tree_is_root())
        answer_inquiries(directory, rank);
    else
        send_address(directory, 0, rank);
}

bool directory_look_up(struct directory *directory, int asker, int wanted) {
    const struct launch *launch = directory->launch;
    if (wanted < 0 || wanted >= launch->plan.rank_count) return false;
    int agent = plan_agent_of(&launch->plan, asker);
    if (directory->memory->ranks[wanted].address) {
        answer(directory, agent, wanted);
        return true;
    }
    struct inquiry **inquiries = inquiries_for(directory, wanted);
    if (*inquiries && (*inquiries)->agent == agent) return true;
    struct inquiry *inquiry = must_allocate(1, sizeof *inquiry);
    *inquiry = (struct inquiry){*inquiries, agent};
    *inquiries = inquiry;
    if (!tree_is_root())
        tree_send_up(launch_message(launch, MESSAGE_ADDRESS_WANTED, asker, wanted));
    return true;
}

bool directory_take(struct directory *directory, const struct message *message) {
    int rank = message->rank;
    if (launch_has_rank(directory->launch, rank) ||
        address_store(directory->memory, directory->memory_file, rank, message->payload,
                      message->length))
        return false;
    answer_inquiries(directory, rank);
    return true;
}
