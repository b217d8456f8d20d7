#pragma once

#include "recipe/recipe.h"
#include "sandbox/sandbox.h"

/* The parts of what a step sees that are the same for every recipe. */

#define WORKSPACE_PATH "/src"

/* `index` counts from 1. A zeroed one is the whole job. */
struct shard {
    unsigned index, count;
};

/* Reads "I/N". */
MUST_CHECK bool shard_parse(const char *text, struct shard *out, struct error *err);

/* Sets the fixed variables, and the image's over them. */
void environment_set_base(struct sandbox_spec *spec, const struct recipe *recipe,
                          struct pairs image_env, int64_t epoch, struct arena *arena);
/* Tells the command its share of the work, of the CPUs and of the memory. */
void environment_set_limits(struct sandbox_spec *spec, struct shard shard, unsigned jobs,
                            struct arena *arena);
/* Mounts passwd, group and hosts: the image's, with the step's user and host name added. */
MUST_CHECK bool environment_add_identity(struct sandbox_spec *spec, struct tree root,
                                         struct arena *arena, struct error *err);
/* Adds the host's network with its DNS, proxy and CA settings. */
MUST_CHECK bool environment_add_network(struct sandbox_spec *spec, struct arena *arena,
                                        struct error *err);
/* The passwords in the host's proxy settings, which logs must not show. */
struct strings environment_proxy_passwords(struct arena *arena);
