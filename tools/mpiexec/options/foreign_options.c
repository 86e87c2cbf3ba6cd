/* The options that tune another MPI library. A few mean something here, and the rest are noted. */
#include "mpiexec/options/cursor.h"

#include <string.h>

static struct bytes ignored;
static bool is_quiet;

static void note_ignored(const char *option, const char *value) {
    char *text =
        must_format("%s%s%s%s", ignored.length ? ", " : "", option, *value ? " " : "", value);
    bytes_add(&ignored, text, strlen(text));
    free(text);
}

/* Of a list, the first counts. A subnet is no name, and cannot be followed. */
static bool set_to_first(const char *setting, const char *list) {
    int length = (int)strcspn(list, ",");
    if (memchr(list, '/', (size_t)length)) return false;
    words_add(&options.plan.variables, must_format("%s=%.*s", setting, length, list));
    return true;
}

static void set_interface(struct cursor *cursor) {
    if (!set_to_first("TUTTI_INTERFACE", cursor_take_value(cursor)))
        note_ignored(cursor->option, "");
}

static void set_memory_kinds(struct cursor *cursor) {
    words_add(&options.plan.variables,
              must_format("TUTTI_MEMORY_KINDS=%s", cursor_take_value(cursor)));
}

static void set_remote_shell(struct cursor *cursor) {
    options.remote_shell = cursor_take_value(cursor);
}

/* The batch systems are recognized without being named. */
static void set_launcher(struct cursor *cursor) {
    const char *name = cursor_take_value(cursor);
    if (!word_is(name, "ssh rsh slurm pbs pbsdsh lsf sge")) note_ignored(cursor->option, name);
    if (word_is(name, "ssh rsh") && !options.remote_shell)
        options.remote_shell = word_is(name, "rsh") ? name : "";
}

static void take_parameter(struct cursor *cursor) {
    static const struct {
        const char *names;
        void (*apply)(struct cursor *);
    } meaningful[] = {
        {"plm_rsh_agent plm_ssh_agent orte_rsh_agent", set_remote_shell},
        {"rmaps_base_mapping_policy rmaps_default_mapping_policy", placement_set_mapping},
        {"rmaps_base_ranking_policy rmaps_default_ranking_policy", placement_set_ranking},
        {"hwloc_base_binding_policy hwloc_default_binding_policy", placement_set_binding},
    };
    const char *name = cursor_take_value(cursor);
    for (size_t i = 0; i < ARRAY_LENGTH(meaningful); i++)
        if (word_is(name, meaningful[i].names)) return meaningful[i].apply(cursor);
    const char *value = cursor_take_value(cursor);
    const char *setting = word_is(name, "btl_tcp_if_include") ? "TUTTI_INTERFACE"
                          : word_is(name, "mtl_ofi_provider_include btl_ofi_provider_include "
                                          "opal_common_ofi_provider_include")
                              ? "TUTTI_PROVIDER"
                              : NULL;
    if (!setting || !set_to_first(setting, value)) note_ignored(cursor->option, name);
}

static void take_display(struct cursor *cursor) {
    char *list = must_format("%s", cursor_take_value(cursor));
    for (char *rest = list, *word; (word = strsep(&rest, ","));) {
        if (word_is(word, "map map-devel bind bindings"))
            options.plan.reports_seats = true;
        else
            note_ignored(cursor->option, word);
    }
    free(list);
}

static void keep_quiet(struct cursor *cursor UNUSED) { is_quiet = true; }
static void accept_as_needless(struct cursor *cursor UNUSED) {}
static void ignore(struct cursor *cursor) { note_ignored(cursor->option, ""); }

static void ignore_with_value(struct cursor *cursor) {
    note_ignored(cursor->option, cursor_take_value(cursor));
}

const struct option_kind foreign_options[] = {
    {take_parameter, .names = {"mca", "gmca", "omca", "prtemca", "pmixmca", "gpmixmca"}},
    {set_interface, .names = {"iface"}},
    {set_memory_kinds, .names = {"memory-alloc-kinds"}},
    {set_launcher, .names = {"launcher", "bootstrap"}},
    {set_remote_shell, .names = {"launcher-exec", "bootstrap-exec"}},
    {take_display, .names = {"display"}},
    {keep_quiet, .names = {"q", "quiet"}},
    {accept_as_needless,
     .names = {"allow-run-as-root", "envall", "genvall", "disable-x", "noprefix"}},
    {ignore, .names = {"v", "verbose", "envnone", "genvnone", "enable-x", "pmi-port",
                       "display-allocation"}},
    {ignore, .names = {"print-all-exitcodes", "disable-hostname-propagation", "get-stack-traces",
                       "report-state-on-timeout", "leave-session-attached"}},
    {ignore_with_value, .names = {"prefix", "tune", "am", "rmk", "demux", "topolib", "membind"}},
    {ignore_with_value, .names = {"localhost", "nameserver", "ompi-server"}},
    {0},
};

void foreign_options_conclude(void) {
    if (ignored.length && !is_quiet)
        warnx("note: ignoring what has no meaning for Tutti: %.*s", (int)ignored.length,
              ignored.data);
    bytes_free(&ignored);
}
