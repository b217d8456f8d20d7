/* Writing ELF: one more library for a program, and a library that only names others. */
#include <elf.h>
#include <string.h>

#include "format/elf.h"

/* The largest page size of either architecture. */
#define PAGE (64 * KIB)

struct edit {
    struct arena *arena;
    struct span program;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections;
    Elf64_Dyn *dynamic;
    size_t dynamic_count;
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static void add_tag(struct buffer *dynamic, int64_t tag, uint64_t value)
{
    buffer_add(dynamic, &(Elf64_Dyn){ tag, { value } }, sizeof(Elf64_Dyn));
}

/* An aligned copy, or NULL for what lies outside the file. */
static void *copy_out(const struct edit *edit, uint64_t offset, uint64_t size)
{
    if (offset > edit->program.size || size > edit->program.size - offset)
        return NULL;
    return memcpy(arena_alloc(edit->arena, size + 1), edit->program.data + offset, size);
}

static Elf64_Phdr *last_segment(const struct edit *edit, uint32_t type)
{
    Elf64_Phdr *found = NULL;

    for (size_t i = 0; i < edit->header.e_phnum; i++)
        if (edit->segments[i].p_type == type)
            found = &edit->segments[i];
    return found;
}

static Elf64_Dyn *find_tag(const struct edit *edit, int64_t tag)
{
    for (size_t i = 0; i < edit->dynamic_count; i++)
        if (edit->dynamic[i].d_tag == tag)
            return &edit->dynamic[i];
    return NULL;
}

static const char *copy_mapped(const struct edit *edit, uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < edit->header.e_phnum; i++) {
        const Elf64_Phdr *load = &edit->segments[i];

        if (load->p_type == PT_LOAD && address >= load->p_vaddr &&
            address - load->p_vaddr < load->p_filesz)
            return copy_out(edit, load->p_offset + (address - load->p_vaddr), size);
    }
    return NULL;
}

static bool parse(struct edit *edit)
{
    const Elf64_Ehdr *header = copy_out(edit, 0, sizeof *header);

    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    edit->header = *header;
    edit->segments = copy_out(edit, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    edit->sections = copy_out(edit, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    if (!edit->segments || !edit->sections)
        return false;

    const Elf64_Phdr *dynamic = last_segment(edit, PT_DYNAMIC);
    edit->dynamic = dynamic ? copy_out(edit, dynamic->p_offset, dynamic->p_filesz) : NULL;
    if (!edit->dynamic)
        return false;
    while (edit->dynamic_count < dynamic->p_filesz / sizeof(Elf64_Dyn) &&
           edit->dynamic[edit->dynamic_count].d_tag != DT_NULL)
        edit->dynamic_count++;
    return true;
}

/* Bazel and PyInstaller programs carry an archive, which they find from their end. */
static bool has_attachment(const struct edit *edit)
{
    uint64_t end = edit->header.e_shoff + edit->header.e_shnum * sizeof(Elf64_Shdr);

    for (size_t i = 0; i < edit->header.e_phnum; i++)
        if (edit->segments[i].p_offset + edit->segments[i].p_filesz > end)
            end = edit->segments[i].p_offset + edit->segments[i].p_filesz;
    return edit->program.size > end + 4 * KIB;
}

/* Loads must be listed by address, so the new one goes last. */
static bool take_header(struct edit *edit, Elf64_Phdr load)
{
    Elf64_Phdr *spare = last_segment(edit, PT_NOTE);
    Elf64_Phdr *last = &edit->segments[edit->header.e_phnum - 1];

    if (!spare)
        return false;
    memmove(spare, spare + 1, (size_t)(last - spare) * sizeof *spare);
    *last = load;
    return true;
}

/* Debuggers and readelf go by the sections. */
static void move_sections(struct edit *edit, const Elf64_Phdr *dynamic, uint64_t strings_size)
{
    for (size_t i = 0; i < edit->header.e_shnum; i++) {
        Elf64_Shdr *section = &edit->sections[i];

        if (section->sh_type != SHT_DYNAMIC || section->sh_link >= edit->header.e_shnum)
            continue;

        Elf64_Shdr *strings = &edit->sections[section->sh_link];
        section->sh_offset = dynamic->p_offset;
        section->sh_addr = dynamic->p_vaddr;
        section->sh_size = dynamic->p_filesz;
        strings->sh_offset = dynamic->p_offset + dynamic->p_filesz;
        strings->sh_addr = dynamic->p_vaddr + dynamic->p_filesz;
        strings->sh_size = strings_size;
    }
}

/* Nothing that exists moves: longer copies of the dynamic segment and its string table go in a new
 * segment at the end, whose header replaces a note's. */
bool elf_add_needed(struct span program, const char *library, struct arena *arena, struct span *out,
                    struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO_BUFFER struct buffer strings = { 0 }, added = { 0 };
    struct edit edit = { .arena = scratch, .program = program };

    if (!parse(&edit))
        return error_set(err, ERR_INTEGRITY, "it is no dynamic 64-bit ELF program");
    if (has_attachment(&edit))
        return error_set(err, ERR_INTEGRITY, "it has data attached, and may rely on its size");

    Elf64_Dyn *table = find_tag(&edit, DT_STRTAB), *table_size = find_tag(&edit, DT_STRSZ);
    const Elf64_Phdr *highest = last_segment(&edit, PT_LOAD);
    if (!table || !table_size || !highest)
        return error_set(err, ERR_INTEGRITY, "it has no string table");

    const char *old_strings = copy_mapped(&edit, table->d_un.d_ptr, table_size->d_un.d_val);
    if (!old_strings)
        return error_set(err, ERR_INTEGRITY, "its string table lies outside the file");
    buffer_add(&strings, old_strings, table_size->d_un.d_val);
    add_tag(&added, DT_NEEDED, strings.size);
    buffer_add(&strings, library, strlen(library) + 1);
    add_tag(&added, DT_NULL, 0);

    uint64_t offset = round_up(program.size, 16), kept = edit.dynamic_count * sizeof(Elf64_Dyn);
    uint64_t address = round_up(highest->p_vaddr + highest->p_memsz, PAGE) + offset % PAGE;
    uint64_t dynamic_size = kept + added.size, size = dynamic_size + strings.size;
    if (!take_header(&edit, (Elf64_Phdr){ PT_LOAD, PF_R | PF_W, offset, address, address, size,
                                          size, PAGE }))
        return error_set(err, ERR_INTEGRITY, "it has no program header to spare");

    Elf64_Phdr *dynamic = last_segment(&edit, PT_DYNAMIC);
    *dynamic = (Elf64_Phdr){ PT_DYNAMIC, PF_R | PF_W,  offset,       address,
                             address,    dynamic_size, dynamic_size, 8 };
    table->d_un.d_ptr = address + dynamic_size;
    table_size->d_un.d_val = strings.size;
    move_sections(&edit, dynamic, strings.size);

    char *result = arena_alloc(arena, offset + size + 1);
    memcpy(result, program.data, program.size);
    memcpy(result + edit.header.e_phoff, edit.segments, edit.header.e_phnum * sizeof(Elf64_Phdr));
    memcpy(result + edit.header.e_shoff, edit.sections, edit.header.e_shnum * sizeof(Elf64_Shdr));
    memcpy(result + offset, edit.dynamic, kept);
    memcpy(result + offset + kept, added.data, added.size);
    memcpy(result + offset + dynamic_size, strings.data, strings.size);
    *out = (struct span){ result, offset + size };
    return true;
}

struct span elf_make_stub(uint16_t machine, struct strings auxiliary, struct arena *arena)
{
    struct stub {
        Elf64_Ehdr header;
        Elf64_Phdr segments[3];
        Elf64_Sym no_symbol;
        uint32_t hash[4];
    };
    AUTO_BUFFER struct buffer strings = { 0 }, dynamic = { 0 }, file = { 0 };

    buffer_add_char(&strings, '\0');
    VEC_EACH (path, auxiliary) {
        add_tag(&dynamic, DT_AUXILIARY, strings.size);
        buffer_add(&strings, *path, strlen(*path) + 1);
    }
    while (strings.size % 8)
        buffer_add_char(&strings, '\0');
    add_tag(&dynamic, DT_HASH, offsetof(struct stub, hash));
    add_tag(&dynamic, DT_SYMTAB, offsetof(struct stub, no_symbol));
    add_tag(&dynamic, DT_SYMENT, sizeof(Elf64_Sym));
    add_tag(&dynamic, DT_STRTAB, sizeof(struct stub));
    add_tag(&dynamic, DT_STRSZ, strings.size);
    add_tag(&dynamic, DT_NULL, 0);

    uint64_t at = sizeof(struct stub) + strings.size, size = at + dynamic.size;
    struct stub stub = {
        .header = {
            .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
            .e_type = ET_DYN,
            .e_machine = machine,
            .e_version = EV_CURRENT,
            .e_phoff = offsetof(struct stub, segments),
            .e_ehsize = sizeof(Elf64_Ehdr),
            .e_phentsize = sizeof(Elf64_Phdr),
            .e_phnum = COUNT_OF(stub.segments),
        },
        .segments = {
            { PT_LOAD, PF_R | PF_W, 0, 0, 0, size, size, PAGE },
            { PT_DYNAMIC, PF_R | PF_W, at, at, at, dynamic.size, dynamic.size, 8 },
            { PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 16 },
        },
        .hash = { 1, 1 }, /* one empty bucket, and one symbol */
    };
    buffer_add(&file, &stub, sizeof stub);
    buffer_add(&file, strings.data, strings.size);
    buffer_add(&file, dynamic.data, dynamic.size);
    return (struct span){ buffer_copy(&file, arena), file.size };
}
