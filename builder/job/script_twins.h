#pragma once

#include "job/section.h"

/* "script-twins": x86_64 builds of the shell, tools and interpreters that install scripts use. */
extern const struct section script_twins_section;

/* Makes them ready for an assembly, where the lock has some and this host can use them. */
MUST_CHECK bool job_script_twins(struct job *job, struct assembly *assembly, struct error *err);
