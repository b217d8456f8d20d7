#include "pkg/ecosystem.h"

#include "pkg/rpm/database.h"
#include "pkg/rpm/install.h"
#include "pkg/rpm/resolve.h"

const struct ecosystem rpm_ecosystem = {
    .name = "rpm",
    .resolve = rpm_resolve,
    .install = rpm_install,
    .tidy = rpm_tidy,
    .detect = rpm_database_exists,
    .map_files = rpm_database_map_files,
    .list = rpm_database_list,
};
