/* Reading settings, and the reports of bad values and misspelt names. */
#include "base/settings.h"
#include "base/cpu.h"
#include "base/error.h"
#include "job/machine/hardware.h"
#include "support/expect.h"

#include <string.h>
#include <unistd.h>

static void test_sizes(void) {
    const struct {
        const char *text;
        int64_t bytes;
    } good[] = {{"0", 0},         {"4096", 4096},  {"64K", 65536},       {" 64 kb ", 65536},
                {"12 bytes", 12}, {"3M", 3 << 20}, {"1.5 GiB", 3 << 29}, {"8g", (int64_t)8 << 30}};
    const char *const bad[] = {"", "K", "-1", "12X", "1 K B", "nan", "inf", "1e30", "1,000"};
    int64_t bytes;
    for (int i = 0; i < LENGTH(good); i++) {
        EXPECT(settings_parse_bytes(good[i].text, &bytes));
        EXPECT_EQUAL(bytes, good[i].bytes);
    }
    for (int i = 0; i < LENGTH(bad); i++)
        if (settings_parse_bytes(bad[i], &bytes)) FAIL("\"%s\" was taken for a size", bad[i]);
}

static int load_with(const char *name, const char *value) {
    clearenv();
    setenv(name, value, true);
    return settings_load() ?: hardware_read_settings();
}

static void expect_refused(const char *name, const char *value, const char *advice) {
    int error = load_with(name, value);
    EXPECT_EQUAL(error_class_of(error), MPI_ERR_ARG);
    const char *message = error_message(error);
    EXPECT(strstr(message, name) && strstr(message, value) && strstr(message, advice));
}

static void test_values(void) {
    EXPECT(!load_with("TUTTI_VECTOR", " AVX2 "));
    EXPECT_EQUAL(settings.vector, VECTOR_AVX2);
    int64_t preset = settings.eager_limit;
    EXPECT(!load_with("TUTTI_EAGER_LIMIT", "3K"));
    EXPECT_EQUAL(settings.eager_limit, 3072);
    EXPECT(!load_with("TUTTI_EAGER_LIMIT", " "));
    EXPECT_EQUAL(settings.eager_limit, preset);
    expect_refused("TUTTI_EAGER_LIMIT", "lots", "64K");
    expect_refused("TUTTI_VECTOR", "avx3", "portable, avx2");
}

static void test_pretend_hosts(void) {
    EXPECT(!load_with("TUTTI_PRETEND_HOSTS", "0, 0,2"));
    for (int rank = 0; rank < 9; rank++) EXPECT_EQUAL(hardware_host_of(rank), rank % 3 / 2 * 2);
    const char *const bad[] = {"two", "0,", "0,,1", "0;1", "0,-1", "0 1", "99999999999"};
    for (int i = 0; i < LENGTH(bad); i++) expect_refused("TUTTI_PRETEND_HOSTS", bad[i], "0,0,1,1");
}

static void expect_report(const char *name, const char *expected) {
    EXPECT(!load_with(name, "1"));
    FILE *capture = tmpfile();
    int saved = dup(STDERR_FILENO);
    EXPECT(capture && saved >= 0 && dup2(fileno(capture), STDERR_FILENO) >= 0);
    settings_report_unknown();
    dup2(saved, STDERR_FILENO);
    close(saved);
    char report[256] = "";
    EXPECT(pread(fileno(capture), report, sizeof report - 1, 0) >= 0);
    fclose(capture);
    if (strcmp(report, expected) != 0) FAIL("%s gave the report: %s", name, report);
}

static void test_typos(void) {
    expect_report("TUTTI_EAGER_LIMIT", "");
    expect_report("TUTTIFRUTTI", "");
    expect_report("TUTTI_EGAER_LIMIT", "tutti: TUTTI_EGAER_LIMIT is not a setting and has no "
                                       "effect; did you mean TUTTI_EAGER_LIMIT?\n");
    expect_report("TUTTI_QQQQQQQQ", "tutti: TUTTI_QQQQQQQQ is not a setting and has no effect\n");
}

int main(void) {
    test_sizes();
    test_values();
    test_pretend_hosts();
    test_typos();
}
