#pragma once

#include "fs/entry.h"
#include "fs/tree.h"

/* Writes a tar archive whose bytes depend on the entries alone: ustar, with pax headers only where
 * needed, and numeric owners. */
struct tar_writer;

void tar_release(struct tar_writer **writer);
#define AUTO_TAR CLEANUP(tar_release)

MUST_CHECK bool tar_begin(struct sink output, struct tar_writer **out, struct error *err);
/* A regular file's size is that of `content`. Other types ignore it. */
MUST_CHECK bool tar_add(struct tar_writer *writer, const struct entry *entry, struct span content,
                        struct error *err);
/* Takes entry->size bytes of a regular file from the descriptor. */
MUST_CHECK bool tar_add_fd(struct tar_writer *writer, const struct entry *entry, int fd,
                           struct error *err);
MUST_CHECK bool tar_finish(struct tar_writer *writer, struct error *err);

/* A whole archive of these entries, with the content that the tree has at their paths. */
MUST_CHECK bool tar_write_tree(struct tree tree, struct entries entries, struct sink output,
                               struct error *err);
/* The same without the archive's end, so that another can follow. */
MUST_CHECK bool tar_write_members(struct tree tree, struct entries entries, struct sink output,
                                  struct error *err);
