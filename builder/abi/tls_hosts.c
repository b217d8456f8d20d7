/* Which programs open libraries, and which libraries each may open. */
#include <string.h>

#include "abi/tls_risk.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "fs/path.h"

enum { MOST_OTHER_HOSTS = 32 };

bool tls_is_startup_only(const struct binary *library)
{
    struct strings stems = STRINGS("libasan", "libtsan", "liblsan", "libhwasan", "libclang_rt.",
                                   "libmemusage", "libc_malloc_debug", "libc.so");

    VEC_EACH (stem, stems)
        if (text_starts(binary_name(library), *stem))
            return true;
    return false;
}

static bool is_java(const struct binary *program)
{
    return text_ends(program->path, "/bin/java");
}

/* What the user brought, and that belongs to no Python. */
static bool is_loose(const struct survey *survey, const struct binary *binary)
{
    return !survey_is_packaged(survey, binary->path) && !survey_python_of(survey, binary->path);
}

static bool may_open(struct survey *survey, const struct tls_host *host,
                     const struct binary *library)
{
    struct arena *arena = survey->arena;
    struct python_module module;

    if (python_module_read(library, arena, &module) && !host->python)
        return false;
    if (is_loose(survey, library))
        return true;
    if (host->python)
        return python_can_import(host->python, &survey->catalog, library->path);
    return host->program && is_java(host->program) &&
           (strstr(library->path, "/jni/") ||
            path_under(library->path, path_dir(arena, path_dir(arena, host->program->path))));
}

static void add_host(struct survey *survey, const struct binary *program,
                     const struct python *python, struct tls_hosts *hosts)
{
    struct tls_host host = { program, python, { .env = survey->env }, .candidates = { 0 } };

    host.options.lenient = true;
    host.options.binds = loader_binds_nothing;
    VEC_EACH (binary, survey->catalog.all)
        if ((*binary)->elf.kind == ELF_KIND_LIBRARY && binary_is_for(*binary, survey->arch) &&
            !tls_is_startup_only(*binary) && may_open(survey, &host, *binary))
            strings_add(survey->arena, &host.candidates, (*binary)->path);
    /* Whatever is built with -fopenmp later on will bring in the system's. */
    strings_add(survey->arena, &host.candidates, "libgomp.so.1");
    VEC_PUSH(survey->arena, hosts, host);
}

static bool is_interpreter(const struct survey *survey, const struct binary *program)
{
    VEC_EACH (python, survey->pythons)
        if (python->interpreter == program)
            return true;
    return false;
}

static bool is_other_host(struct survey *survey, const struct binary *program)
{
    return program->elf.kind == ELF_KIND_PROGRAM && binary_is_for(program, survey->arch) &&
           !is_interpreter(survey, program) &&
           (is_java(program) ||
            (is_loose(survey, program) && elf_imports(&program->elf, "dlopen"))) &&
           catalog_find(&survey->catalog, program->elf.interpreter) == survey->glibc->loader;
}

bool tls_find_hosts(struct survey *survey, struct strings also, struct tls_hosts *out,
                    struct error *err)
{
    struct tls_hosts hosts = { 0 };

    VEC_EACH (python, survey->pythons) {
        add_host(survey, python->interpreter, python, &hosts);
        strings_extend(survey->arena, &hosts.items[hosts.count - 1].candidates, also);
    }
    VEC_EACH (binary, survey->catalog.all)
        if (hosts.count < survey->pythons.count + MOST_OTHER_HOSTS &&
            is_other_host(survey, *binary))
            add_host(survey, *binary, NULL, &hosts);
    if (hosts.count == 0)
        add_host(survey, NULL, NULL, &hosts);
    VEC_EACH (host, hosts) {
        if (!interrupt_check(err))
            return false;
        tls_host_trace(survey, host);
    }
    *out = hosts;
    return true;
}

static void trace_load(struct survey *survey, struct tls_host *host, const char *path)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct loader loader = survey_loader(survey, arena);

    loader.options = host->options;
    loader.options.endless_tls = true;
    if (!loader_start(&loader, host->program) || !loader_open(&loader, path, false) ||
        loader.tls_requests.count == 0)
        return;

    struct tls_load *load = VEC_ADD(survey->arena, &host->loads);
    load->path = path;
    VEC_EACH (request, loader.tls_requests)
        VEC_PUSH(survey->arena, &load->blocks, { request->owner->binary, request->model });
}

void tls_host_trace(struct survey *survey, struct tls_host *host)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct loader loader = survey_loader(survey, arena);

    loader.options = host->options;
    host->loads.items = NULL;
    host->loads.count = host->loads.capacity = 0;
    if (!loader_start(&loader, host->program))
        return;
    host->pool = loader.pool;
    VEC_EACH (path, host->candidates)
        trace_load(survey, host, *path);
}
