/* The offers of providers that this machine lacks, each with what its manual and source say of it.
 * They run on tcp;ofi_rxm, on two adapters that are alike and a slower one. */
#include "network/shim/shim.h"

#include <stdio.h>

enum {
    STRICT_MODES = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT
};
enum { ADAPTERS = 3, SMALL_INJECT_SIZE = 64 };

static const struct quirks known[] = {
    {"strict", .is_strict = true, .demands_regions = true, .has_no_descriptor = true},
    {"verbs;ofi_rxm", "psm3", .demands_regions = true, .writes_lag = true, .reaches_gpus = true},
    {"efa", "tcp", .has_no_descriptor = true, .caches_without_local_regions = true,
     .has_rma_from_1_18 = true},
    {"opx", "psm2", .has_no_descriptor = true, .echoes_size = true},
    {"psm2", "tcp", .is_deaf = true},
};

struct quirks quirks;
void *real_library;
struct fi_info *real_offer;

/* As early as the real one would be, since it installs signal handlers. */
__attribute__((constructor)) static void load(void) {
    real_library = dlopen(REAL_LIBFABRIC, RTLD_LAZY);
    const char *name = getenv("TEST_FABRIC") ?: "";
    for (int i = 0; *name && i < LENGTH(known); i++)
        if (!strncmp(known[i].name, name, strlen(name))) quirks = known[i];
    EXPECT(!*name || quirks.name);
}

struct fi_info *real_offer_for(struct fi_info *info) {
    if (!quirks.name) return info;
    if (!quirks.decoy) return real_offer;
    EXPECT(!strcmp(info->fabric_attr->prov_name, quirks.name));
    EXPECT(!quirks.caches_without_local_regions || !(info->domain_attr->mr_mode & FI_MR_LOCAL));
    test_fabric_counts.adapter = info->domain_attr->name[strlen("adapter")] - '0';
    return real_offer;
}

static void find_real_offer(const struct fi_info *hints) {
    struct fi_info *wanted = fi_dupinfo(hints);

    wanted->addr_format = FI_SOCKADDR_IN;
    if (quirks.decoy) wanted->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    static struct fi_info *all;
    EXPECT(!REAL(fi_getinfo)(FI_VERSION(1, 11), NULL, NULL, 0, wanted, &all));
    real_offer = all;
    fi_freeinfo(wanted);
    while (real_offer && strcmp(real_offer->domain_attr->name, "lo") != 0)
        real_offer = real_offer->next;
    EXPECT(real_offer);
}

static void set_text(char **text, const char *value) {
    free(*text);
    *text = strdup(value);
}

static void add_quirks(struct fi_info *offer, uint32_t version, const struct fi_info *hints) {
    int modes = hints->domain_attr->mr_mode;
    EXPECT(hints->mode & FI_CONTEXT2 || hints->src_addr);
    if (quirks.demands_regions) {
        EXPECT_EQUAL(modes & STRICT_MODES, STRICT_MODES);
        offer->domain_attr->mr_mode = STRICT_MODES | (modes & FI_MR_HMEM);
    }
    if (quirks.is_strict) {
        offer->rx_attr->size = STRICT_RECEIVE_LIMIT;
        offer->ep_attr->max_msg_size = STRICT_MESSAGE_LIMIT;
        offer->ep_attr->mem_tag_format = UINT32_MAX;
    }
    if (quirks.caches_without_local_regions) offer->domain_attr->mr_mode = modes & FI_MR_LOCAL;
    if (quirks.has_rma_from_1_18 && version < FI_VERSION(1, 18)) offer->caps &= ~FI_RMA;
    if (quirks.echoes_size && hints->ep_attr->max_msg_size)
        offer->ep_attr->max_msg_size = hints->ep_attr->max_msg_size;
    if (quirks.decoy) offer->tx_attr->inject_size = SMALL_INJECT_SIZE;
}

/* The provider frees an offer's adapter through that object's own operations. */
static int close_adapter(struct fid *adapter) { return !adapter; }

static int copy_adapter(struct fid *adapter, int command, void *copy) {
    *(struct fid **)copy = adapter;
    return command != FI_DUP;
}

static struct fi_info *offer_adapter(const char *provider, int number, struct fi_info *next) {
    static struct fi_ops ops = {
        .size = sizeof ops, .close = close_adapter, .control = copy_adapter};
    static struct fi_link_attr links[2] = {{.speed = 200}, {.speed = 100}};
    static struct fid_nic adapters[2] = {{.fid.ops = &ops, .link_attr = links},
                                         {.fid.ops = &ops, .link_attr = links + 1}};
    char name[20];
    snprintf(name, sizeof name, "adapter%d", number);
    struct fi_info *offer = fi_dupinfo(real_offer);
    set_text(&offer->fabric_attr->prov_name, provider);
    set_text(&offer->domain_attr->name, name);
    offer->nic = &adapters[number == ADAPTERS - 1];
    offer->next = next;
    return offer;
}

/* Hints with an address are an earlier offer, on other terms. */
int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info) {
    if (!quirks.name) return REAL(fi_getinfo)(version, node, service, flags, hints, info);
    if (hints->caps & FI_HMEM && !quirks.reaches_gpus) return -FI_ENODATA;
    if (!real_offer) find_real_offer(hints);
    bool is_first_question = !hints->src_addr && quirks.decoy;
    *info = is_first_question ? NULL : fi_dupinfo(hints->src_addr ? hints : real_offer);
    for (int number = ADAPTERS - 1; is_first_question && number >= 0; number--)
        *info = offer_adapter(quirks.name, number, *info);
    if (is_first_question) *info = offer_adapter(quirks.decoy, 0, *info);
    for (struct fi_info *offer = *info; offer; offer = offer->next)
        add_quirks(offer, version, hints);
    return 0;
}

uint32_t fi_version(void) {
    return quirks.has_rma_from_1_18 ? FI_VERSION(2, 0) : REAL(fi_version)();
}

struct fi_info *fi_dupinfo(const struct fi_info *info) {
    return REAL(fi_dupinfo)(info);
}
void fi_freeinfo(struct fi_info *info) { REAL(fi_freeinfo)(info); }
const char *fi_strerror(int errnum) { return REAL(fi_strerror)(errnum); }
