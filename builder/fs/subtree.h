#pragma once

#include "fs/tree.h"

/* A folder of a tree as a tree of its own, made if it is missing. */
MUST_CHECK bool subtree_open(struct tree tree, const char *path, struct tree *out,
                             struct error *err);
/* Removes a name, and then the folders that this leaves empty. */
MUST_CHECK bool subtree_prune(struct tree tree, const char *path, struct error *err);
