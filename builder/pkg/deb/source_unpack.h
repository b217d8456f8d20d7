#pragma once

#include "fs/tree.h"

struct deb_source_file {
    const char *name; /* as the .dsc lists it */
    int fd;
};

struct deb_source_files {
    VEC_OF(struct deb_source_file);
};

/* Unpacks a source package of format 1.0, 3.0 (native) or 3.0 (quilt) as `dpkg-source -x` does,
 * into the folder "source" of `work`, which starts empty. `vendor`, such as "ubuntu", picks the
 * patch series where there are several. */
MUST_CHECK bool deb_source_unpack(struct deb_source_files files, const char *vendor,
                                  struct tree work, struct error *err);

#define DEB_SOURCE_FOLDER "source"
