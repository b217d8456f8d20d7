#pragma once

#include "net/origin.h"

/* What the host's apt settings say: /etc/apt, or the folder that CLOCHE_APT_DIR names. Whatever
 * cannot be read or understood is passed over. */
struct host_apt;

const struct host_apt *host_apt_read(struct arena *arena);

/* The host's addresses for a preset's Debian or Ubuntu origin, with the logins of auth.conf. */
struct strings host_apt_mirrors(const struct host_apt *apt, const struct origin *origin,
                                struct arena *arena);

/* These apply to the servers in the host's sources, and to no others. */
const char *host_apt_proxy(const struct host_apt *apt, const char *url, struct arena *arena);
bool host_apt_checks_dates(const struct host_apt *apt, const char *url);
