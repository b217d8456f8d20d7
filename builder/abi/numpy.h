#pragma once

#include "abi/catalog.h"

/* What an extension module asks of numpy. Its symbols do not say: it gets numpy's functions from a
 * table at import time, so this is read from the messages and code of that import. */
struct numpy_need {
    unsigned major; /* of the headers that it was built with; 0 if it does not use numpy's C API */
    unsigned api;   /* the oldest C API version that it accepts; 0 if that cannot be read */
};

struct numpy_need numpy_read_need(const struct view *view, const struct binary *module);

/* The C API version of a release such as "1.24.2". */
unsigned numpy_api_of(const char *version);
/* The first release with this C API version, such as "1.23". */
const char *numpy_release_with(unsigned api);
