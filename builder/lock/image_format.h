#pragma once

#include "base/list.h"

/* The rules by which a lock becomes an image. A lock names its format and keeps its digest for
 * good, so a released format never changes: whatever alters the bytes that an existing recipe gives
 * becomes a field here, which the earlier formats leave off. */
struct image_format {
    /* It has the clean-up rules in rootfs/cleanup/N/ for each N up to this. */
    unsigned number;
    bool cures_indirect_loads;  /* static TLS: see direct_loads_only in abi/catalog.h */
    bool links_newer_libstdcxx; /* compilers link to the one that `abi.glibcxx` adds */
    bool keeps_run_bits;        /* a single file under `files` has that of its `from` */
    bool lists_repositories;    /* for the image's own apt or dnf */
    bool builds_with_all_twins; /* else setup has none, and sdists only the compilers proper */
    bool caches_file_libraries; /* ldconfig runs after `files` that need it */
    bool reserves_in_setup;     /* emulated lines have QEMU_RESERVED_VA, and can see it */
    bool pins_tex_dates;        /* scripts run with FORCE_SOURCE_DATE, which TeX obeys */
    bool installs_leaves_last;  /* see deb_plan_defer_leaves() */
    bool puts_usr_first;        /* in the tar: see image/image_tar.h */
    bool claims_chroot;         /* `ischroot` tells install scripts so, and they wait for no init */
};

/* What new locks get. */
enum { IMAGE_FORMAT_NEWEST = 3 };

/* `number` is from 1 to IMAGE_FORMAT_NEWEST, as in every lock that was parsed. */
const struct image_format *image_format_get(unsigned number);
