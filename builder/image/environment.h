#pragma once

#include "format/json.h"
#include "fs/tree.h"

/* The variables that an image gives to what runs in it. They are kept in the image itself, at
 * IMAGE_ENV_PATH, so that they survive any export. */

/* An image without that file has PATH alone. */
MUST_CHECK bool environment_read(struct tree root, struct arena *arena, struct pairs *out,
                                 struct error *err);
/* Also writes them for login shells, under /etc/profile.d. */
MUST_CHECK bool environment_write(struct tree root, struct pairs env, struct error *err);

json_t *environment_to_json(struct pairs env);
struct pairs environment_from_json(json_t *object, struct arena *arena);
