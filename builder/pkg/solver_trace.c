#include <string.h>

#include "base/text.h"
#include "pkg/solving.h"

struct node {
    Id solvable;
    const char *name;
    const char *via, *earlier_via;
    VEC(struct node *) needs;
};

struct graph {
    struct arena *arena;
    Pool *pool;
    VEC(struct node) nodes; /* sorted by name */
    struct node **by_solvable;
    VEC(struct node *) reached; /* in the order in which they got their "via" */
};

static int compare_nodes(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    return order != 0 ? order : a->solvable - b->solvable;
}

static void link_needs(struct graph *graph, struct node *node, bool weak)
{
    AUTO_QUEUE Queue dependencies = { 0 }, providers = { 0 };

    solver_dependencies(graph->pool, node->solvable, weak, &dependencies);
    for (int i = 0; i < dependencies.count; i++) {
        solver_candidates(graph->pool, SOLVER_SOLVABLE_PROVIDES, dependencies.elements[i],
                          &providers);
        for (int j = 0; j < providers.count; j++)
            if (graph->by_solvable[providers.elements[j]])
                VEC_PUSH(graph->arena, &node->needs, graph->by_solvable[providers.elements[j]]);
    }
}

static void reach(struct graph *graph, struct node *node, const char *via)
{
    if (!node || node->via)
        return;
    node->via = via;
    VEC_PUSH(graph->arena, &graph->reached, node);
}

/* An edge that the previous lock named is followed before any other, so those lines stay. */
static void spread(struct graph *graph)
{
    size_t settled = 0;

    for (size_t next = 0; next < graph->reached.count; next++) {
        const struct node *parent = graph->reached.items[next];

        VEC_EACH (need, parent->needs) {
            for (; settled < graph->reached.count; settled++) {
                const struct node *node = graph->reached.items[settled];

                VEC_EACH (child, node->needs)
                    if (text_equal((*child)->earlier_via, node->name))
                        reach(graph, *child, node->name);
            }
            reach(graph, *need, parent->name);
        }
    }
}

static void reach_roots(struct graph *graph, struct solver_roots roots, const char *via)
{
    AUTO_QUEUE Queue candidates = { 0 };

    VEC_EACH (root, roots) {
        if (!text_equal(root->via, via))
            continue;
        solver_candidates(graph->pool, root->selection, root->dependency, &candidates);
        for (int i = 0; i < candidates.count; i++)
            reach(graph, graph->by_solvable[candidates.elements[i]], via);
    }
}

struct solver_choices solver_trace(const struct solver_task *task, struct solver_roots roots,
                                   const Queue *chosen)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct resolve_request *request = task->request;
    struct graph graph = { .arena = arena, .pool = task->pool };
    struct solver_choices choices = { 0 };

    for (int i = 0; i < chosen->count; i++) {
        struct node *node = VEC_ADD(arena, &graph.nodes);

        node->solvable = chosen->elements[i];
        node->name = arena_strdup(
            request->arena, pool_id2str(graph.pool, graph.pool->solvables[node->solvable].name));

        const struct lock_entry *earlier =
            request->previous ? lock_find_entry(request->previous->entries, node->name) : NULL;
        node->earlier_via = earlier ? pairs_get(earlier->notes, "via") : NULL;
    }
    VEC_SORT(&graph.nodes, compare_nodes);
    graph.by_solvable = arena_array(arena, (size_t)graph.pool->nsolvables, sizeof(struct node *));
    VEC_EACH (node, graph.nodes)
        graph.by_solvable[node->solvable] = node;
    VEC_EACH (node, graph.nodes)
        link_needs(&graph, node, task->weak_dependencies);

    reach_roots(&graph, roots, "recipe");
    reach_roots(&graph, roots, "base");
    spread(&graph);

    /* One that nothing names supplements another, or upgrades a base image's. */
    VEC_EACH (node, graph.nodes)
        VEC_PUSH(request->arena, &choices,
                 (struct solver_choice){ node->solvable, node->via ? node->via : "recipe" });
    return choices;
}
