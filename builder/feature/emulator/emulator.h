#pragma once

#include "base/task.h"
#include "context/emulator.h"
#include "format/json.h"

/* The emulator's section of a lock, and the processor that steps run on. Neither is part of an
 * image, and no field of a recipe makes the section stale. */

/* Debian 13's index, being read while the other sections are resolved. */
struct emulator_lookup {
    struct task task;
    struct context context;
    const struct recipe *recipe;
    struct lock_section section;
};

void emulator_lookup_release(struct emulator_lookup *lookup);
#define AUTO_EMULATOR_LOOKUP CLEANUP(emulator_lookup_release)

struct emulator_lock_request {
    const struct lock *old; /* may be NULL */
    bool updates_all;
    struct strings update;          /* the names that --update was given */
    struct map *shared;             /* as in struct resolve_request */
    struct emulator_lookup *lookup; /* zeroed, or as emulator_look_ahead() left it */
};

/* Starts the lookup, if emulator_lock() is sure to need it. */
MUST_CHECK bool emulator_look_ahead(struct context *context, const struct recipe *recipe,
                                    struct emulator_lock_request request, struct error *err);

/* Adds the section to an aarch64 target. A lock that has gone without one stays so, unless the
 * update names it. */
MUST_CHECK bool emulator_lock(struct context *context, const struct recipe *recipe,
                              struct emulator_lock_request request, struct lock_target *out,
                              struct error *err);

/* Puts a prepared sandbox on the processor of the step, which may be NULL. Adds a sentence to
 * `problems` if that cannot be done. */
MUST_CHECK bool emulator_prepare_step(const struct target *target, const struct step *step,
                                      struct sandbox_spec *spec, struct strings *problems,
                                      struct error *err);
/* The name of the processor that such a sandbox emulates, or NULL if it is native. */
const char *emulator_cpu_name(const struct sandbox_spec *spec, struct arena *arena);
/* Its features between spaces, or NULL if they are not known. */
const char *emulator_cpu_features(const struct sandbox_spec *spec, struct arena *arena);

/* Sentences on what emulation did to the sanitizers of a step, which ended with this output. */
struct strings emulator_explain_sanitizers(const struct step *step, const char *output,
                                           struct arena *arena);

/* For the replay of a run that had Arm hardware. `host` is that of its report. False if this host
 * cannot choose, or the run was emulated. */
bool emulator_nearest_cpu(const struct recipe *recipe, const json_t *host, struct cpu *out);
