#pragma once

#include "oci/reference.h"

/* A login for a registry. All members are NULL when there is none. */
struct credentials {
    const char *user, *password;
    const char *identity_token; /* an OAuth 2 refresh token, in place of the password */
    const char *origin;         /* the file or helper that gave them, for messages */
};

/* Looks in podman's auth files and then in Docker's, and runs the credential helpers that they
 * name. The first file that knows the registry decides. No secret appears in an error. */
MUST_CHECK bool credentials_find(const char *registry, const char *repository, struct arena *arena,
                                 struct credentials *out, struct error *err);
