#include "check/leaks.h"

#include "check/descriptions.h"
#include "core/failure.h"
#include "p2p/protocol.h"

#include <inttypes.h>
#include <stdlib.h>

/* A program may keep a few handles for good. So many from one place are a leak that grows. */
enum { LEAST_FOR_MISTAKE = 100 };

/* Each slot of the handle table has its latest birth, so freeing a handle needs no note. */
static struct birth {
    handle_t handle;
    const struct call_site *site;
} * births;

static int64_t birth_count; /* the table lock guards both */

void leaks_note(handle_t handle) {
    if (handle < HANDLE_PREDEFINED_LIMIT) return;
    const struct call_site *site = call_site_here();
    tables_lock();
    while (birth_count <= (uint32_t)handle) {
        births = check_grow(births, birth_count, sizeof *births);
        births[birth_count++] = (struct birth){0};
    }
    births[(uint32_t)handle] = (struct birth){handle, site};
    tables_unlock();
}

/* What is left, where that is a mistake of any maker's. */
static const char *unfinished(handle_t handle) {
    const struct request *request = handle_lookup(handle, HANDLE_REQUEST);
    if (request && request->state != REQUEST_INACTIVE && !request->cancelled)
        return "a request is never completed";
    if (handle_lookup(handle, HANDLE_MESSAGE)) return "a matched message is never received";
    if (handle_lookup(handle, HANDLE_WINDOW)) return "a window is never freed";
    return handle_lookup(handle, HANDLE_FILE) ? "a file is never closed" : NULL;
}

static const char *unfreed(handle_t handle) {
    static const char *const texts[] = {
        [HANDLE_COMM] = "a communicator is never freed",
        [HANDLE_DATATYPE] = "a datatype is never freed",
        [HANDLE_ERRHANDLER] = "an error handler is never freed",
        [HANDLE_GROUP] = "a group is never freed",
        [HANDLE_INFO] = "an info object is never freed",
        [HANDLE_OP] = "an operation is never freed",
        [HANDLE_REQUEST] = "a request is never freed",
        [HANDLE_STREAM] = "a stream is never freed",
    };
    enum handle_kind kind = handle_kind_of(handle);
    const struct object *object = handle_lookup(handle, kind);
    if (!object || kind >= ARRAY_LENGTH(texts)) return NULL;
    return kind == HANDLE_DATATYPE && object_is_predefined(object) ? NULL : texts[kind];
}

struct leak {
    const struct call_site *site;
    const char *text;
    bool is_unfinished;
};

static int compare_leaks(const void *left, const void *right) {
    const struct leak *one = left, *other = right;
    return one->site->number - other->site->number ?: strcmp(one->text, other->text);
}

static void report_alike(const struct leak *leak, int64_t count) {
    bool is_librarys = *leak->site->program.file; /* so its user cannot mend it */
    struct finding_call call = finding_call(job.rank, leak->site, "made %" PRId64 " that %s left",
                                            count, count > 1 ? "are" : "is");
    if (leak->is_unfinished || count >= LEAST_FOR_MISTAKE)
        finding_report(CHECK_LEAKS, &call, NULL, "%s", leak->text);
    else if (!is_librarys || check_is_strict())
        finding_warn(CHECK_LEAKS, &call, leak->text);
}

static void report_handles(void) {
    struct leak *leaks = check_allocate((size_t)birth_count * sizeof *leaks);
    int64_t count = 0;
    for (int64_t i = 0; i < birth_count; i++) {
        handle_t handle = births[i].handle;
        const char *text = handle ? unfinished(handle) ?: unfreed(handle) : NULL;
        if (text) leaks[count++] = (struct leak){births[i].site, text, unfinished(handle)};
    }
    qsort(leaks, (size_t)count, sizeof *leaks, compare_leaks);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_leaks(&leaks[first], &leaks[end])) end++;
        report_alike(&leaks[first], end - first);
    }
    free(leaks);
}

/* A description may also be left by a receive that the program has freed, so its message counts. */
static void report_messages(struct lane *lane) {
    const struct list *queue = &lane->unexpected.order;
    for (const struct list *at = queue->next; at != queue; at = at->next) {
        const struct message *message = CONTAINER_OF(at, struct message, queued.order);
        struct envelope sent = message->queued.envelope;
        bool is_whole = !message->rts.key && message->arrived == message->size;
        if (sent.context % CHANNEL_COUNT != CHANNEL_CHECK || sent.tag < 0 || !is_whole) continue;
        sent.context -= CHANNEL_CHECK;
        if (!unexpected_find(&lane->unexpected, sent)) continue;
        const struct description *left = (const struct description *)message->data;
        struct finding_call call = finding_call(
            left->process, &left->site, "sends %s to rank %d of the job, with tag %d",
            phrase_of_data(left->data.count, left->data.type_name).text, job.rank, sent.tag);
        finding_report(CHECK_LEAKS, &call, NULL, "a message is never received");
    }
}

void leaks_report(void) {
    if (failure_has_struck()) return;
    report_handles();
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) report_messages(lane);
}
