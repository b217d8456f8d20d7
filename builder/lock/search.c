#include "lock/search.h"

#include <string.h>

#include "base/map.h"

/* Packages of one source mostly need each other's exact version, so few splits are worth a try. */
enum { SPLITS_WITHIN_A_GROUP = 4 };

struct state {
    const struct search *search;
    struct arena *arena;
    bool *passing;                  /* a set that is known to pass */
    struct search_indexes suspects; /* adding all of these to it fails */
    struct map tried;
};

/* Some of the suspects' units: those in [first, end), or with `inverted` all the others. */
struct split {
    size_t first, end;
    bool inverted;
};

/* Halves first. When a half cannot be installed, cuts further from the middle, and at last single
 * units, each from both sides. False when there are no more. */
static bool choose_split(size_t units, size_t attempt, struct split *out)
{
    size_t round = attempt / 2;

    out->inverted = attempt % 2 == 1;
    if (round < units - 1) {
        size_t middle = units / 2;

        out->first = 0;
        out->end = round % 2 == 1 ? middle + (round + 1) / 2 : middle - round / 2;
        return true;
    }
    out->first = round - (units - 1);
    out->end = out->first + 1;
    return out->first < units;
}

/* Numbers the suspects by group, or each by itself. */
static size_t number_units(const struct state *state, bool by_group, size_t *out_units)
{
    const size_t *suspects = state->suspects.items;
    size_t units = 0;

    for (size_t i = 0; i < state->suspects.count; i++) {
        units += i == 0 || !by_group ||
                 state->search->groups[suspects[i]] != state->search->groups[suspects[i - 1]];
        out_units[i] = units - 1;
    }
    return units;
}

static bool try_split(struct state *state, const size_t *unit_of, struct split split,
                      bool *out_narrowed, struct error *err)
{
    const struct search *search = state->search;
    bool *applied = arena_array(state->arena, search->count, sizeof *applied);
    char *name = arena_alloc(state->arena, search->count + 1);
    struct search_indexes chosen = { 0 };
    struct search_indexes others = { 0 };
    enum search_verdict verdict = SEARCH_UNTESTABLE;

    memcpy(applied, state->passing, search->count * sizeof *applied);
    for (size_t i = 0; i < state->suspects.count; i++) {
        size_t change = state->suspects.items[i];

        applied[change] = (unit_of[i] >= split.first && unit_of[i] < split.end) != split.inverted;
        VEC_PUSH(state->arena, applied[change] ? &chosen : &others, change);
    }
    for (size_t i = 0; i < search->count; i++)
        name[i] = applied[i] ? '1' : '0';
    if (map_add(state->arena, &state->tried, name) &&
        !search->test(search->context, applied, &verdict, err))
        return false;
    if (verdict == SEARCH_PASSES) {
        state->passing = applied;
        state->suspects = others;
    } else if (verdict == SEARCH_FAILS) {
        state->suspects = chosen;
    }
    *out_narrowed = verdict != SEARCH_UNTESTABLE;
    return true;
}

static bool narrow(struct state *state, bool by_group, size_t most_splits, struct error *err)
{
    size_t *unit_of = arena_array(state->arena, state->search->count, sizeof *unit_of);

    for (bool narrowed = true; narrowed;) {
        size_t units = number_units(state, by_group, unit_of);
        struct split split;

        narrowed = false;
        for (size_t attempt = 0; units > 1 && !narrowed && attempt < most_splits &&
                                 choose_split(units, attempt, &split);
             attempt++) {
            if (!try_split(state, unit_of, split, &narrowed, err))
                return false;
        }
    }
    return true;
}

bool search_run(const struct search *search, struct arena *arena, struct search_indexes *out,
                struct error *err)
{
    struct state state = {
        .search = search,
        .arena = arena,
        .passing = arena_array(arena, search->count, sizeof(bool)),
    };

    for (size_t i = 0; i < search->count; i++)
        VEC_PUSH(arena, &state.suspects, i);
    if (!narrow(&state, true, SIZE_MAX, err) || !narrow(&state, false, SPLITS_WITHIN_A_GROUP, err))
        return false;
    *out = state.suspects;
    return true;
}
