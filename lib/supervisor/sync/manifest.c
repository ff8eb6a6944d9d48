#include "sync/manifest.h"

#include "base/text.h"
#include "core/xalloc.h"
#include "sys/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/vfs.h>
#include <unistd.h>

void manifest_add(struct buf *out, const struct entry *entry)
{
    buf_printf(out, "%d %" PRId64 " %" PRId64 " %ld %s %s%c", (int)entry->mode, entry->size,
               (int64_t)entry->modified.tv_sec, entry->modified.tv_nsec, entry->digest.text,
               entry->path, 0);
}

static bool stays_inside(const char *path)
{
    for (size_t len;; path += len + 1) {
        len = strcspn(path, "/");
        if (len <= 2 && strspn(path, ".") >= len) /* "", "." or ".." */
            return false;
        if (!path[len])
            return true;
    }
}

static bool read_entry(struct entry *entry, const char *line)
{
    char *at;
    entry->mode = (mode_t)strtol(line, &at, 10);
    entry->size = strtoll(at, &at, 10);
    entry->modified.tv_sec = strtoll(at, &at, 10);
    entry->modified.tv_nsec = strtol(at, &at, 10);
    if (strlen(at) <= sizeof entry->digest.text + 1)
        return false;
    memcpy(entry->digest.text, at + 1, sizeof entry->digest.text - 1);
    entry->path = at + 1 + sizeof entry->digest.text;
    return entry->size >= 0 && entry->size < INT64_MAX >> 24 && stays_inside(entry->path) &&
           (S_ISREG(entry->mode) || S_ISLNK(entry->mode));
}

bool manifest_read(struct manifest *manifest, struct span text)
{
    size_t lines = 0;
    for (size_t at = 0; at < text.len; at++)
        lines += !text.data[at];
    *manifest = (struct manifest){xcalloc(lines + 1, sizeof *manifest->entries)};
    int64_t offset = (int64_t)text.len;
    for (const char *line = text.data; manifest->count < lines; line += strlen(line) + 1) {
        struct entry *entry = &manifest->entries[manifest->count++];
        if (!read_entry(entry, line))
            return false;
        entry->offset = offset;
        offset += entry->size;
    }
    return true;
}

int entry_read(int folder, const char *path, const struct stat *info, struct buf *out)
{
    if (S_ISLNK(info->st_mode)) {
        char target[PATH_MAX];
        ssize_t len = readlinkat(folder, path, target, sizeof target);
        buf_add(out, target, (size_t)max(len, 0));
        return len < 0 ? -1 : 0;
    }
    int fd = openat(folder, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : 1;
    for (int64_t left = info->st_size; got > 0 && left > 0; left -= got)
        got = fd_read(fd, out, (size_t)left);
    fd_close(&fd);
    return got < 0 ? -1 : 0;
}

bool entry_matches(int folder, const struct entry *entry)
{
    struct stat info;
    struct buf contents = {0};
    bool matches = fstatat(folder, entry->path, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
                   info.st_size == entry->size &&
                   !((info.st_mode ^ entry->mode) & (S_IFMT | S_IXUSR)) &&
                   entry_read(folder, entry->path, &info, &contents) == 0 &&
                   streq(digest_of(xspan(&contents)).text, entry->digest.text);
    buf_free(&contents);
    return matches;
}

bool entry_is_code(const struct entry *entry)
{
    const char *dot = strrchr(entry->path, '.');
    return (S_ISREG(entry->mode) && entry->mode & S_IXUSR) ||
           (dot && word_is_among(dot + 1, "py sh so"));
}

/* These file systems give a folder the same inode number on every host that mounts them. */
static bool is_on_network(const struct statfs *system)
{
    static const uint32_t kinds[] = {
        0x6969,     /* NFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* Ceph */
        0x18031977, /* Weka */
    };
    for (size_t i = 0; i < COUNT(kinds); i++)
        if ((uint32_t)system->f_type == kinds[i])
            return true;
    return false;
}

/* Two servers can use one inode number, so the file system's size must match too. */
void folder_identity(int folder, struct buf *out)
{
    struct stat info;
    struct statfs system;
    if (fstat(folder, &info) < 0 || fstatfs(folder, &system) < 0)
        return;
    if (is_on_network(&system))
        buf_printf(out, "%ju", (uintmax_t)system.f_blocks);
    else if (file_read("/proc/sys/kernel/random/boot_id", out, 64) == 0)
        buf_printf(out, "%ju", (uintmax_t)info.st_dev);
    else
        return;
    buf_printf(out, " %ju", (uintmax_t)info.st_ino);
}
