#include "pkg/rpm/groups.h"

#include <expat.h>
#include <strings.h>

#include "base/text.h"

/* expat 2.9 deprecates its position functions, for ones that older versions do not have. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct parser {
    struct rpm_groups *groups;
    unsigned depth;
    bool in_group, in_options;
    bool ignored; /* the current element */
    const char *condition;
    struct buffer text;
};

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2) {
        if (text_equal(attributes[0], name))
            return attributes[1];
    }
    return NULL;
}

static void start_element(void *context, const char *name, const char **attributes)
{
    struct parser *parser = context;
    struct arena *arena = parser->groups->arena;

    if (++parser->depth == 2) {
        parser->in_group = text_equal(name, "group") || text_equal(name, "environment");
        if (parser->in_group)
            VEC_PUSH(arena, &parser->groups->all, (struct rpm_group){ 0 });
    } else if (parser->depth == 3) {
        parser->in_options = text_equal(name, "optionlist");
    }
    parser->ignored = attribute(attributes, "xml:lang") ||
                      text_equal(attribute(attributes, "type"), "optional") ||
                      (parser->in_options && !text_equal(attribute(attributes, "default"), "true"));
    parser->condition = arena_strdup(arena, attribute(attributes, "requires"));
    buffer_release(&parser->text);
}

static void add_text(void *context, const char *text, int size)
{
    struct parser *parser = context;

    buffer_add(&parser->text, text, (size_t)size);
}

static void end_element(void *context, const char *name)
{
    struct parser *parser = context;
    struct rpm_groups *groups = parser->groups;
    bool is_wanted = parser->depth-- > 2 && parser->in_group && !parser->ignored;

    /* The end of a parent follows, with no text of its own. */
    parser->ignored = true;
    if (!is_wanted)
        return;

    struct rpm_group *group = &groups->all.items[groups->all.count - 1];
    const char *text = text_trim(groups->arena, buffer_text(&parser->text));
    if (text_equal(name, "id"))
        group->id = text;
    else if (text_equal(name, "name"))
        group->name = text;
    else if (text_equal(name, "groupid"))
        strings_add(groups->arena, &group->groups, text);
    else if (text_equal(name, "packagereq"))
        *VEC_ADD(groups->arena, &group->members) =
            (struct rpm_group_member){ text, parser->condition };
}

bool rpm_groups_read(struct rpm_groups *groups, struct span text, struct error *err)
{
    struct parser parser = { .groups = groups };
    XML_Parser xml = XML_ParserCreate(NULL);

    if (!xml)
        return error_errno(err, "start the XML parser");
    XML_SetUserData(xml, &parser);
    XML_SetElementHandler(xml, start_element, end_element);
    XML_SetCharacterDataHandler(xml, add_text);

    bool parsed = XML_Parse(xml, text.data, (int)text.size, true) == XML_STATUS_OK ||
                  error_set(err, ERR_INTEGRITY, "line %lu: %s", XML_GetCurrentLineNumber(xml),
                            XML_ErrorString(XML_GetErrorCode(xml)));
    XML_ParserFree(xml);
    buffer_release(&parser.text);
    return parsed;
}

bool rpm_groups_expand(const struct rpm_groups *groups, const char *name,
                       struct rpm_group_members *members, struct error *err)
{
    struct arena *arena = groups->arena;
    struct strings ids = { 0 }, known = { 0 };

    /* dnf marks an environment with a caret. */
    name += *name == '^';
    VEC_EACH (group, groups->all) {
        if (!group->id)
            continue;
        strings_add(arena, &known, group->id);
        if (text_equal(group->id, name) || (group->name && !strcasecmp(group->name, name))) {
            strings_add(arena, &ids, group->id);
            strings_extend(arena, &ids, group->groups);
        }
    }
    if (!ids.count) {
        const char *nearest = strings_nearest(known, name);

        return error_set(err, ERR_RESOLVE, "no repository has a group '%s'%s", name,
                         nearest ? arena_printf(arena, "; did you mean '@%s'?", nearest) : "");
    }
    VEC_EACH (group, groups->all) {
        if (!group->id || !strings_contain(ids, group->id))
            continue;
        VEC_EACH (member, group->members)
            VEC_PUSH(arena, members, *member);
    }
    return true;
}
