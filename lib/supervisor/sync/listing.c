#include "sync/listing.h"

#include "base/error.h"
#include "base/text.h"
#include "core/xalloc.h"
#include "sync/manifest.h"
#include "sys/capture.h"
#include "sys/file.h"
#include "sys/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, MAX_LIST = 64 << 20, GIT_MS = 10000 };

struct lister {
    struct buf git;   /* its path; empty if it is not installed */
    char *repository; /* an empty one, for folders that belong to none */
};

static bool run_git(const struct lister *lister, const char *folder, char *const *argv,
                    struct strv *names)
{
    int ends[2];
    int status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = spawn(&(struct spawn){buf_str(&lister->git), argv, environ, folder,
                                      .fds = {DEV_NULL, ends[1], DEV_NULL}, .fd_count = 3});
    close(ends[1]);
    struct buf out = {0};
    while (out.len < MAX_LIST && fd_read(ends[0], &out, READ_SIZE) > 0)
        continue;
    close(ends[0]);
    bool is_listed = pid > 0 && waitpid(pid, &status, 0) == pid && (!status || out.len >= MAX_LIST);
    if (is_listed)
        strv_unpack(names, xspan(&out));
    buf_free(&out);
    return is_listed;
}

/* git will not read a repository of another user's, as a folder mounted in a container often is. */
static bool is_distrusted(const struct lister *lister, const char *folder)
{
    struct buf said = {0};
    capture((char *[]){lister->git.data, "-C", (char *)folder, "rev-parse", NULL}, GIT_MS, &said);
    bool is = strstr(buf_str(&said), "safe.directory") != NULL;
    buf_free(&said);
    return is;
}

/* A folder that is in no repository, or that its repository ignores, still has its .gitignore. */
static int ask_git(const struct lister *lister, const char *folder, struct strv *names,
                   mpiboot_error **err)
{
    char *as_it_is[] = {"git", "ls-files", "-z", "-co", "--exclude-standard", NULL};
    char *create[] = {"git", "init", "-q", "--bare", "--template=", lister->repository, NULL};
    char *apart[] = {"git",
                     "--git-dir",
                     lister->repository,
                     "--work-tree=.",
                     "ls-files",
                     "-z",
                     "-o",
                     "--exclude-standard",
                     NULL};
    bool is_in_repository = run_git(lister, folder, as_it_is, names);
    if (!is_in_repository && is_distrusted(lister, folder))
        return fail_invalid(err, "allow it with: git config --global --add safe.directory FOLDER",
                            "--sync cannot have git list %s, since another user owns that "
                            "repository",
                            folder);
    if (names->count ||
        (run_git(lister, "/", create, names) && run_git(lister, folder, apart, names)))
        return MPIBOOT_OK;
    return fail_invalid(err, "run git ls-files -co there to see why",
                        "--sync cannot have git list %s", folder);
}

static int read_folder(const char *folder, struct strv *names, mpiboot_error **err)
{
    DIR *all = opendir(folder);
    if (!all)
        return fail_invalid(err, NULL, "--sync cannot read %s: %s", folder, strerror(errno));
    for (struct dirent *entry; (entry = readdir(all));)
        if (!word_is_among(entry->d_name, ". .."))
            strv_add(names, entry->d_name);
    closedir(all);
    if (strv_has(names, ".gitignore"))
        return fail_invalid(err, "install git on the leader",
                            "--sync needs git in order to obey %s/.gitignore", folder);
    return MPIBOOT_OK;
}

static bool is_unwanted(const char *path)
{
    return strstr(path, "__pycache__") || streq(basename(path), ".git") ||
           starts_with(basename(path), TEMPORARY_PREFIX);
}

/* git names a repository within the folder, such as a submodule, and not its files. */
int listing_make(struct strv *paths, const char *folder, const char *scratch, mpiboot_error **err)
{
    struct lister lister = {.repository = xformat("%s/empty.git", scratch)};
    if (find_program("git", getenv("PATH"), NULL, &lister.git) < 0)
        buf_free(&lister.git);
    struct strv folders = {0};
    strv_add(&folders, "");
    int rc = MPIBOOT_OK;
    for (size_t next = 0; !rc && next < folders.count && paths->count <= MAX_SYNCED_FILES; next++) {
        struct strv names = {0};
        char *here = xformat("%s/%s", folder, folders.items[next]);
        rc = lister.git.len ? ask_git(&lister, here, &names, err) : read_folder(here, &names, err);
        for (size_t i = 0; i < names.count; i++) {
            struct stat info;
            const char *name = names.items[i];
            char *whole =
                xformat("%s%.*s", here, (int)strlen(name) - (strrchr(name, 0)[-1] == '/'), name);
            const char *path = whole + strlen(folder) + 1;
            bool is_repeat = streq(name, "./") || (i && streq(name, names.items[i - 1]));
            if (!is_repeat && !is_unwanted(path) && lstat(whole, &info) == 0) {
                if (S_ISDIR(info.st_mode))
                    strv_addf(&folders, "%s/", path);
                else if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode))
                    strv_add(paths, path);
            }
            free(whole);
        }
        xitems(&names);
        strv_free(&names);
        free(here);
    }
    xitems(&folders);
    strv_free(&folders);
    buf_free(&lister.git);
    free(lister.repository);
    return rc;
}
