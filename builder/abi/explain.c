#include "abi/explain.h"

#include <stdlib.h>
#include <string.h>

#include "abi/advice.h"
#include "abi/numpy.h"
#include "abi/python.h"
#include "base/text.h"

enum { MOST_EXPLANATIONS = 3, LONGEST_WORD = 1024 };

/* One occurrence of a known phrase. */
struct sighting {
    struct arena *arena;
    const struct explain_context *context;
    const char *before; /* its line up to the phrase */
    const char *after;  /* and from the phrase's end */
};

static const char *word_at(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strcspn(text, " \t\r'\"`:,)("));
}

/* The loader starts a message with "FILE: ". */
static const char *named_file(const struct sighting *sighting)
{
    const char *end = sighting->before + strlen(sighting->before), *start;

    while (end > sighting->before && strchr(": ", end[-1]))
        end--;
    for (start = end; start > sighting->before && !strchr(" \t'\"`([", start[-1]);)
        start--;
    return start < end ? arena_copy(sighting->arena, start, (size_t)(end - start)) : "a library";
}

static struct explanation static_tls(const struct sighting *sighting)
{
    const char *file = named_file(sighting);
    const char *automatic =
        sighting->context->cures_static_tls
            ? "cloche covers the libraries that exist when a step starts. If this step built or "
              "installed the library, run the failing command in a later step, or give this one "
              "`retries: 1`."
            : "Set `abi: {static-tls: auto}`.";

    return (struct explanation){
        "static-tls",
        file,
        arena_printf(sighting->arena,
                     "%s needs thread-local storage at a fixed place, and the little that the "
                     "loader keeps for libraries opened after startup was not enough.",
                     file),
        arena_printf(sighting->arena,
                     "%s Or preload that very file, with `env: {LD_PRELOAD: %s}` "
                     "in the step; a copy under another name does not help.",
                     automatic, file),
    };
}

static struct explanation too_many_tls_modules(const struct sighting *sighting)
{
    (void)sighting;
    return (struct explanation){
        "static-tls",
        NULL,
        "Before 2.22, glibc lets a program with threads open a library that needs static TLS only "
        "among its first 14 libraries with TLS.",
        "Preload the library, usually libgomp, with `abi: {static-tls: [PATH]}`.",
    };
}

static struct explanation missing_version(const struct sighting *sighting)
{
    const char *version = word_at(sighting->arena, sighting->after);
    const char *user = text_after(sighting->after + strlen(version), "' not found (required by ");

    if (!text_starts(sighting->after + strlen(version), "' not found"))
        return (struct explanation){ 0 };
    user = user ? word_at(sighting->arena, user) : "A file";
    return (struct explanation){
        "symbol-version",
        user,
        arena_printf(sighting->arena,
                     "%s was built against a newer library than %s, which lacks %s.", user,
                     named_file(sighting), version),
        advice_for_version(sighting->arena, sighting->context->arch, version),
    };
}

static struct explanation symbol_without_version(const struct sighting *sighting)
{
    const char *version = strstr(sighting->before, " version ");

    if (!version)
        return (struct explanation){ 0 };
    version = word_at(sighting->arena, version + strlen(" version "));
    return (struct explanation){
        "symbol-version",
        NULL,
        arena_printf(sighting->arena,
                     "%s has the version %s, but not every symbol that a newer "
                     "build has in it.",
                     word_at(sighting->arena, sighting->after), version),
        advice_for_version(sighting->arena, sighting->context->arch, version),
    };
}

static struct explanation undefined_symbol(const struct sighting *sighting)
{
    const char *symbol = word_at(sighting->arena, sighting->after), *file = named_file(sighting);
    bool python2 = text_equal(symbol, "_Py_ZeroStruct") || text_starts(symbol, "PyString_") ||
                   text_starts(symbol, "PyInt_") || text_starts(symbol, "Py_InitModule");

    /* lld uses the same words, after "error: ", for something else. */
    if (text_equal(file, "error"))
        return (struct explanation){ 0 };
    if (python_is_api_symbol(symbol))
        return (struct explanation){
            "python-abi",
            file,
            arena_printf(sighting->arena, "%s was built for %s: this interpreter has no %s.", file,
                         python2 ? "Python 2" : "another version of Python", symbol),
            ADVICE_OTHER_PYTHON,
        };
    return (struct explanation){
        "undefined-symbol",
        file,
        arena_printf(sighting->arena, "%s needs %s, which none of its libraries defines.", file,
                     symbol),
        advice_for_symbol(symbol),
    };
}

static struct explanation missing_library(const struct sighting *sighting)
{
    const char *library = named_file(sighting);

    /* TensorFlow says this of CUDA on every machine without a GPU, and carries on. */
    if (strstr(sighting->before, "dlerror: "))
        return (struct explanation){ 0 };
    return (struct explanation){
        "missing-library",
        library,
        arena_printf(sighting->arena, "The loader found no %s for %s on its search path.", library,
                     sighting->context->arch->name),
        arena_printf(sighting->arena,
                     "%s If it is there already, add its folder to "
                     "`env: {LD_LIBRARY_PATH: ...}`.",
                     advice_for_missing(sighting->arena, library, sighting->context->ecosystem)),
    };
}

static struct explanation numpy_too_old(const struct sighting *sighting)
{
    unsigned api = (unsigned)strtoul(sighting->after, NULL, 16);

    return (struct explanation){
        "numpy-abi",
        NULL,
        arena_printf(sighting->arena,
                     "A module was built for numpy %s or later, and runs with an "
                     "older one.",
                     numpy_release_with(api)),
        advice_for_numpy_api(sighting->arena, api),
    };
}

static struct explanation ufunc_signature(const struct sighting *sighting)
{
    if (!strstr(sighting->before, "error") && !strstr(sighting->before, "no known conversion"))
        return (struct explanation){ 0 };
    return (struct explanation){
        "numpy-abi",
        NULL,
        "numpy 1.19 made the `dimensions` and `strides` of a ufunc loop const, so code that was "
        "written for an older numpy, such as TensorFlow 2.2, no longer compiles.",
        "Pin `python: {packages: [\"numpy<1.19\"]}`, or declare both as `const npy_intp *`.",
    };
}

#define OTHER_PYTHON                                                                               \
    {                                                                                              \
        "python-abi", NULL, "The module was built for another version of Python.",                 \
            ADVICE_OTHER_PYTHON                                                                    \
    }
#define NUMPY_1                                                                                    \
    {                                                                                              \
        "numpy-abi", NULL, "A module was built against numpy 1.x, and runs with numpy 2.",         \
            ADVICE_NUMPY_2                                                                         \
    }
#define SMALL_PAGES                                                                                \
    {                                                                                              \
        "page-size", NULL, "A library was linked for smaller pages than this kernel's.",           \
            ADVICE_PAGE_SIZE                                                                       \
    }

static const struct {
    const char *phrase;
    struct explanation (*explain)(const struct sighting *sighting);
    struct explanation fixed;
} phrases[] = {
    { "cannot allocate memory in static TLS block", .explain = static_tls },
    { "cannot load any more object with static TLS", .explain = too_many_tls_modules },
    { ": version `", .explain = missing_version },
    { " not defined in file ", .explain = symbol_without_version },
    { "undefined symbol: ", .explain = undefined_symbol },
    { "cannot open shared object file: No such", .explain = missing_library },
    { "module compiled against API version 0x", .explain = numpy_too_old },
    { "compiled against NumPy C-API version 0x", .explain = numpy_too_old },
    { "PyUFuncGenericFunction", .explain = ufunc_signature },
    { "dynamic module does not define", .fixed = OTHER_PYTHON },
    { "Python version mismatch: module was compiled for", .fixed = OTHER_PYTHON },
    { "compiled using NumPy 1.x cannot be run in", .fixed = NUMPY_1 },
    { "_ARRAY_API not found", .fixed = NUMPY_1 },
    { "numpy.dtype size changed, may indicate binary incompatibility. Expected 96",
      .fixed = NUMPY_1 },
    { "numpy.ndarray size changed",
      .fixed = { "numpy-abi", NULL, "A module was built against a newer numpy than it runs with.",
                 "Pin one numpy in `python: {packages: [...]}` for building and for running." } },
    { "ELF load command alignment not page-aligned", .fixed = SMALL_PAGES },
    { "ELF load command address/offset not", .fixed = SMALL_PAGES },
    { "cannot enable executable stack as shared object requires",
      .fixed = { "known-bad", NULL,
                 "A library asks for an executable stack, which glibc refuses "
                 "after startup from 2.41 on.",
                 ADVICE_EXECUTABLE_STACK } },
    { "Exec format error", .fixed = { "wrong-arch", NULL,
                                      "A program is for another architecture, or is a script "
                                      "without a #! line.",
                                      "Use its build for the image's architecture; `cloche audit` "
                                      "lists such files." } },
    { "OMP: Error #15",
      .fixed = { "duplicate-runtime", NULL, "Two OpenMP runtimes were loaded in one process.",
                 "`cloche audit` lists the copies. Build the projects against one of them." } },
};

static void explain_line(const char *line, const struct explain_context *context,
                         struct arena *arena, struct explanations *all)
{
    for (size_t i = 0; i < COUNT_OF(phrases) && all->count < MOST_EXPLANATIONS; i++) {
        const char *at = strstr(line, phrases[i].phrase);

        if (!at)
            continue;

        const char *start = at - line > LONGEST_WORD ? at - LONGEST_WORD : line;
        const char *after = at + strlen(phrases[i].phrase);
        struct sighting sighting = { arena, context, arena_copy(arena, start, (size_t)(at - start)),
                                     arena_copy(arena, after, strnlen(after, LONGEST_WORD)) };
        struct explanation found =
            phrases[i].explain ? phrases[i].explain(&sighting) : phrases[i].fixed;
        bool known = !found.rule;
        VEC_EACH (earlier, *all)
            known |= text_equal(earlier->cure, found.cure);
        if (!known)
            VEC_PUSH(arena, all, found);
    }
}

struct explanations explain_output(const char *output, const struct explain_context *context,
                                   struct arena *arena)
{
    AUTO_BUFFER struct buffer line = { 0 };
    struct explanations all = { 0 };

    while (*output && all.count < MOST_EXPLANATIONS) {
        size_t length = strcspn(output, "\n");

        buffer_truncate(&line, 0);
        buffer_add(&line, output, length);
        explain_line(buffer_text(&line), context, arena, &all);
        output += length + (output[length] == '\n');
    }
    return all;
}
