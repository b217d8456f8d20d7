#include "net/host_conda.h"

#include <stdlib.h>
#include <string.h>

#include "base/host_environment.h"
#include "base/process.h"
#include "base/text.h"
#include "fs/file.h"
#include "net/url.h"

enum { PROGRAM_TIMEOUT_S = 30 };

struct search {
    struct arena *arena;
    const char *channel;
    struct strings urls;
};

/* Takes the channel's own address, or with `is_parent` that of the server that holds it. */
static void add_url(struct search *search, const char *url, bool is_parent)
{
    if (!url || !url_is_absolute(url))
        return;

    size_t length = strlen(url);
    while (url[length - 1] == '/')
        length--;
    url = arena_copy(search->arena, url, length);
    if (is_parent)
        url = url_append(search->arena, url, search->channel);
    strings_add_unique(search->arena, &search->urls, url);
}

/* A condarc is YAML, but the few keys that matter can be picked from its words. */
static void read_condarc(struct search *search, const char *text)
{
    struct arena *arena = search->arena;
    struct strings lines = strings_split(arena, text, "\r\n");
    const char *channel_key = arena_printf(arena, "%s:", search->channel);
    const char *ending = arena_printf(arena, "/%s", search->channel);
    const char *section = NULL, *key = NULL, *alias = NULL;

    VEC_EACH (line, lines) {
        struct strings words = strings_split(arena, *line, " \t\"',[]{}");

        for (size_t i = 0; i < words.count && words.items[i][0] != '#'; i++) {
            const char *word = words.items[i];

            if (text_ends(word, ":")) {
                key = word;
                section = text_starts(*line, word) ? word : section;
            } else if (text_equal(section, "channel_alias:")) {
                alias = word;
            } else if (text_equal(key, channel_key)) {
                add_url(search, word, text_equal(section, "custom_channels:"));
            } else if (text_equal(section, "channels:") && text_ends(word, ending)) {
                add_url(search, word, false);
            }
        }
    }
    add_url(search, alias, true);
}

static void read_condarc_files(struct search *search)
{
    static const struct {
        const char *variable, *path;
    } places[] = {
        { "MAMBARC", "" },
        { "CONDARC", "" },
        { "CONDA_PREFIX", "/.condarc" },
        { "HOME", "/.mambarc" },
        { "HOME", "/.condarc" },
        { "HOME", "/.conda/.condarc" },
        { "HOME", "/.config/conda/.condarc" },
        { "MAMBA_ROOT_PREFIX", "/.condarc" },
        { NULL, "/etc/conda/.condarc" },
        { NULL, "/etc/conda/condarc" },
    };

    for (size_t i = 0; i < COUNT_OF(places) && search->urls.count == 0; i++) {
        const char *start = places[i].variable ? getenv(places[i].variable) : "";
        struct error ignored;
        struct span text;

        if (start && file_read(arena_printf(search->arena, "%s%s", start, places[i].path), MIB,
                               search->arena, &text, NULL, &ignored))
            read_condarc(search, text.data);
    }
}

static void ask_program(struct search *search, const char *name, struct strings arguments)
{
    const char *program = process_find(search->arena, name);
    struct process_spec spec = { .timeout_s = PROGRAM_TIMEOUT_S };
    struct process_result result;
    struct error ignored;

    if (!program || search->urls.count > 0)
        return;
    strings_add(search->arena, &spec.argv, program);
    strings_extend(search->arena, &spec.argv, arguments);
    spec.env = host_environment(search->arena);
    if (process_run(&spec, search->arena, &result, &ignored) && result.status == 0)
        read_condarc(search, result.output.data);
}

struct strings host_conda_mirrors(const char *channel, struct arena *arena)
{
    struct search search = { .arena = arena, .channel = channel };

    add_url(&search, getenv("MAMBA_CHANNEL_ALIAS"), true);
    add_url(&search, getenv("CONDA_CHANNEL_ALIAS"), true);
    read_condarc_files(&search);
    ask_program(&search, "micromamba", STRINGS("config", "list", "--all", "channel_alias"));
    ask_program(&search, "conda", STRINGS("config", "--show", "channel_alias"));
    return search.urls;
}
