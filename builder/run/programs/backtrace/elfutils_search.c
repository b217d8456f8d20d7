/* The static libraries of elfutils 0.192, which Debian 13 has, call these and do not hold them.
 * They are weak, so that other releases keep their own. A tree starts with its root; the lock that
 * follows is not needed in a program with one thread. */
#include <search.h>
#include <stddef.h>

#define WEAK __attribute__((weak))

typedef int comparison(const void *left, const void *right);
typedef void node_freer(void *node);

WEAK void eu_search_tree_init(void **root);
WEAK void eu_search_tree_fini(void **root, node_freer *free_node);
WEAK void eu_tdestroy(void **root, node_freer *free_node);
WEAK void *eu_tsearch(const void *key, void **root, comparison *compare);
WEAK void *eu_tfind(const void *key, void *const *root, comparison *compare);
WEAK void *eu_tdelete(const void *key, void **root, comparison *compare);

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_search_tree_fini(void **root, node_freer *free_node)
{
    eu_tdestroy(root, free_node);
}

void eu_tdestroy(void **root, node_freer *free_node)
{
    tdestroy(*root, free_node);
    *root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison *compare)
{
    return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void *const *root, comparison *compare)
{
    return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison *compare)
{
    return tdelete(key, root, compare);
}
