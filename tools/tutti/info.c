#include "base/settings.h"
#include "command.h"
#include "transport/frame.h"
#include "transport/netmod.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: tutti info [--markdown] [--network] [WORD...]\n"
    "Shows the version, and each setting's value, default and meaning.\n"
    "With words, it lists only the settings whose names contain one of them.\n"
    "\n"
    "  --markdown  print the tables of the manual's page instead\n"
    "  --network   show which network a job across hosts would use here, and why\n";

enum { INDENT = 6, WIDTH = 80 };

struct style {
    void (*print_heading)(const struct topic_text *topic);
    void (*print_setting)(const struct setting *setting);
};

static void print_wrapped(const char *text) {
    while (*text) {
        int length = (int)strlen(text);
        const char *space = length > WIDTH - INDENT ? memrchr(text, ' ', WIDTH - INDENT + 1) : NULL;
        if (space) length = (int)(space - text);
        printf("%*s%.*s\n", INDENT, "", length, text);
        text += space ? length + 1 : length;
    }
}

static void print_title(const struct topic_text *topic) { printf("\n%s\n", topic->title); }

static void print_entry(const struct setting *setting) {
    const char *value = setting_text(setting), *preset = setting->preset;
    printf("  %s=%s", setting->name, value);
    if (strcmp(value, preset) != 0)
        printf(" (default: %s)\n", *preset ? preset : "none");
    else
        puts(" (default)");
    print_wrapped(setting->meaning);
}

static void print_table_head(const struct topic_text *topic) {
    printf("\n## %s\n\n%s\n\n| Setting | Default | Meaning |\n|---|---|---|\n", topic->title,
           topic->summary);
}

static void print_table_row(const struct setting *setting) {
    printf(setting->page ? "| [`%s`]" : "| `%s`", setting->name);
    if (setting->page) printf("(%s)", setting->page);
    if (*setting->preset)
        printf(" | `%s` | %s |\n", setting->preset, setting->meaning);
    else
        printf(" | none | %s |\n", setting->meaning);
}

static bool is_wanted(const struct setting *setting, char **words) {
    for (char **word = words; *word; word++)
        if (strcasestr(setting->name, *word)) return true;
    return !*words;
}

static void check_word(const char *word) {
    for (int i = 0; i < settings_count; i++)
        if (strcasestr(settings_table[i].name, word)) return;
    errx(EXIT_USAGE, "no setting has \"%s\" in its name; tutti info lists them all", word);
}

static void print_settings(struct style style, char **words) {
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        int printed = 0;
        for (int i = 0; i < settings_count; i++) {
            const struct setting *setting = &settings_table[i];
            if (setting->topic != topic || !is_wanted(setting, words)) continue;
            if (printed++ == 0) style.print_heading(&topics[topic]);
            style.print_setting(setting);
        }
    }
}

static void show_network(void) {
    struct netmod *netmod;
    command_check(settings_load());
    command_check(netmod_open(sizeof(struct frame) + NETWORK_CHUNK_BYTES, &netmod));
    printf("%s, since %s\n", netmod->description, netmod->reason);
    if (netmod_is_fallback(netmod)) puts("This host has an RDMA adapter, which is left unused.");
    netmod->ops->stop(netmod);
    netmod->ops->close(netmod);
}

void info(int argc, char **argv) {
    static const struct option known[] = {{"markdown", no_argument, NULL, 'm'},
                                          {"network", no_argument, NULL, 'n'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    bool is_markdown = false;
    for (int option; (option = command_next_option(argc, argv, "", known, help)) != -1;
         is_markdown = true)
        if (option == 'n') return show_network();
    char **words = argv + optind;
    for (char **word = words; *word; word++) check_word(*word);
    if (is_markdown) {
        print_settings((struct style){print_table_head, print_table_row}, words);
        return;
    }
    printf("Tutti %s: MPI %d.%d, standard ABI %d.%d\n", TUTTI_VERSION, MPI_VERSION, MPI_SUBVERSION,
           MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
    print_settings((struct style){print_title, print_entry}, words);
    fflush(stdout); /* so that complaints come last, where they are seen */
    settings_report_unknown();
    command_check(settings_load());
}
