#include "worker/sync.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "sync/update.h"
#include "sys/file.h"
#include "worker/check.h"

#include <errno.h>
#include <fcntl.h>

enum { PIECES_IN_FLIGHT = 4, FILES_SHOWN = 5 };

struct sync {
    const struct worker_job *job;
    loop_fn *on_success;
    void *arg;
    struct check check;

    struct buf list; /* the manifest's text */
    struct manifest manifest;
    char *differences;   /* for each entry; NULL until they are known */
    struct buf contents; /* of the entries that are wanted */

    size_t next_entry;
    int64_t asked_to, run_end; /* offsets in the snapshot */
    int in_flight;
};

/* The earliest launch that this process has heard of. A restarted leader may not know of it yet. */
static int64_t earliest_launch_ms = INT64_MAX;

static const char *folder_of(const struct sync *sync)
{
    return config_text(sync->job->config, OPT_SYNC);
}

static void refuse(struct findings *findings, const char *hint)
{
    findings->fault = (struct fault){CAUSE_INPUT, STATUS_BAD_INPUT,           NO_RANK,
                                     now_us(),    buf_str(&findings->reason), hint};
}

static bool is_wanted(const struct sync *sync, size_t index)
{
    return index < sync->manifest.count && (sync->differences[index] == ENTRY_WANTED ||
                                            sync->differences[index] == ENTRY_DISPLACES);
}

static void finish(void *arg, struct span unused)
{
    (void)unused;
    struct sync *sync = arg;
    struct roll kept = {.shown = FILES_SHOWN};
    struct roll displaced = {.shown = FILES_SHOWN};
    int64_t copied = 0;
    for (size_t i = 0; i < sync->manifest.count; i++) {
        const struct entry *entry = &sync->manifest.entries[i];
        copied += is_wanted(sync, i);
        if (sync->differences[i] == ENTRY_KEPT)
            roll_add(&kept, "%s", entry->path);
        else if (sync->differences[i] == ENTRY_DISPLACES && !entry_is_code(entry))
            roll_add(&displaced, "%s", entry->path);
    }
    uplink_busy(sync->job->uplink, "");
    uplink_send(sync->job->uplink,
                MESSAGE(MSG_SYNCED, .synced = {copied, roll_finish(&kept), roll_finish(&displaced),
                                               *sync->differences == ENTRY_SHARED}));
    buf_free(&kept.text);
    buf_free(&displaced.text);
    sync->on_success(sync->arg);
}

static const char *hint_for_writing(int error)
{
    if (error == ENOTDIR || error == EISDIR || error == ELOOP)
        return "a file, a folder or a symbolic link is in the way there; --sync deletes nothing "
               "and follows no link, so move that, or list it in a .gitignore";
    return "make that folder writable there, or sync one that is";
}

static void write_files(void *arg, struct findings *findings)
{
    const struct sync *sync = arg;
    const char *path = folder_of(sync);
    check_touching(path);
    int folder = dir_make_all(path) < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *failed = folder < 0 ? "" : NULL;
    const char *at = buf_str(&sync->contents);
    for (size_t i = 0; !failed && i < sync->manifest.count; i++) {
        const struct entry *entry = &sync->manifest.entries[i];
        if (!is_wanted(sync, i))
            continue;
        if (update_write(folder, entry, (struct span){at, (size_t)entry->size}) < 0)
            failed = entry->path;
        at += entry->size;
    }
    if (failed) {
        int error = errno;
        buf_printf(&findings->reason, "--sync cannot write %s/%s on %s: %s", path, failed,
                   sync->job->name, strerror(error));
        refuse(findings, hint_for_writing(error));
    }
    fd_close(&folder);
}

/* Neighbours in the manifest are neighbours in the snapshot, so they are asked for together. */
static bool begin_next_run(struct sync *sync)
{
    const struct entry *entries = sync->manifest.entries;
    while (sync->next_entry < sync->manifest.count && !is_wanted(sync, sync->next_entry))
        sync->next_entry++;
    if (sync->next_entry == sync->manifest.count)
        return false;
    sync->asked_to = sync->run_end = entries[sync->next_entry].offset;
    for (; is_wanted(sync, sync->next_entry); sync->next_entry++)
        sync->run_end += entries[sync->next_entry].size;
    return true;
}

/* Returns whether anything is yet to come. */
static bool ask_for_more(struct sync *sync)
{
    while (sync->in_flight < PIECES_IN_FLIGHT &&
           (sync->asked_to < sync->run_end || (sync->differences && begin_next_run(sync)))) {
        int64_t size = min(sync->run_end - sync->asked_to, MAX_SYNC_PIECE);
        uplink_send(sync->job->uplink, MESSAGE(MSG_SYNC_READ, .range = {sync->asked_to, size}));
        sync->asked_to += size;
        sync->in_flight++;
    }
    return sync->in_flight > 0;
}

/* Refuses a host that would run other code than the leader. */
static void check_entry(const struct sync *sync, int folder, const struct entry *entry,
                        enum difference difference, struct findings *findings)
{
    const char *host = sync->job->name;
    if (difference == ENTRY_KEPT && entry_is_code(entry)) {
        buf_printf(&findings->reason,
                   "%s has another %s than the job began with, and --sync does not overwrite what "
                   "has been written since then",
                   host, entry->path);
        refuse(findings, "remove that file there, or start the whole job again");
    } else if (difference == ENTRY_WANTED && update_is_shadowed(folder, &sync->manifest, entry)) {
        buf_printf(&findings->reason,
                   "%s has a package %.*s/, which Python would import in place of the leader's %s",
                   host, (int)(strlen(entry->path) - strlen(".py")), entry->path, entry->path);
        refuse(findings, "remove that folder there, since --sync deletes nothing");
    }
}

static void compare(void *arg, struct findings *findings)
{
    const struct sync *sync = arg;
    struct buf identity = {0};
    check_touching(folder_of(sync));
    int folder = open(folder_of(sync), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_identity(folder, &identity);
    bool is_shared = identity.len && streq(buf_str(&identity), sync->job->snapshot.identity);
    for (size_t i = 0; !findings->fault.cause && i < sync->manifest.count; i++) {
        const struct entry *entry = &sync->manifest.entries[i];
        enum difference difference =
            is_shared ? ENTRY_SHARED : update_compare(folder, entry, earliest_launch_ms);
        buf_putc(&findings->found, (char)difference);
        check_entry(sync, folder, entry, difference, findings);
    }
    buf_free(&identity);
    fd_close(&folder);
}

static void on_compared(void *arg, struct span found)
{
    struct sync *sync = arg;
    sync->differences = xstrndup(found.data, found.len);
    if (ask_for_more(sync))
        uplink_busy(sync->job->uplink, "fetching the files of --sync");
    else
        finish(sync, found);
}

static void take_manifest(struct sync *sync)
{
    static const struct check_type type = {compare, on_compared};
    if (manifest_read(&sync->manifest, xspan(&sync->list)))
        check_start(&sync->check, &type, sync);
    else
        uplink_fault(sync->job->uplink, CAUSE_LAUNCHER, STATUS_FAULT,
                     "install the same mpiboot on every host",
                     "%s cannot make sense of the files that the leader listed", sync->job->name);
}

void sync_take(struct sync *sync, const struct message *piece)
{
    static const struct check_type writing = {write_files, finish};
    if (!sync || !sync->in_flight)
        return;
    sync->in_flight--;
    buf_add(sync->differences ? &sync->contents : &sync->list, piece->piece.bytes.data,
            piece->piece.bytes.len);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    earliest_launch_ms = min(earliest_launch_ms, wall_ms_of(now) - max(piece->piece.age_ms, 0));
    if (ask_for_more(sync))
        return;
    xspan(&sync->contents);
    if (sync->differences)
        check_start(&sync->check, &writing, sync);
    else
        take_manifest(sync);
}

struct sync *sync_start(const struct worker_job *job, loop_fn *on_success, void *arg)
{
    struct sync *sync = xmalloc(sizeof *sync);
    *sync = (struct sync){job,
                          on_success,
                          arg,
                          {job->sup, job->uplink, job->name},
                          .run_end = job->snapshot.manifest_size};
    if (!ask_for_more(sync))
        take_manifest(sync);
    return sync;
}

void sync_free(struct sync *sync)
{
    if (!sync)
        return;
    check_free(&sync->check);
    buf_free(&sync->list);
    buf_free(&sync->contents);
    free(sync->manifest.entries);
    free(sync->differences);
    free(sync);
}
