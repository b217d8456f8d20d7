#include "format/libarchive.h"

#include <pthread.h>

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

locale_t libarchive_use_utf8(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_utf8);
    return uselocale(utf8);
}

const char *libarchive_message(struct archive *archive)
{
    const char *message = archive_error_string(archive);

    return message ? message : "damaged data";
}
