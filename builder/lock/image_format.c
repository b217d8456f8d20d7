#include "lock/image_format.h"

#define FROM_FORMAT_2                                                                              \
    .keeps_run_bits = true, .lists_repositories = true, .builds_with_all_twins = true,             \
    .cures_indirect_loads = true, .caches_file_libraries = true, .reserves_in_setup = true,        \
    .pins_tex_dates = true, .installs_leaves_last = true, .links_newer_libstdcxx = true
#define FROM_FORMAT_3 FROM_FORMAT_2, .puts_usr_first = true, .claims_chroot = true

static const struct image_format formats[IMAGE_FORMAT_NEWEST] = {
    { .number = 1 },
    { .number = 2, FROM_FORMAT_2 },
    { .number = 3, FROM_FORMAT_3 },
};

const struct image_format *image_format_get(unsigned number)
{
    return &formats[number - 1];
}
