#include "fs/owners.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

struct owners {
    struct arena *arena;
    struct map records;
};

struct key {
    char text[72];
};

bool file_id_at(int parent_fd, const char *name, struct file_id *out)
{
    struct statx status;

    if (statx(parent_fd, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_INO | STATX_BTIME,
              &status) < 0)
        return false;
    *out = (struct file_id){ .inode = status.stx_ino };
    if (status.stx_mask & STATX_BTIME) {
        out->birth_s = status.stx_btime.tv_sec;
        out->birth_ns = status.stx_btime.tv_nsec;
    }
    return true;
}

static struct key key_of(struct file_id id)
{
    struct key key;

    snprintf(key.text, sizeof key.text, "%llx.%llx.%x.%x", (unsigned long long)id.inode,
             (unsigned long long)id.birth_s, id.birth_ns, id.generation);
    return key;
}

struct owners *owners_new(struct arena *arena)
{
    struct owners *owners = ARENA_NEW(arena, struct owners);

    owners->arena = arena_child(arena);
    return owners;
}

const struct owner *owners_find(const struct owners *owners, struct file_id id)
{
    return map_get(&owners->records, key_of(id).text);
}

struct owner *owners_edit(struct owners *owners, struct file_id id)
{
    struct key key = key_of(id);
    struct owner *owner = map_get(&owners->records, key.text);

    if (!owner) {
        owner = ARENA_NEW(owners->arena, struct owner);
        map_put(owners->arena, &owners->records, arena_strdup(owners->arena, key.text), owner);
    }
    return owner;
}

static int compare_xattrs(const void *a, const void *b)
{
    return strcmp(((const struct xattr *)a)->name, ((const struct xattr *)b)->name);
}

void owners_set_xattr(struct owners *owners, struct file_id id, const char *name, struct span value)
{
    struct owner *owner = owners_edit(owners, id);
    struct xattrs kept = { 0 };

    VEC_EACH (xattr, owner->xattrs)
        if (!text_equal(xattr->name, name))
            VEC_PUSH(owners->arena, &kept, *xattr);
    if (value.data) {
        value.data = arena_copy(owners->arena, value.data, value.size);
        VEC_PUSH(owners->arena, &kept, { arena_strdup(owners->arena, name), value });
    }
    VEC_SORT(&kept, compare_xattrs);
    owner->xattrs = kept;
}

bool owners_record(struct owners *owners, struct tree tree, const char *path,
                   const struct entry *entry, struct error *err)
{
    AUTO_FD int fd = tree_open_fd(tree, path, O_PATH | O_NOFOLLOW);
    struct owner owner = { .uid = entry->uid, .gid = entry->gid };
    struct file_id id;

    if (fd < 0 || !file_id_at(fd, "", &id))
        return error_errno(err, "inspect '%s'", path);
    if (entry->type == ENTRY_CHAR_DEVICE || entry->type == ENTRY_BLOCK_DEVICE) {
        owner.device_type = entry->type == ENTRY_CHAR_DEVICE ? S_IFCHR : S_IFBLK;
        owner.major = entry->major;
        owner.minor = entry->minor;
    }
    if (owner.uid || owner.gid || owner.device_type || owners_find(owners, id))
        *owners_edit(owners, id) = owner;
    VEC_EACH (xattr, entry->xattrs)
        owners_set_xattr(owners, id, xattr->name, xattr->value);
    return true;
}
