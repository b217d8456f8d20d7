/* What the loader does with files once they are mapped. */
#include "abi/loader_stages.h"
#include "base/text.h"

static void check_versions(struct loader *loader, const struct module *module)
{
    size_t first = loader->problems.count;

    VEC_EACH (version, module->binary->elf.versions) {
        const struct module *provider =
            version->file && !version->weak ? map_get(&loader->by_name, version->file) : NULL;

        /* A library with no versions at all earns only a warning from the loader. */
        if (!provider || !provider->binary->elf.defines_versions ||
            elf_defines_version(&provider->binary->elf, version->name))
            continue;

        size_t at = first;
        while (at < loader->problems.count && loader->problems.items[at].other != provider->binary)
            at++;
        if (at == loader->problems.count)
            VEC_PUSH(loader->arena, &loader->problems,
                     { .kind = PROBLEM_VERSION, .module = module, .other = provider->binary });
        strings_add(loader->arena, &loader->problems.items[at].names, version->name);
    }
}

struct definition {
    struct module *module;
    const struct elf_symbol *symbol;
};

static struct definition search_scope(struct modules scope, const struct module *from,
                                      const struct elf_symbol *reference)
{
    const struct elf_version *version = elf_symbol_version(&from->binary->elf, reference);
    /* The subject of a copy relocation is defined in the program, but must be found elsewhere. */
    bool copied = reference->defined && reference->referenced;

    VEC_EACH (module, scope) {
        const struct elf_symbol *symbol =
            elf_lookup(&(*module)->binary->elf, reference, version ? version->name : NULL);

        if (symbol && !(copied && *module == from))
            return (struct definition){ *module, symbol };
    }
    return (struct definition){ 0 };
}

static struct definition look_up(const struct loader *loader, struct modules scope,
                                 const struct module *from, const struct elf_symbol *reference)
{
    struct definition found = search_scope(loader->global_scope, from, reference);

    return found.module || !loader->started ? found : search_scope(scope, from, reference);
}

static void bind_symbols(struct loader *loader, struct modules scope, const struct module *module)
{
    const struct elf_file *elf = &module->binary->elf;
    const char *bind_now = pairs_get(loader->options.env, "LD_BIND_NOW");
    bool eager = loader->started || elf->bind_now || (bind_now && *bind_now);
    struct problem now = { .kind = PROBLEM_SYMBOLS, .module = module };
    struct problem late = { .kind = PROBLEM_LATE_SYMBOLS, .module = module };

    VEC_EACH (index, elf->imports) {
        const struct elf_symbol *symbol = &elf->symbols.items[*index];
        struct problem *problem = eager || symbol->needed_at_load ? &now : &late;

        if (!symbol->weak && !symbol->binds_locally &&
            !look_up(loader, scope, module, symbol).module)
            VEC_PUSH(loader->arena, &problem->symbols, symbol);
    }
    if (now.symbols.count)
        VEC_PUSH(loader->arena, &loader->problems, now);
    else if (late.symbols.count)
        VEC_PUSH(loader->arena, &loader->problems, late);
}

/* The block that is placed is that of the file which defines the variable. */
static struct module *tls_owner(struct loader *loader, struct modules scope, struct module *from,
                                uint32_t index)
{
    const struct elf_symbol *reference = &from->binary->elf.symbols.items[index];

    if (index == 0 || reference->binds_locally ||
        (reference->defined && from->binary->elf.symbolic))
        return from;

    struct definition found = look_up(loader, scope, from, reference);
    if (!found.module || !found.symbol->unique)
        return found.module;
    /* C++ inline variables have one definition in the process, whatever the scope. */
    if (!map_get(&loader->unique_tls, reference->name))
        map_put(loader->arena, &loader->unique_tls, reference->name, found.module);
    return map_get(&loader->unique_tls, reference->name);
}

static bool place_tls(struct loader *loader, struct modules scope, struct module *module)
{
    struct tls_request last = { 0 };

    VEC_EACH (use, module->binary->elf.tls_uses) {
        struct module *owner = tls_owner(loader, scope, module, use->symbol);
        uint64_t used = loader->pool.used;

        if (!owner || owner->has_static_tls || !owner->binary->elf.tls.memory_size ||
            (owner == last.owner && use->model == last.model))
            continue;
        owner->has_static_tls = tls_place(&loader->pool, &owner->binary->elf.tls, use->model);
        last = (struct tls_request){ module, owner, use->model, loader->pool.used - used };
        VEC_PUSH(loader->arena, &loader->tls_requests, last);
        if (!owner->has_static_tls && use->model == ELF_TLS_INITIAL_EXEC) {
            VEC_PUSH(loader->arena, &loader->problems,
                     { .kind = PROBLEM_STATIC_TLS, .module = owner });
            return false;
        }
    }
    return true;
}

void loader_link(struct loader *loader, struct modules scope, size_t first_problem)
{
    const struct loader_options *options = &loader->options;

    VEC_EACH (module, scope)
        if (!(*module)->relocated)
            check_versions(loader, *module);
    /* With a library or a version missing, undefined symbols would only repeat that. */
    if (loader_failed_since(loader, first_problem))
        return;

    struct modules order = loader_relocation_order(loader, scope);
    VEC_EACH (module, order) {
        if (!options->binds || options->binds(options->context, (*module)->binary))
            bind_symbols(loader, scope, *module);
        if (!place_tls(loader, scope, *module))
            return;
        (*module)->relocated = true;
    }
}
