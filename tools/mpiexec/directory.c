#include "directory.h"

#include "fail.h"
#include "tree.h"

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

static struct message address_message(const struct directory *directory, enum message_kind kind,
                                      int rank) {
    struct message message = launch_message(directory->launch, kind, rank, directory->round);
    message.payload = (const char *)&node_memory_addresses(directory->memory)[rank];
    message.length = sizeof(struct network_address);
    return message;
}

static void answer(const struct directory *directory, int agent, int rank) {
    if (agent == tree_own_agent())
        node_memory_wake_all(directory->memory);
    else
        tree_send_down(agent, address_message(directory, MESSAGE_ADDRESS_FOUND, rank));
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
        tree_send_up(address_message(directory, MESSAGE_ADDRESS, rank));
}

/* An address of this host may show before its rank has said so, but its length is written last. */
bool directory_look_up(struct directory *directory, int asker, int wanted) {
    const struct launch *launch = directory->launch;
    if (wanted < 0 || wanted >= launch->plan.rank_count) return false;
    int agent = plan_agent_of(&launch->plan, asker);
    if (network_address_is_known(&node_memory_addresses(directory->memory)[wanted])) {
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
        !node_memory_store_address(directory->memory, rank, message->payload, message->length))
        return false;
    answer_inquiries(directory, rank);
    return true;
}
