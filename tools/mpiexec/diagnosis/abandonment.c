#include "mpiexec/diagnosis/abandonment.h"

#include "mpiexec/diagnosis/source_lines.h"
#include "mpiexec/fail.h"

char *abandonment_describe(struct probe_answer *wait) {
    static bool has_described;
    char *call = wait->site.call, *text = wait->description.text;
    make_printable(call, sizeof wait->site.call, false);
    make_printable(text, sizeof wait->description.text, false);
    if (has_described || !*call) return must_format("%s", "");
    has_described = true;
    const char *place = source_line_of(&wait->site);
    char *words = must_format(" in %s%s%s%s%s%s", call, *place ? " at " : "", place,
                              *text ? " (" : "", text, *text ? ")" : "");
    source_lines_forget();
    return words;
}
