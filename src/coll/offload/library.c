#include "coll/offload/library.h"

#include "base/error.h"

#ifdef HAS_UCC
#include "base/signals.h"
#include "job/job.h"

#include <dlfcn.h>
#include <ucc/api/ucc.h>

/* clang-format off */
#define UCC_FUNCTIONS(each)                                                                        \
    each(ucc_get_version_string) each(ucc_status_string)                                           \
    each(ucc_lib_config_read) each(ucc_lib_config_release) each(ucc_init_version)                  \
    each(ucc_finalize) each(ucc_context_config_read) each(ucc_context_config_modify)               \
    each(ucc_context_config_release) each(ucc_context_create) each(ucc_context_destroy)            \
    each(ucc_context_progress) each(ucc_team_create_post) each(ucc_team_create_test)               \
    each(ucc_team_destroy) each(ucc_collective_init) each(ucc_collective_post)                     \
    each(ucc_collective_finalize)
/* clang-format on */

#define UCC_DECLARE(name) __typeof__(name) *(name);
static struct { UCC_FUNCTIONS(UCC_DECLARE) } ucc;

static ucc_lib_h instance;
static ucc_context_h context;
static const struct library_exchange *exchange;

static int outcome(ucc_status_t status, const char *what) {
    if (status >= UCC_OK) return status == UCC_OK ? MPI_SUCCESS : LIBRARY_PENDING;
    return error_new(MPI_ERR_OTHER, "UCC failed to %s: %s", what, ucc.ucc_status_string(status));
}

static const char *version(void) { return ucc.ucc_get_version_string(); }

static ucc_status_t start_exchange(void *input, void *output, size_t bytes,
                                   void *unused __attribute__((unused)), void **request) {
    *request = &exchange;
    return exchange->start(input, output, (int64_t)bytes) ? UCC_ERR_NO_MESSAGE : UCC_OK;
}

static ucc_status_t test_exchange(void *unused __attribute__((unused))) {
    int error = exchange->test();
    return error == LIBRARY_PENDING ? UCC_INPROGRESS : error ? UCC_ERR_NO_MESSAGE : UCC_OK;
}

static ucc_status_t free_exchange(void *unused __attribute__((unused))) { return UCC_OK; }

static ucc_status_t open_instance(bool has_threads) {
    ucc_lib_config_h config;
    ucc_status_t status = ucc.ucc_lib_config_read(NULL, NULL, &config);
    if (status) return status;
    ucc_lib_params_t wanted = {.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE,
                               .thread_mode =
                                   has_threads ? UCC_THREAD_MULTIPLE : UCC_THREAD_SINGLE};
    status = ucc.ucc_init_version(UCC_API_MAJOR, UCC_API_MINOR, &wanted, config, &instance);
    ucc.ucc_lib_config_release(config);
    return status;
}

/* Teams connect through UCC's own messages, so a rank that has none must fail here, and not later.
 * And an idle context would poll only once in a thousand calls, which is seldom between sleeps. */
static ucc_status_t open_context(void) {
    ucc_context_config_h config;
    ucc_status_t status = ucc.ucc_context_config_read(instance, NULL, &config);
    if (status) return status;
    ucc_context_params_t wanted = {.mask = UCC_CONTEXT_PARAM_FIELD_OOB,
                                   .oob = {start_exchange, test_exchange, free_exchange,
                                           .n_oob_eps = (uint32_t)job.size,
                                           .oob_ep = (uint32_t)job.rank}};
    status = ucc.ucc_context_config_modify(config, NULL, "INTERNAL_OOB", "2")
                 ?: ucc.ucc_context_config_modify(config, NULL, "THROTTLE_PROGRESS", "0")
                 ?: ucc.ucc_context_create(instance, &wanted, config, &context);
    ucc.ucc_context_config_release(config);
    return status;
}

static void close_library(void) {
    if (context) ucc.ucc_context_destroy(context);
    if (instance) ucc.ucc_finalize(instance);
    context = NULL;
    instance = NULL;
}

static int open_library(bool has_threads, const struct library_exchange *given) {
    exchange = given;
    struct saved_signals signals;
    signals_save_and_block(&signals);
    int error = outcome(open_instance(has_threads), "start") ?: outcome(open_context(), "connect");
    signals_restore(&signals);
    return error;
}

static void progress(void) { ucc.ucc_context_progress(context); }

static int begin_team(int *members, int size, int me, int number, void **team) {
    ucc_team_params_t wanted = {
        .mask = UCC_TEAM_PARAM_FIELD_EP | UCC_TEAM_PARAM_FIELD_EP_RANGE |
                UCC_TEAM_PARAM_FIELD_EP_MAP | UCC_TEAM_PARAM_FIELD_ID,
        .ep = (uint64_t)me,
        .ep_range = UCC_COLLECTIVE_EP_RANGE_CONTIG,
        .ep_map = {UCC_EP_MAP_ARRAY, (uint64_t)size, .array = {members, sizeof *members}},
        .id = (uint64_t)number};
    return outcome(ucc.ucc_team_create_post(&context, 1, &wanted, (ucc_team_h *)team),
                   "form a team");
}

static int test_team(void *team) { return outcome(ucc.ucc_team_create_test(team), "form a team"); }

static void destroy_team(void *team) {
    while (ucc.ucc_team_destroy(team) == UCC_INPROGRESS) progress();
}

static ucc_coll_args_t translate(const struct library_call *call) {
    static const ucc_coll_type_t kinds[] = {[COLL_BCAST] = UCC_COLL_TYPE_BCAST,
                                            [COLL_REDUCE] = UCC_COLL_TYPE_REDUCE,
                                            [COLL_ALLREDUCE] = UCC_COLL_TYPE_ALLREDUCE};
    static const ucc_reduction_op_t ops[] = {
        [OP_SUM] = UCC_OP_SUM,  [OP_PROD] = UCC_OP_PROD, [OP_MIN] = UCC_OP_MIN,
        [OP_MAX] = UCC_OP_MAX,  [OP_BAND] = UCC_OP_BAND, [OP_BOR] = UCC_OP_BOR,
        [OP_BXOR] = UCC_OP_BXOR};
    static const ucc_datatype_t types[] = {
        [FORMAT_INT8] = UCC_DT_INT8,   [FORMAT_UINT8] = UCC_DT_UINT8,
        [FORMAT_INT16] = UCC_DT_INT16, [FORMAT_UINT16] = UCC_DT_UINT16,
        [FORMAT_INT32] = UCC_DT_INT32, [FORMAT_UINT32] = UCC_DT_UINT32,
        [FORMAT_INT64] = UCC_DT_INT64, [FORMAT_UINT64] = UCC_DT_UINT64};
    ucc_coll_buffer_info_t data = {call->data, (ucc_count_t)call->count, types[call->format],
                                   UCC_MEMORY_TYPE_HOST};
    bool is_in_place = call->kind == COLL_ALLREDUCE || (call->kind == COLL_REDUCE && call->is_root);
    return (ucc_coll_args_t){.mask = UCC_COLL_ARGS_FIELD_FLAGS,
                             .coll_type = kinds[call->kind],
                             .src.info = data,
                             .dst.info = data,
                             .op = ops[call->op],
                             .flags = is_in_place ? UCC_COLL_ARGS_FLAG_IN_PLACE : 0,
                             .root = (uint64_t)call->root};
}

static int post(void *team, const struct library_call *call, void **request) {
    ucc_coll_args_t arguments = translate(call);
    ucc_status_t status = ucc.ucc_collective_init(&arguments, (ucc_coll_req_h *)request, team)
                              ?: ucc.ucc_collective_post(*request);
    return status < UCC_OK ? outcome(status, "start a collective") : MPI_SUCCESS;
}

static int test(void *request) {
    int error = outcome(ucc_collective_test(request), "run a collective");
    if (!error) ucc.ucc_collective_finalize(request);
    return error;
}

int library_load(const struct library **library) {
    static const struct library calls = {version,      open_library, close_library,
                                         progress,     begin_team,   test_team,
                                         destroy_team, post,         test};
    struct saved_signals signals;
    signals_save_and_block(&signals);
    void *loaded = dlopen("libucc.so.1", RTLD_LAZY | RTLD_LOCAL);
    signals_restore(&signals);
#define UCC_FIND(name) &&(ucc.name = dlsym(loaded, #name))
    if (!(loaded UCC_FUNCTIONS(UCC_FIND)))
        return error_new(MPI_ERR_OTHER, "UCC does not load: %s", dlerror());
    *library = &calls;
    return MPI_SUCCESS;
}
#else
int library_load(const struct library **library __attribute__((unused))) {
    return error_new(MPI_ERR_OTHER, "this Tutti was built without UCC's header");
}
#endif
