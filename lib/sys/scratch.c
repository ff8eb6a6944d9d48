#include "sys/scratch.h"

#include "base/error.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/stat.h>

#define PREFIX "mpiboot-"

static void name_memory_dir(struct scratch *scratch, const char *dir)
{
    snprintf(scratch->memory_dir, sizeof scratch->memory_dir, "/dev/shm/%s-shm", basename(dir));
}

static void make_folder(char *path, size_t size, const char *base)
{
    if (!base || *base != '/' || strpbrk(base, " :;,\t\n\"'$\\") ||
        (size_t)snprintf(path, size, "%s/" PREFIX "XXXXXX", base) >= size || !mkdtemp(path))
        *path = '\0';
}

int scratch_create(struct scratch *scratch, mpiboot_error **err)
{
    const char *bases[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", "/var/tmp",
                           getenv("XDG_RUNTIME_DIR")};
    *scratch = (struct scratch){0};
    for (size_t i = 0; !*scratch->dir && i < COUNT(bases); i++)
        make_folder(scratch->dir, sizeof scratch->dir, bases[i]);
    if (!*scratch->dir)
        return fail(err, MPIBOOT_E_SYSTEM, "set TMPDIR to a short path that this user can write",
                    "cannot make a folder in TMPDIR, /tmp, /dev/shm or /var/tmp");
    name_memory_dir(scratch, scratch->dir);
    if (mkdir(scratch->memory_dir, 0700) < 0)
        memcpy(scratch->memory_dir, scratch->dir, sizeof scratch->dir);
    return MPIBOOT_OK;
}

void scratch_remove(const char *dir)
{
    struct scratch scratch;
    if (!dir || !starts_with(basename(dir), PREFIX))
        return;
    name_memory_dir(&scratch, dir);
    dir_remove_all(dir);
    dir_remove_all(scratch.memory_dir);
}
