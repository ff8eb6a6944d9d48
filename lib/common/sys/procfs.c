#include "sys/procfs.h"

#include "base/text.h"
#include "sys/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_FILE = 1 << 20, PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40 };

static bool read_entry(long pid, const char *name, struct buf *out)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    buf_truncate(out, 0);
    return file_read(path, out, MAX_FILE) == 0;
}

/* What follows `key` in the text, or "". */
static const char *after(const struct buf *text, const char *key)
{
    const char *found = strstr(buf_str(text), key);
    return found ? found + strlen(key) : "";
}

/* Our pid as /proc numbers it, which differs where /proc belongs to an outer pid namespace. */
static long own_entry(void)
{
    char target[32] = "";
    return readlink("/proc/self", target, sizeof target - 1) > 0 ? strtol(target, NULL, 10) : -1;
}

static bool read_process(pid_t pid, const char *name, struct buf *out)
{
    return own_entry() == getpid() && read_entry(pid, name, out);
}

static bool is_named(pid_t pid, const char *name)
{
    struct buf comm = {0};
    bool is = read_process(pid, "comm", &comm) && comm.len == strlen(name) + 1 &&
              starts_with(buf_str(&comm), name);
    buf_free(&comm);
    return is;
}

/* Adds the pid that we know the entry by, if it is a child of the entry `parent`. */
static void add_if_child(struct buf *pids, long entry, long parent)
{
    struct buf status = {0};
    if (entry > 0 && read_entry(entry, "status", &status) &&
        strtol(after(&status, "\nPPid:"), NULL, 10) == parent) {
        pid_t pid = (pid_t)entry;
        if (parent != getpid())
            for (char *next = (char *)after(&status, "\nNSpid:"); *next == '\t';)
                pid = (pid_t)strtol(next, &next, 10);
        buf_add(pids, &pid, sizeof pid);
    }
    buf_free(&status);
}

pid_t *procfs_children(size_t *count)
{
    struct buf pids = {0};
    struct buf list = {0};
    long self = own_entry();
    DIR *all;

    if (file_read("/proc/thread-self/children", &list, MAX_FILE) == 0) {
        char *next = list.data;
        for (long entry; (entry = strtol(next, &next, 10)) > 0;)
            add_if_child(&pids, entry, self);
    } else if ((all = opendir("/proc"))) { /* that list is an option of the kernel's */
        for (struct dirent *entry; (entry = readdir(all));)
            add_if_child(&pids, strtol(entry->d_name, NULL, 10), self);
        closedir(all);
    }
    buf_free(&list);
    *count = pids.len / sizeof(pid_t);
    return (pid_t *)(void *)pids.data;
}

static struct process *list_where(pid_t (*id_of)(pid_t), pid_t id, size_t *count)
{
    struct buf members = {0};
    struct buf status = {0};
    DIR *all = own_entry() == getpid() ? opendir("/proc") : NULL;
    for (struct dirent *entry; all && (entry = readdir(all));) {
        struct process process = {.pid = (pid_t)strtol(entry->d_name, NULL, 10)};
        if (process.pid <= 0 || id_of(process.pid) != id ||
            !read_entry(process.pid, "status", &status))
            continue;
        const char *name = after(&status, "Name:\t");
        snprintf(process.name, sizeof process.name, "%.*s", (int)strcspn(name, "\n"), name);
        process.parent = (pid_t)strtol(after(&status, "\nPPid:"), NULL, 10);
        process.caught = strtoull(after(&status, "\nSigCgt:"), NULL, 16);
        buf_add(&members, &process, sizeof process);
    }
    if (all)
        closedir(all);
    buf_free(&status);
    *count = members.failed ? 0 : members.len / sizeof(struct process);
    return (struct process *)(void *)members.data;
}

struct process *procfs_group(pid_t group, size_t *count)
{
    return list_where(getpgid, group, count);
}

struct process *procfs_session(pid_t session, size_t *count)
{
    return list_where(getsid, session, count);
}

/* Names are compared, since stat() on the process's files could hang on a dead disk. */
bool procfs_has_open(pid_t pid, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *files = opendir(path);
    bool has = false;
    for (struct dirent *entry; !has && files && (entry = readdir(files));) {
        path[max(readlinkat(dirfd(files), entry->d_name, path, sizeof path - 1), 0)] = '\0';
        has = streq(basename(path), name);
    }
    if (files)
        closedir(files);
    return has;
}

bool procfs_sleeps_in(pid_t pid, const char *function)
{
    struct buf wchan = {0};
    bool does = read_process(pid, "wchan", &wchan) && strstr(buf_str(&wchan), function);
    buf_free(&wchan);
    return does;
}

bool procfs_command_has(pid_t pid, const char *text)
{
    struct buf command = {0};
    bool has = read_process(pid, "cmdline", &command) &&
               memmem(buf_str(&command), command.len, text, strlen(text));
    buf_free(&command);
    return has;
}

static const char *program_of(pid_t pid, char program[static PATH_MAX])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/exe", (int)pid);
    ssize_t len = own_entry() == getpid() ? readlink(path, program, PATH_MAX - 1) : 0;
    program[max(len, 0)] = '\0';
    return basename(program);
}

bool procfs_is_shell(pid_t pid)
{
    char path[PATH_MAX];
    const char *program = program_of(pid, path);
    return *program && word_is_among(program, "sh bash dash zsh ksh tcsh fish busybox");
}

bool procfs_program_has(pid_t pid, const char *text)
{
    char path[PATH_MAX];
    return strstr(program_of(pid, path), text) != NULL;
}

pid_t procfs_thread_named(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *threads = opendir(path);
    pid_t found = 0;
    for (struct dirent *entry; !found && threads && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        found = thread > 0 && is_named(thread, name) ? thread : 0;
    }
    if (threads)
        closedir(threads);
    return found;
}

/* Numbered as in proc(5). They are counted from the name's end, as a name may hold anything. */
enum stat_field {
    STAT_STATE = 3,
    STAT_GROUP = 5,
    STAT_FOREGROUND = 8,
    STAT_FLAGS,
    STAT_UTIME = 14,
    STAT_STIME,
    STAT_RSS = 24
};

static const char *stat_text(const struct buf *stat, enum stat_field field)
{
    const char *at = strrchr(buf_str(stat), ')');
    for (int i = STAT_STATE; at && i <= (int)field; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static int64_t stat_number(const struct buf *stat, enum stat_field field)
{
    return strtoll(stat_text(stat, field), NULL, 10);
}

struct usage procfs_usage(pid_t pid)
{
    struct buf stat = {0};
    read_process(pid, "stat", &stat);
    int64_t ticks = stat_number(&stat, STAT_UTIME) + stat_number(&stat, STAT_STIME);
    struct usage usage = {
        *stat_text(&stat, STAT_STATE), stat_number(&stat, STAT_FLAGS) & PF_FORKNOEXEC,
        ticks * 1000 / sysconf(_SC_CLK_TCK), stat_number(&stat, STAT_RSS) * sysconf(_SC_PAGESIZE)};
    buf_free(&stat);
    return usage;
}

bool procfs_is_dying(pid_t pid)
{
    struct buf text = {0};
    bool dying = read_process(pid, "stat", &text) && stat_number(&text, STAT_FLAGS) & PF_EXITING;
    if (!dying && read_process(pid, "status", &text))
        dying = strtol(after(&text, "\nCoreDumping:"), NULL, 10) == 1;
    buf_free(&text);
    return dying;
}

bool procfs_is_in_background(pid_t pid)
{
    struct buf stat = {0};
    read_process(pid, "stat", &stat);
    int64_t foreground = stat_number(&stat, STAT_FOREGROUND);
    bool is = foreground >= 0 && foreground != stat_number(&stat, STAT_GROUP);
    buf_free(&stat);
    return is;
}

bool procfs_is_stopped(pid_t pid)
{
    char state = procfs_usage(pid).state;
    return state == 'T' || state == 't';
}

bool procfs_group_heeds(pid_t group, int signo)
{
    size_t count;
    size_t deaf = 0;
    bool heeds = false;
    struct buf status = {0};
    pid_t *pids = procfs_children(&count);
    for (size_t i = 0; !heeds && i < count; i++) {
        if (getpgid(pids[i]) != group)
            continue;
        read_process(pids[i], "status", &status);
        heeds = !(strtoull(after(&status, "\nSigIgn:"), NULL, 16) >> (signo - 1) & 1);
        deaf += !heeds;
    }
    buf_free(&status);
    free(pids);
    return heeds || deaf == 0;
}

static uint64_t signals_of(pid_t pid, const char *key)
{
    struct buf status = {0};
    read_process(pid, "status", &status);
    uint64_t signals = strtoull(after(&status, key), NULL, 16);
    buf_free(&status);
    return signals;
}

bool procfs_catches(pid_t pid, int signo)
{
    return signals_of(pid, "\nSigCgt:") >> (signo - 1) & 1;
}

uint64_t procfs_pending_signals(pid_t pid)
{
    return signals_of(pid, "\nShdPnd:");
}

void procfs_describe(pid_t pid, struct buf *out)
{
    struct buf text = {0};
    const char *state = read_process(pid, "status", &text) ? after(&text, "\nState:") : "";
    if ((state = strchr(state, '(')))
        buf_add(out, state + 1, strcspn(state + 1, ")"));
    if (read_process(pid, "wchan", &text) && text.len > 1)
        buf_printf(out, " in %s", buf_str(&text));
    buf_free(&text);
}

int64_t procfs_oom_kills(void)
{
    struct buf text = {0};
    file_read("/proc/vmstat", &text, MAX_FILE);
    int64_t kills = strtoll(after(&text, "\noom_kill "), NULL, 10);
    buf_free(&text);
    return kills;
}

bool procfs_may_be_named(pid_t pid, const char *name)
{
    return procfs_usage(pid).state ? is_named(pid, name)
                                   : pid == 0 || (kill(pid, 0) < 0 && errno == EPERM);
}
