#pragma once

#include <solv/repo.h>
#include <solv/repo_repomdxml.h>
#include <solv/repo_rpmdb.h>
#include <solv/repo_rpmmd.h>

#include "base/error.h"

#define RPM_READERS(X)                                                                             \
    X(repo_add_repomdxml)                                                                          \
    X(repo_add_rpm_handle)                                                                         \
    X(repo_add_rpmmd)                                                                              \
    X(rpm_byfp)                                                                                    \
    X(rpm_state_create)                                                                            \
    X(rpm_state_free)

/* libsolvext's readers of RPM metadata. It is opened on first use: it brings librpm and Lua, whose
 * loading would slow every `exec`. */
struct rpm_readers {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define DECLARE(name) __typeof__(name) *name;
    RPM_READERS(DECLARE)
#undef DECLARE
};

MUST_CHECK bool rpm_readers_get(const struct rpm_readers **out, struct error *err);
