#include <string.h>

#include "abi/advice.h"
#include "abi/rules.h"
#include "base/text.h"

static void report_damage(struct survey *survey, const struct binary *binary)
{
    survey_report(survey, (struct finding){
                              .rule = "malformed-elf",
                              .severity = SEVERITY_NOTE,
                              .file = binary->path,
                              .cause = "not a whole ELF file",
                              .message = arena_printf(survey->arena, "It was not audited: %s.",
                                                      binary->damage),
                              .fix = "If anything loads it, replace it with a whole copy.",
                          });
}

static void report_foreign(struct survey *survey, const struct binary *binary)
{
    const char *machine = elf_machine_name(&binary->elf);
    struct python_module module;

    /* Cross compilers and multiarch packages hold such files on purpose. */
    if (!machine || survey_is_packaged(survey, binary->path))
        return;

    bool is_module = python_module_read(binary, survey->arena, &module);
    bool in_site = survey_python_of(survey, binary->path) != NULL;
    bool is_program = binary->executable && !catalog_is_library_name(binary->path);
    /* Some wheels carry a helper for every architecture, and choose at run time. */
    enum severity severity = is_module ? SEVERITY_ERROR
                             : in_site ? SEVERITY_NOTE
                             : is_program || binary->elf.kind != ELF_KIND_FOREIGN
                                 ? SEVERITY_ERROR
                                 : SEVERITY_WARNING;
    survey_report(survey,
                  (struct finding){
                      .rule = "wrong-arch",
                      .severity = severity,
                      .file = binary->path,
                      .cause = arena_printf(survey->arena, "built for %s, not %s", machine,
                                            survey->arch->name),
                      .message = is_program ? "Starting it fails with \"Exec format error\"."
                                            : "The loader passes it over, and reports it missing.",
                      .fix = arena_printf(
                          survey->arena,
                          "Use its build for %s. An entry of `files` can take `when: {arch: %s}`.",
                          survey->arch->name, survey->arch->name),
                  });
}

static void check_pages(struct survey *survey, const struct binary *binary)
{
    /* x86_64 has only small pages. Many aarch64 servers run with 64K ones. */
    uint64_t size = survey->page_size ? survey->page_size : 64 * KIB;

    if ((!survey->page_size && survey->arch != &arch_aarch64) ||
        loader_fits_pages(survey->glibc, &binary->elf, size))
        return;
    survey_report(
        survey,
        (struct finding){
            .rule = "page-size",
            .severity = survey->page_size ? SEVERITY_ERROR : SEVERITY_WARNING,
            .file = binary->path,
            .cause = arena_printf(survey->arena, "does not load with %juK pages",
                                  (uintmax_t)(size / KIB)),
            .message =
                "Its segments are laid out for smaller pages. On such a kernel, as on CentOS 7 "
                "and 8 for aarch64, the loader says \"ELF load command ... not page-aligned\".",
            .fix = ADVICE_PAGE_SIZE,
        });
}

void rules_check_files(struct survey *survey)
{
    VEC_EACH (binary, survey->catalog.all) {
        if ((*binary)->damage)
            report_damage(survey, *binary);
        else if (!binary_is_for(*binary, survey->arch))
            report_foreign(survey, *binary);
        else
            check_pages(survey, *binary);
    }
}
