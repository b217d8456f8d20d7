#pragma once

/* Private to format/: what the reader and the writer both need of libarchive. */
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

/* libarchive converts names through the thread's locale. This selects UTF-8, and gives what to
 * pass to uselocale() afterwards. */
locale_t libarchive_use_utf8(void);

const char *libarchive_message(struct archive *archive);
