#include "abi/finding.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

enum { SHOWN_FILES = 5, SHOWN_LOADS = 8 };

static const char *const severity_names[] = { NULL, "note", "warning", "error" };

void findings_add(struct arena *arena, struct findings *findings, struct finding finding)
{
    if (finding.severity == SEVERITY_NONE)
        return;

    const char *key = arena_printf(arena, "%s\n%s\n%s", finding.rule, finding.file, finding.cause);
    size_t *index = map_get(&findings->seen, key);
    if (!index) {
        index = ARENA_NEW(arena, size_t);
        *index = findings->count;
        map_put(arena, &findings->seen, key, index);
        VEC_PUSH(arena, findings, finding);
    } else if (finding.severity > findings->items[*index].severity) {
        findings->items[*index] = finding;
    }
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = (int)b->severity - (int)a->severity;

    if (order == 0)
        order = strcmp(a->rule, b->rule);
    if (order == 0)
        order = strcmp(a->cause, b->cause);
    return order ? order : strcmp(a->file, b->file);
}

void findings_to_json(struct findings *findings, json_t *array)
{
    VEC_SORT(findings, compare_findings);
    findings->seen = (struct map){ 0 };
    VEC_EACH (finding, *findings) {
        json_t *object = json_object();

        json_set_text(object, "rule", finding->rule);
        json_set_text(object, "severity", severity_names[finding->severity]);
        json_set_text(object, "file", finding->file);
        json_set_text(object, "package", finding->package);
        json_set_text(object, "message", finding->message);
        json_set_text(object, "fix", finding->fix);
        json_set_text(object, "cause", finding->cause);
        if (finding->order.count) {
            json_t *order = json_array();

            VEC_EACH (path, finding->order)
                json_array_append_new(order, json_text(*path));
            json_set_text(object, "program", finding->program);
            json_object_set_new(object, "order", order);
        }
        json_array_append_new(array, object);
    }
}

size_t findings_count(const json_t *array, const char *severity)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(array); i++)
        count += text_equal(json_get_text(json_array_get(array, i), "severity"), severity);
    return count;
}

void findings_waive(json_t *array, const struct abi_section *abi)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *finding = json_array_get(array, i);
        const char *file = json_get_text(finding, "file");

        VEC_EACH (waiver, abi->waivers) {
            if ((waiver->rule && !text_equal(waiver->rule, json_get_text(finding, "rule"))) ||
                (waiver->file && (!file || fnmatch(waiver->file, file, 0) != 0)))
                continue;
            json_set_text(finding, "severity", "note");
            json_set_text(finding, "waived", waiver->reason);
            break;
        }
    }
}

static const char *field(const json_t *finding, const char *name)
{
    const char *text = json_get_text(finding, name);

    return text ? text : "";
}

static bool same_group(const json_t *a, const json_t *b)
{
    static const char *const keys[] = { "severity", "rule", "cause", "waived" };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!text_equal(field(a, keys[i]), field(b, keys[i])))
            return false;
    return true;
}

static void add_row(struct buffer *out, const char *label, const char *text)
{
    buffer_printf(out, "  %-7s", label);
    for (; *text; text++) {
        buffer_add_char(out, *text);
        if (*text == '\n')
            buffer_printf(out, "%9s", "");
    }
    buffer_add_char(out, '\n');
}

static void describe_order(struct buffer *out, const json_t *finding, struct arena *arena)
{
    const json_t *order = json_object_get(finding, "order");
    size_t count = json_array_size(order);

    for (size_t i = 0; i < count; i++) {
        const char *path = json_string_value(json_array_get(order, i));

        if (i + 1 < SHOWN_LOADS || i + 1 == count)
            add_row(out, i ? "" : "Order:", arena_printf(arena, "%zu. %s", i + 1, path));
        else if (i + 1 == SHOWN_LOADS)
            add_row(out, "", "... (--json lists them all)");
    }
}

static void describe_group(struct buffer *out, const json_t *array, size_t first, size_t count,
                           struct arena *arena)
{
    const json_t *leader = json_array_get(array, first);

    buffer_printf(out, "%s [%s]: %s\n", field(leader, "severity"), field(leader, "rule"),
                  field(leader, "cause"));
    for (size_t i = 0; i < count && i < SHOWN_FILES; i++) {
        const json_t *finding = json_array_get(array, first + i);
        const char *file = field(finding, "file"), *package = field(finding, "package");

        add_row(out,
                i ? "" : "File:", *package ? arena_printf(arena, "%s (%s)", file, package) : file);
    }
    if (count > SHOWN_FILES)
        add_row(out, "", arena_printf(arena, "and %zu more", count - SHOWN_FILES));
    add_row(out, "Why:", field(leader, "message"));
    describe_order(out, leader, arena);
    if (*field(leader, "waived"))
        add_row(out, "", arena_printf(arena, "Waived: %s", field(leader, "waived")));
    else if (*field(leader, "fix"))
        add_row(out, "Fix:", field(leader, "fix"));
    buffer_add_char(out, '\n');
}

const char *findings_describe(const json_t *array, bool with_notes, struct arena *arena)
{
    AUTO_BUFFER struct buffer out = { 0 };

    for (size_t first = 0, end = 0; first < json_array_size(array); first = end) {
        const json_t *leader = json_array_get(array, first);

        while (end < json_array_size(array) && same_group(leader, json_array_get(array, end)))
            end++;
        if (with_notes || !text_equal(field(leader, "severity"), "note"))
            describe_group(&out, array, first, end - first, arena);
    }
    buffer_add_text(&out, "ABI audit:");
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--) {
        size_t count = findings_count(array, severity_names[severity]);

        buffer_printf(&out, " %zu %s%s%s", count, severity_names[severity], count == 1 ? "" : "s",
                      severity == SEVERITY_NOTE ? "" : ",");
    }
    return buffer_copy(&out, arena);
}
