#include "base/background_hash.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "base/task.h"

/* Enough that a run of small files, which are slow to read, seldom leaves the thread idle. */
enum { BLOCK_COUNT = 8, BLOCK_SIZE = 512 * 1024 };

struct block {
    size_t size; /* less than BLOCK_SIZE only in the last */
    char bytes[BLOCK_SIZE];
};

struct background_hash {
    struct hasher *hasher;
    struct task task;
    sem_t empty_blocks, full_blocks;
    size_t filling;
    struct block blocks[BLOCK_COUNT];
};

static void take(sem_t *blocks)
{
    while (sem_wait(blocks) < 0)
        continue;
}

static bool hash_blocks(void *context, struct error *err)
{
    struct background_hash *hash = context;

    (void)err;
    for (size_t i = 0;; i = (i + 1) % BLOCK_COUNT) {
        take(&hash->full_blocks);
        hasher_add(hash->hasher, hash->blocks[i].bytes, hash->blocks[i].size);
        if (hash->blocks[i].size < BLOCK_SIZE)
            return true;
        sem_post(&hash->empty_blocks);
    }
}

bool background_hash_start(struct hasher *hasher, struct background_hash **out, struct error *err)
{
    struct background_hash *hash = memory_resize(NULL, sizeof *hash);

    memset(hash, 0, offsetof(struct background_hash, blocks));
    hash->hasher = hasher;
    hash->blocks[0].size = 0;
    sem_init(&hash->empty_blocks, 0, BLOCK_COUNT - 1);
    sem_init(&hash->full_blocks, 0, 0);
    *out = hash;
    return task_start(&hash->task, hash_blocks, hash, err);
}

void background_hash_add(struct background_hash *hash, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        struct block *block = &hash->blocks[hash->filling];
        size_t part = size < BLOCK_SIZE - block->size ? size : BLOCK_SIZE - block->size;

        memcpy(block->bytes + block->size, next, part);
        block->size += part;
        next += part;
        size -= part;
        if (block->size < BLOCK_SIZE)
            return;
        sem_post(&hash->full_blocks);
        take(&hash->empty_blocks);
        hash->filling = (hash->filling + 1) % BLOCK_COUNT;
        hash->blocks[hash->filling].size = 0;
    }
}

void background_hash_release(struct background_hash **hash)
{
    if (!*hash)
        return;
    sem_post(&(*hash)->full_blocks);
    task_release(&(*hash)->task);
    sem_destroy(&(*hash)->empty_blocks);
    sem_destroy(&(*hash)->full_blocks);
    free(*hash);
    *hash = NULL;
}
