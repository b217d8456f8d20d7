#include "pkg/rpm/readers.h"

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libsolvext.so.1"

/* Written once, by load_library(). */
static struct rpm_readers readers;
static bool is_loaded;

static void load_library(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);

    is_loaded = library != NULL;
#define RESOLVE(name) is_loaded = is_loaded && (readers.name = dlsym(library, #name));
    RPM_READERS(RESOLVE)
}

bool rpm_readers_get(const struct rpm_readers **out, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_library);
    *out = &readers;
    return is_loaded || error_set(err, ERR_SYSTEM,
                                  "cannot load " LIBRARY ", which reads RPM repositories\n"
                                  "Install the package libsolvext1 (or libsolv).");
}
