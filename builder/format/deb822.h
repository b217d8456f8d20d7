#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/list.h"

/* Debian's control format: stanzas of "Name: value" fields, with blank lines between them. Spans
 * point into the text and do not end in a NUL. Lines that start with '#' are comments. */

struct deb822_field {
    struct span name;
    /* Trimmed at both ends, but otherwise as written: further lines keep their leading space, and
     * a value whose first line is empty starts with a line end. */
    struct span value;
    struct span text; /* the whole field as written, with its last line end if it has one */
};

/* Each takes the next item off the front of `rest`, and is false when none is left. A line that is
 * no field is skipped: deb822_check() finds those. */
bool deb822_next_stanza(struct span *rest, struct span *out_stanza);
bool deb822_next_field(struct span *rest, struct deb822_field *out);

/* Names are compared without regard to case. */
bool deb822_is(const struct deb822_field *field, const char *name);
/* A copy of the stanza's first such field's value, or NULL. */
const char *deb822_get(struct span stanza, const char *name, struct arena *arena);
/* Copies of all its fields, in order. */
struct pairs deb822_fields(struct span stanza, struct arena *arena);

/* A NUL, or a line that is neither field, continuation nor comment, is ERR_INTEGRITY. */
MUST_CHECK bool deb822_check(struct span text, struct error *err);

/* One package that a field such as Depends names: "python3:any (>= 3.9)". */
struct deb822_relation {
    struct span name;
    struct span arch;     /* "any"; empty when there is no qualifier */
    struct span relation; /* "<<", "<=", "=", ">=" or ">>"; empty when any version will do */
    struct span version;
    bool or_next; /* the next one is an alternative to this one */
};

/* Takes the next relation off the front of a field's value. */
bool deb822_next_relation(struct span *rest, struct deb822_relation *out);
