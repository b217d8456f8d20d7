#include "abi/numpy.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "abi/version.h"

/* Segments are read in windows that overlap by more than anything that is looked for. */
enum { WINDOW = 1 << 20, OVERLAP = 256, NEARBY = 48 };
enum { OLDEST_API = 4, NEWEST_API = 0x40 };

/* From numpy's cversions.txt. */
static const struct {
    const char *release;
    unsigned api;
} releases[] = {
    { "1.7", 0x7 },  { "1.8", 0x9 },  { "1.10", 0xa }, { "1.13", 0xb },  { "1.14", 0xc },
    { "1.16", 0xd }, { "1.20", 0xe }, { "1.22", 0xf }, { "1.23", 0x10 }, { "1.25", 0x11 },
    { "2.0", 0x12 }, { "2.1", 0x13 }, { "2.3", 0x14 }, { "2.4", 0x15 },  { "2.5", 0x16 },
};

unsigned numpy_api_of(const char *version)
{
    size_t last = COUNT_OF(releases) - 1;
    unsigned api = OLDEST_API;

    for (size_t i = 0; i <= last; i++)
        if (version_compare(version, releases[i].release) >= 0)
            api = releases[i].api;
    /* A release that is newer than the table may have any version. */
    return api == releases[last].api ? NEWEST_API : api;
}

const char *numpy_release_with(unsigned api)
{
    size_t i = 0;

    while (i + 1 < COUNT_OF(releases) && releases[i].api < api)
        i++;
    return releases[i].release;
}

struct reading {
    uint16_t machine;
    bool has_table, has_old_core, has_new_core;
    uint64_t message; /* the address of the complaint about the API version */
    unsigned api;
};

struct window {
    const unsigned char *bytes;
    size_t size;
    uint64_t address;
};

typedef void window_visitor(struct reading *reading, struct window window);

static void visit_segments(int fd, const struct elf_file *elf, bool only_code,
                           window_visitor *visit, struct reading *reading)
{
    AUTO_BUFFER struct buffer buffer = { 0 };
    unsigned char *bytes = (unsigned char *)buffer_reserve(&buffer, WINDOW + OVERLAP);
    uint64_t budget = 4 * GIB;

    VEC_EACH (load, elf->loads) {
        for (uint64_t at = 0; at < load->file_size && (load->executable || !only_code);
             at += WINDOW) {
            uint64_t left = load->file_size - at;
            ssize_t got = pread(fd, bytes, left < WINDOW + OVERLAP ? left : WINDOW + OVERLAP,
                                (off_t)(load->offset + at));

            if (got <= 0 || (uint64_t)got > budget)
                return;
            budget -= (uint64_t)got;
            visit(reading, (struct window){ bytes, (size_t)got, load->address + at });
        }
    }
}

static const unsigned char *find(struct window window, const char *text)
{
    return memmem(window.bytes, window.size, text, strlen(text));
}

static void find_texts(struct reading *reading, struct window window)
{
    const unsigned char *message = find(window, "module compiled against API version 0x%x");

    if (!message)
        message = find(window, "module was compiled against NumPy C-API version 0x%x");
    if (message && !reading->message)
        reading->message = window.address + (uint64_t)(message - window.bytes);
    reading->has_table |= find(window, "_ARRAY_API") != NULL;
    reading->has_old_core |= find(window, "numpy.core") != NULL;
    reading->has_new_core |= find(window, "numpy._core") != NULL;
}

static uint32_t word_at(struct window window, size_t at)
{
    uint32_t word = 0;

    if (at < window.size && window.size - at >= sizeof word)
        memcpy(&word, window.bytes + at, sizeof word);
    return word;
}

/* The version is the third argument of PyErr_Format(), and the message its second. So this finds
 * `lea rsi, [message]` or `add x1, xN, :lo12:message`. */
static bool loads_message(const struct reading *reading, struct window window, size_t at)
{
    uint32_t word = word_at(window, at);

    if (reading->machine == EM_AARCH64)
        return (word & 0xffc0001f) == 0x91000001 &&
               (word >> 10 & 0xfff) == (reading->message & 0xfff);
    return (word & 0xffffff) == 0x358d48 &&
           window.address + at + 7 + (uint64_t)(int32_t)word_at(window, at + 3) == reading->message;
}

/* The value in `mov edx, N` or `mov w2, N`, or 0. */
static unsigned third_argument(const struct reading *reading, struct window window, size_t at)
{
    uint32_t word = word_at(window, at), value = 0;

    if (reading->machine == EM_AARCH64 && (word & 0xffe0001f) == 0x52800002)
        value = word >> 5 & 0xffff;
    if (reading->machine == EM_X86_64 && (word & 0xff) == 0xba)
        value = word_at(window, at + 1);
    return value >= OLDEST_API && value < NEWEST_API ? value : 0;
}

/* An aarch64 `add` holds only the low bits of the address, so the `adrp` must be found too. */
static bool names_page(const struct reading *reading, struct window window, size_t add_at)
{
    for (size_t back = 4; back <= NEARBY && back <= add_at; back += 4) {
        uint32_t word = word_at(window, add_at - back);
        uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
        uint64_t here = (window.address + add_at - back) >> 12;

        if ((word & 0x9f000000) == 0x90000000 &&
            ((here + pages) & 0x1fffff) == (reading->message >> 12 & 0x1fffff))
            return true;
    }
    return false;
}

static void find_api(struct reading *reading, struct window window)
{
    size_t step = reading->machine == EM_AARCH64 ? 4 : 1;

    for (size_t at = (0 - window.address) % step; at < window.size && !reading->api; at += step) {
        if (step == 1) {
            const unsigned char *lea =
                memmem(window.bytes + at, window.size - at, "\x48\x8d\x35", 3);

            if (!lea)
                return;
            at = (size_t)(lea - window.bytes);
        }
        if (!loads_message(reading, window, at) || (step == 4 && !names_page(reading, window, at)))
            continue;
        for (size_t away = step; away <= NEARBY && !reading->api; away += step) {
            reading->api = third_argument(reading, window, at - away);
            if (!reading->api)
                reading->api = third_argument(reading, window, at + away);
        }
    }
}

struct numpy_need numpy_read_need(const struct view *view, const struct binary *module)
{
    struct reading reading = { .machine = module->elf.machine };

    if (!elf_imports(&module->elf, "PyCapsule_GetPointer") &&
        !elf_imports(&module->elf, "PyCObject_AsVoidPtr"))
        return (struct numpy_need){ 0 };

    AUTO_FD int fd = view_open(view, module->path);
    if (fd >= 0)
        visit_segments(fd, &module->elf, false, find_texts, &reading);
    if (!reading.has_table || (!reading.has_old_core && !reading.has_new_core))
        return (struct numpy_need){ 0 };
    if (reading.message)
        visit_segments(fd, &module->elf, true, find_api, &reading);
    return (struct numpy_need){ reading.has_new_core ? 2 : 1, reading.api };
}
