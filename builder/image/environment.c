#include "image/environment.h"

#include <string.h>

#include "base/text.h"
#include "image/image.h"

static const char default_path[] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
static const char name_letters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

json_t *environment_to_json(struct pairs env)
{
    json_t *object = json_object();

    VEC_EACH (variable, env)
        json_set_text(object, variable->key, variable->value);
    return object;
}

struct pairs environment_from_json(json_t *object, struct arena *arena)
{
    struct pairs env = { 0 };
    const char *name;
    json_t *value;

    json_object_foreach (object, name, value)
        if (json_is_string(value))
            pairs_set(arena, &env, arena_strdup(arena, name),
                      arena_strdup(arena, json_string_value(value)));
    return env;
}

bool environment_read(struct tree root, struct arena *arena, struct pairs *out, struct error *err)
{
    AUTO_JSON json_t *object = NULL;
    struct span text;
    bool found;

    if (!tree_read(root, IMAGE_ENV_PATH, MIB, arena, &text, &found, err))
        return false;
    if (found && !json_parse(text, &object, err))
        return error_wrap(err, "%s", IMAGE_ENV_PATH);
    *out = environment_from_json(object, arena);
    if (!pairs_get(*out, "PATH"))
        pairs_set(arena, out, "PATH", default_path);
    return true;
}

static size_t name_length(const char *text)
{
    return *text >= '0' && *text <= '9' ? 0 : strspn(text, name_letters);
}

bool environment_write(struct tree root, struct pairs env, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_JSON json_t *object = environment_to_json(env);
    AUTO_BUFFER struct buffer script = { 0 };

    VEC_EACH (variable, env) {
        bool is_default =
            text_equal(variable->key, "PATH") && text_equal(variable->value, default_path);

        if (!is_default && name_length(variable->key) == strlen(variable->key))
            buffer_printf(&script, "export %s=%s\n", variable->key,
                          text_shell_quote(arena, variable->value));
    }
    if (script.size &&
        !tree_write(root, "/etc/profile.d/cloche.sh", buffer_span(&script), 0644, err))
        return false;
    return tree_write(root, IMAGE_ENV_PATH, json_format(object, arena), 0644, err);
}
