#include "check/type_summary.h"

#include "data/gpu/device_type.h"
#include "data/signature.h"

#include <stdio.h>
#include <string.h>

enum { FAMILY_UNTYPED = -1, FAMILY_CHARACTER = -2 };

/* Programs move anything as MPI_BYTE, mix the types of one byte, and take a complex number for two
 * real ones, all without harm. */
int type_family(const struct datatype *basic) {
    if (basic->format == FORMAT_BYTE || basic == datatype_predefined(MPI_PACKED))
        return FAMILY_UNTYPED;
    if (basic->size == 1) return FAMILY_CHARACTER;
    if (basic->format == FORMAT_COMPLEX_HALF) return FORMAT_HALF;
    if (format_is_complex(basic->format))
        return (int)basic->format - FORMAT_COMPLEX_FLOAT + FORMAT_FLOAT;
    return (int)basic->format;
}

static int add_run(void *context, const struct datatype *basic, int64_t count) {
    struct type_summary *summary = context;
    struct type_run run = {count * basic->size,
                           basic->standard_name ? (int32_t)basic->object.handle : 0,
                           type_family(basic)};
    summary->runs[summary->run_count++] = run;
    return summary->run_count == SUMMARY_RUNS;
}

void type_summarize(const struct buffer *buffer, struct type_summary *summary) {
    const struct datatype *type = datatype_original(buffer->type);
    summary->count = buffer->count;
    summary->bytes = buffer_bytes(buffer);
    summary->run_count = 0;
    strncpy(summary->type_name, datatype_label(type), sizeof summary->type_name - 1);
    summary->type_name[sizeof summary->type_name - 1] = '\0';
    signature_walk(type, buffer->count, add_run, summary);
}

static const char *name_of(const struct type_run *run) {
    const struct datatype *basic = handle_lookup((handle_t)run->handle, HANDLE_DATATYPE);
    return basic ? basic->standard_name : "an unnamed basic type";
}

static bool runs_match(const struct type_run *one, const struct type_run *other) {
    return one->family == other->family || one->family == FAMILY_UNTYPED ||
           other->family == FAMILY_UNTYPED;
}

struct type_difference type_summaries_compare(const struct type_summary *sent,
                                              const struct type_summary *received, bool is_exact) {
    struct type_difference found;
    found.at = 0;
    *found.text = '\0';
    int64_t sent_before = 0, received_before = 0; /* the bytes before each side's run */
    for (int i = 0, j = 0; i < sent->run_count && j < received->run_count;) {
        const struct type_run *left = &sent->runs[i], *right = &received->runs[j];
        if (!runs_match(left, right)) {
            snprintf(found.text, sizeof found.text, "%s is sent, but %s is received", name_of(left),
                     name_of(right));
            return found;
        }
        found.at = min64(sent_before + left->bytes, received_before + right->bytes);
        if (found.at == sent_before + left->bytes) sent_before = found.at, i++;
        if (found.at == received_before + right->bytes) received_before = found.at, j++;
    }
    found.at = 0;
    if (sent->bytes > received->bytes || (is_exact && sent->bytes < received->bytes))
        snprintf(found.text, sizeof found.text, "%s is sent than is received",
                 sent->bytes > received->bytes ? "more" : "less");
    return found;
}
