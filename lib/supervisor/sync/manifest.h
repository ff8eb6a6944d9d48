/*
 * The list of a folder's files, as --sync fixes it at the launch. A snapshot is a manifest,
 * followed by the contents of its files in the same order.
 */
#pragma once

#include "tls/key.h"

#include <sys/stat.h>

#define TEMPORARY_PREFIX ".mpiboot-sync-"

struct entry {
    const char *path; /* within the folder */
    mode_t mode;      /* of a regular file, or of a symbolic link, whose contents are its target */
    struct timespec modified;
    int64_t size;
    int64_t offset; /* of its contents in the snapshot; only reading gives it */
    struct digest digest;
};

struct manifest {
    struct entry *entries;
    size_t count;
};

static inline int64_t wall_ms_of(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

void manifest_add(struct buf *out, const struct entry *entry);
/* The entries point into `text`. Returns false if it is malformed, or has a path that leads out. */
bool manifest_read(struct manifest *manifest, struct span text);
/* Adds what an entry's contents would be on this host. Returns -1 with errno. */
int entry_read(int folder, const char *path, const struct stat *info, struct buf *out);
/* Whether this host's file has the entry's contents, and is executable if and only if that is. */
bool entry_matches(int folder, const struct entry *entry);
/* Whether ranks would run it, as far as its name and mode tell. */
bool entry_is_code(const struct entry *entry);
/* Adds a text that is the same on two hosts only if they see the very same folder. */
void folder_identity(int folder, struct buf *out);
