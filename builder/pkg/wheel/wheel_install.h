#pragma once

#include "pkg/assembly.h"
#include "pkg/wheel/site.h"

struct wheel_installation {
    struct site site;
    struct lock_entries entries;
    struct pairs built; /* for each sdist among them: its path in the lock, and its wheel's here */
    bool compile;       /* write .pyc files; the site must be in the assembly's root */
};

/* Unpacks and checks the wheels in parallel, and changes the site only once all have passed. Where
 * two have the same file, the later entry's stays. */
MUST_CHECK bool wheel_install(struct assembly *assembly, const struct wheel_installation *what,
                              struct error *err);
