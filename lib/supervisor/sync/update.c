#include "sync/update.h"

#include "core/xalloc.h"
#include "sys/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

/* A file that has these nanoseconds in its time of change is as update_write() left it. */
enum { OUR_NANOSECONDS = 314159200 };

enum difference update_compare(int folder, const struct entry *entry, int64_t launch_ms)
{
    struct stat info;
    if (entry_matches(folder, entry))
        return ENTRY_SAME;
    if (fstatat(folder, entry->path, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
        info.st_mtim.tv_nsec == OUR_NANOSECONDS)
        return ENTRY_WANTED;
    return wall_ms_of(info.st_mtim) >= launch_ms ? ENTRY_KEPT : ENTRY_DISPLACES;
}

bool update_is_shadowed(int folder, const struct manifest *manifest, const struct entry *entry)
{
    const char *dot = strrchr(entry->path, '.');
    if (!dot || !streq(dot, ".py"))
        return false;
    char *package = xformat("%.*s/__init__.py", (int)(dot - entry->path), entry->path);
    bool is_shadowed = faccessat(folder, package, F_OK, 0) == 0;
    for (size_t i = 0; is_shadowed && i < manifest->count; i++)
        is_shadowed = !streq(manifest->entries[i].path, package);
    free(package);
    return is_shadowed;
}

/* Opens the folder that holds the path, and makes it if need be. */
static int open_parent(int folder, const char *path)
{
    int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int parent = openat(folder, ".", flags);
    for (const char *slash; parent >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        char *name = xstrndup(path, (size_t)(slash - path));
        int child = openat(parent, name, flags);
        if (child < 0 && errno == ENOENT && (mkdirat(parent, name, 0777) == 0 || errno == EEXIST))
            child = openat(parent, name, flags);
        fd_close(&parent);
        parent = child;
        free(name);
    }
    return parent;
}

static int create(int parent, const char *name, const struct entry *entry, struct span contents)
{
    if (S_ISLNK(entry->mode)) {
        char *target = xstrndup(contents.data, contents.len);
        int rc = symlinkat(target, parent, name);
        free(target);
        return rc;
    }
    int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && fd_write_all(fd, contents) == 0 && fchmod(fd, entry->mode & 0777) == 0)
        return close(fd);
    fd_close(&fd);
    return -1;
}

/* Python keeps using its compiled copy of a file whose size and second of change are the same. */
static struct timespec time_for(int parent, const struct entry *entry)
{
    struct stat old;
    struct timespec modified = {entry->modified.tv_sec, OUR_NANOSECONDS};
    if (fstatat(parent, basename(entry->path), &old, AT_SYMLINK_NOFOLLOW) == 0)
        modified.tv_sec -= old.st_mtime == modified.tv_sec && old.st_size == entry->size;
    return modified;
}

int update_write(int folder, const struct entry *entry, struct span contents)
{
    uint64_t random = 0;
    char temporary[64];
    int parent = getrandom(&random, sizeof random, 0) < 0 ? -1 : open_parent(folder, entry->path);
    if (parent < 0)
        return -1;
    snprintf(temporary, sizeof temporary, TEMPORARY_PREFIX "%" PRIx64, random);
    struct timespec times[] = {{.tv_nsec = UTIME_NOW}, time_for(parent, entry)};
    int rc = create(parent, temporary, entry, contents);
    if (rc == 0) {
        utimensat(parent, temporary, times, AT_SYMLINK_NOFOLLOW);
        rc = renameat(parent, temporary, parent, basename(entry->path));
    }
    int error = errno;
    if (rc < 0)
        unlinkat(parent, temporary, 0);
    close(parent);
    errno = error;
    return rc;
}
