/* Both netmods keep the contract of transport/netmod.h, with two objects of each in one process. */
#include "base/settings.h"
#include "network/double/double.h"

#include <errno.h>

enum { BYTES = 70000, TAG = 5 };

static struct netmod *netmods[4];

static void await(struct netmod_operation *operations, int count, int64_t expected_bytes) {
    for (int done = 0; done < count;)
        for (int i = 0; i < LENGTH(netmods); i++) {
            struct netmod_completion ended;
            if (!netmods[i]->ops->poll(netmods[i], &ended, 1)) continue;
            EXPECT(ended.operation >= operations && ended.operation < operations + count);
            bool is_receive = ended.operation->verb == NETMOD_RECEIVE ||
                              ended.operation->verb == NETMOD_RECEIVE_TAGGED;
            EXPECT(is_receive ? ended.result == expected_bytes : ended.result >= 0);
            done++;
        }
}

/* A provider may connect only while both ends poll. */
static void post(struct netmod *netmod, struct netmod_operation *operation) {
    int result;
    while ((result = netmod->ops->post(netmod, operation)) == -EAGAIN)
        for (int i = 0; i < LENGTH(netmods); i++)
            EXPECT(!netmods[i]->ops->poll(netmods[i], &(struct netmod_completion){0}, 1));
    EXPECT_EQUAL(result, 0);
}

static void check_pair(struct netmod *from, struct netmod *to, uint64_t *state) {
    static char near[BYTES], far[BYTES];
    uint64_t destination;
    void *region;
    struct remote_key key;
    EXPECT(!from->ops->add_address(from, to->address->name, to->address->length, &destination));
    EXPECT(from->capabilities & NETMOD_GETS && from->capabilities & NETMOD_PUTS);
    EXPECT(!to->ops->add_region(to, (struct netmod_memory){far, BYTES, 0},
                                NETMOD_FOR_GETS | NETMOD_FOR_PUTS, &region, &key) &&
           key.is_valid);
    static const enum netmod_verb verbs[] = {NETMOD_SEND, NETMOD_SEND_TAGGED, NETMOD_GET,
                                             NETMOD_PUT};
    for (int round = 0; round < 40; round++) {
        enum netmod_verb verb = verbs[round % LENGTH(verbs)];
        int bytes = random_between(state, 1, BYTES - 1), is_message = verb < NETMOD_GET;
        char value = (char)(round + 1), *source = verb == NETMOD_GET ? far : near,
             *target = verb == NETMOD_GET ? near : far;
        memset(source, value, BYTES);
        memset(target, 0, BYTES);
        uint64_t tag = verb == NETMOD_SEND_TAGGED ? TAG : 0;
        struct netmod_operation operations[] = {
            {.verb = verb, near, bytes, NULL, destination, tag, key.first_address, &key},
            {.verb = verb + 1, far, BYTES, .tag = tag}};
        if (is_message) post(to, &operations[1]);
        post(from, &operations[0]);
        await(operations, 1 + is_message, bytes);
        EXPECT(!memcmp(source, target, (size_t)bytes) && !target[bytes]);
    }
    to->ops->remove_region(to, region);
}

int main(void) {
    uint64_t state = random_seed();
    setenv("TUTTI_INTERFACE", "lo", true);
    EXPECT(!settings_load());
    for (int i = 0; i < LENGTH(netmods); i++)
        EXPECT(!(i < 2 ? netmod_open_fabric : netmod_open)(BYTES, &netmods[i]));
    EXPECT(strcmp(netmods[0]->address->provider, netmods[2]->address->provider));
    for (int i = 0; i < LENGTH(netmods); i++) check_pair(netmods[i], netmods[i ^ 1], &state);
    for (int i = 0; i < LENGTH(netmods); i++) {
        netmods[i]->ops->stop(netmods[i]);
        netmods[i]->ops->close(netmods[i]);
    }
    return 0;
}
