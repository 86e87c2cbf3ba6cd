#include "check/bounds.h"

#include "base/hash.h"
#include "check/findings.h"
#include "check/runs.h"
#include "check/type_summary.h"
#include "check/variables.h"
#include "data/gpu/device_type.h"
#include "data/type_contents.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_mapped(uintptr_t address) {
    uintptr_t page = (uintptr_t)getpagesize();
    unsigned char is_resident;
    return !mincore((void *)(address / page * page), 1, &is_resident) || errno != ENOMEM;
}

bool bounds_are_mapped(const struct buffer *buffer) {
    struct run run = run_around(buffer);
    return is_mapped(run.start) && is_mapped(run.end - 1);
}

/* Whether a distance in it was given in bytes, and so may lead from one variable to another. */
static bool has_addresses(const struct datatype *type) {
    switch (datatype_combiner(type)) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_CONTIGUOUS:
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_SUBARRAY:
    case MPI_COMBINER_DARRAY: return type->member_count && has_addresses(type->members->type);
    default: return !object_is_predefined(&type->object);
    }
}

/* An array of structs runs past its end if its first element does not. */
static bool passes_end(const struct buffer *buffer, struct variable holder) {
    uintptr_t end = holder.start + (uintptr_t)holder.bytes;
    if (run_around(buffer).end <= end) return false;
    if (!has_addresses(buffer->type)) return true;
    struct run element = run_around(&(struct buffer){buffer->base, 1, buffer->type});
    return element.end <= end && llabs(buffer->type->extent) <= holder.bytes;
}

static COLD void report_overrun(const struct buffer *buffer, struct variable holder,
                                const struct call_site *site, const char *verb) {
    struct run run = run_around(buffer);
    struct finding_call call = finding_call(
        job.rank, site, "%s %s, which span %" PRIuPTR " bytes from byte %" PRIuPTR " of %" PRId64,
        verb, phrase_of_buffer(buffer).text, run.end - run.start, run.start - holder.start,
        holder.bytes);
    finding_report(CHECK_BOUNDS, &call, NULL, "a buffer passes the end of %s%.80s",
                   holder.name ? "the variable " : "its heap block", holder.name ?: "");
}

static COLD void report_unmapped(const struct buffer *buffer, const struct call_site *site,
                                 const char *verb) {
    struct run run = run_around(buffer);
    struct finding_call call =
        finding_call(job.rank, site, "%s %s, from address %#" PRIxPTR " to %#" PRIxPTR, verb,
                     phrase_of_buffer(buffer).text, run.start, run.end);
    finding_report(CHECK_BOUNDS, &call, NULL, "a buffer reaches memory that does not exist");
}

static void compare_declared_type(const struct buffer *buffer, struct variable holder,
                                  const struct call_site *site, const char *verb) {
    const struct datatype *basic = buffer->type->basic;
    if (!holder.elements.format || !basic || !basic->standard_name) return;
    int family = type_family(basic);
    /* C keeps the other real types in integers. */
    bool is_plain = family == FORMAT_FLOAT || family == FORMAT_DOUBLE ||
                    (family > 0 && format_is_integer(family));
    if (!is_plain || family == (int)holder.elements.format) return;
    struct finding_call call =
        finding_call(job.rank, site, "%s %s", verb, phrase_of_buffer(buffer).text);
    finding_report(CHECK_TYPES, &call, NULL, "the variable %.60s holds %.40s, but is passed as %s",
                   holder.name, holder.elements.name, basic->standard_name);
}

static bool judge(const struct buffer *buffer, struct variable holder, const struct call_site *site,
                  const char *verb) {
    if (holder.bytes && run_around(buffer).end <= holder.start + (uintptr_t)holder.bytes) {
        compare_declared_type(buffer, holder, site, verb);
        return true;
    }
    if (!check_wants(CHECK_BOUNDS)) return true;
    if (holder.bytes && passes_end(buffer, holder))
        report_overrun(buffer, holder, site, verb);
    else if (!bounds_are_mapped(buffer))
        report_unmapped(buffer, site, verb);
    else
        return true;
    return false;
}

/* A verdict is remembered only to spare the search, so a stale one accuses nobody. */
bool bounds_check(const struct buffer *buffer, const struct call_site *site, const char *verb) {
    static _Atomic uint64_t verdicts[4096]; /* keys, with the verdict as their lowest bit */
    if (buffer_has_device_type(buffer)) return true;
    struct run run = run_around(buffer);
    struct variable block = variable_on_heap(run.start);
    if (block.bytes) return judge(buffer, block, site, verb);
    uint64_t key = hash_number(hash_number(hash_number(0, (uintptr_t)site), run.start), run.end);
    key = hash_number(key, (uintptr_t)buffer->type->basic);
    _Atomic uint64_t *remembered = &verdicts[key % ARRAY_LENGTH(verdicts)];
    uint64_t known = *remembered;
    if (known >> 1 == key >> 1) return known & 1;
    bool is_right = judge(buffer, variable_declared(run.start), site, verb);
    *remembered = key >> 1 << 1 | is_right;
    return is_right;
}
