#pragma once

#include "format/json.h"

/* A JSON Schema of recipes for editors, made from the tables that decode them. It accepts every
 * valid recipe, and leaves the finer checks to cloche. */
json_t *json_schema_of_recipe(void);
