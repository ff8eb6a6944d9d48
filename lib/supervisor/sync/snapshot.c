#include "sync/snapshot.h"

#include "base/error.h"
#include "base/text.h"
#include "core/xalloc.h"
#include "sync/listing.h"
#include "sys/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { FILES_SHOWN = 5 };

#define HINT_LESS "list what the hosts do not need in a .gitignore"

struct file {
    const char *path;
    struct stat info;
};

static int by_size(const void *a, const void *b)
{
    off_t first = ((const struct file *)a)->info.st_size;
    off_t second = ((const struct file *)b)->info.st_size;
    return (first < second) - (first > second);
}

static void spell_size(int64_t bytes, struct buf *out)
{
    static const char units[] = "KMGT";
    double size = (double)bytes / 1024;
    const char *unit = units;
    for (; size >= 1024 && unit[1]; unit++)
        size /= 1024;
    buf_printf(out, "%.1f%c", size, *unit);
}

static int check_size(const char *folder, struct file *files, size_t count, int64_t limit,
                      mpiboot_error **err)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += files[i].info.st_size;
    if (total <= limit)
        return MPIBOOT_OK;
    struct buf text = {0};
    spell_size(total, &text);
    buf_puts(&text, ", which is over the limit of ");
    spell_size(limit, &text);
    qsort(files, count, sizeof *files, by_size);
    for (size_t i = 0; i < count && i < FILES_SHOWN; i++) {
        buf_printf(&text, "%s %s (", i ? "," : "; the largest files are", files[i].path);
        spell_size(files[i].info.st_size, &text);
        buf_putc(&text, ')');
    }
    int rc = fail_invalid(err, HINT_LESS ", or raise --sync-limit", "--sync %s has %s", folder,
                          buf_str(&text));
    buf_free(&text);
    return rc;
}

static int add_file(int folder, const struct file *file, struct buf *manifest, struct buf *contents,
                    mpiboot_error **err)
{
    size_t start = contents->len;
    if (entry_read(folder, file->path, &file->info, contents) < 0)
        return errno == ENOENT ? MPIBOOT_OK
                               : fail_invalid(err, HINT_LESS, "--sync cannot read %s: %s",
                                              file->path, strerror(errno));
    struct span bytes = {xspan(contents).data + start, contents->len - start};
    manifest_add(manifest, &(struct entry){file->path, file->info.st_mode & (S_IFMT | 0777),
                                           file->info.st_mtim, (int64_t)bytes.len,
                                           .digest = digest_of(bytes)});
    return MPIBOOT_OK;
}

int snapshot_take(const char *folder, int64_t limit, const char *scratch, struct buf *identity,
                  struct buf *manifest, struct buf *contents, mpiboot_error **err)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_invalid(err, "name the folder that holds your code, such as .",
                            "--sync cannot open the folder %s: %s", folder, strerror(errno));
    folder_identity(fd, identity);
    struct strv paths = {0};
    int rc = listing_make(&paths, folder, scratch, err);
    if (rc == MPIBOOT_OK && paths.count > MAX_SYNCED_FILES)
        rc = fail_invalid(err, HINT_LESS, "--sync %s has more than %d files, such as %s", folder,
                          MAX_SYNCED_FILES, paths.items[paths.count / 2]);

    struct file *files = xcalloc(paths.count + 1, sizeof *files);
    size_t count = 0;
    for (size_t i = 0; rc == MPIBOOT_OK && i < paths.count; i++) {
        files[count].path = xitems(&paths)[i];
        count += fstatat(fd, paths.items[i], &files[count].info, AT_SYMLINK_NOFOLLOW) == 0;
    }
    if (rc == MPIBOOT_OK)
        rc = check_size(folder, files, count, limit, err);
    for (size_t i = 0; rc == MPIBOOT_OK && i < count; i++)
        rc = add_file(fd, &files[i], manifest, contents, err);
    free(files);
    strv_free(&paths);
    close(fd);
    return rc;
}

void snapshot_name_edits(const char *folder, struct span text, struct buf *out)
{
    struct manifest manifest;
    struct roll edited = {.shown = FILES_SHOWN};
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    manifest_read(&manifest, text);
    for (size_t i = 0; i < manifest.count; i++) {
        const struct entry *entry = &manifest.entries[i];
        struct stat info;
        bool is_untouched = fstatat(fd, entry->path, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
                            wall_ms_of(info.st_mtim) == wall_ms_of(entry->modified);
        if (entry_is_code(entry) && !is_untouched && !entry_matches(fd, entry))
            roll_add(&edited, "%s", entry->path);
    }
    buf_puts(out, roll_finish(&edited));
    buf_free(&edited.text);
    free(manifest.entries);
    fd_close(&fd);
}
