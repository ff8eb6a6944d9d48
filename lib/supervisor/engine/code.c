#include "engine/code.h"

#include "base/clock.h"
#include "base/error.h"
#include "core/offload.h"
#include "sync/snapshot.h"
#include "sync/sources.h"
#include "sys/file.h"
#include "worker/check.h"
#include "worker/program.h"

#include <errno.h>
#include <unistd.h>

/* The sources serve only a warning, so a slow disk must not hold the job up. */
enum { SOURCES_MS = 1500 };

struct code {
    const struct leader_engine_context *context;
    const mpiboot_config *config;
    loop_fn *on_read;
    void *arg;
    struct check check;
    struct offload offload;
    struct timer patience;

    struct buf sources;
    struct buf folder, snapshot;
    char *identity;
    int64_t manifest_size;
    struct digest digest;

    int64_t files, hosts; /* that have been copied, and copied to, since that was last said */
    bool has_copies, has_warned;
};

struct code *code_new(const struct leader_engine_context *context)
{
    struct code *code = xmalloc(sizeof *code);
    *code = (struct code){
        context, context->sup->config,
        .check = {context->sup, NULL, mpiboot_hosts_leader(context->sup->hosts), .is_quiet = true}};
    return code;
}

/* ---- The sources --------------------------------------------------------------------------- */

static void list_sources(void *arg, struct buf *result)
{
    const mpiboot_config *config = ((struct code *)arg)->config;
    if (!config_has(config, OPT_WDIR) || chdir(config_text(config, OPT_WDIR)) == 0)
        sources_list(program_python(&config->program), result);
}

static void on_listed(void *arg, bool is_whole, struct span list)
{
    struct code *code = arg;
    timer_stop(&code->patience);
    if (is_whole)
        buf_add(&code->sources, list.data, list.len);
    code->on_read(code->arg);
}

static void do_without_sources(void *arg)
{
    struct code *code = arg;
    offload_abandon(&code->offload);
    code->on_read(code->arg);
}

static bool has_sources_to_compare(const struct code *code)
{
    const mpiboot_hosts *hosts = code->context->sup->hosts;
    const struct strv *words = &code->config->program;
    bool is_yet_to_sync =
        config_has(code->config, OPT_SYNC) && config_flag(code->config, OPT_DRY_RUN);
    if (!words->count || code->config->purpose == PURPOSE_SWEEP || is_yet_to_sync ||
        (hosts->count == 1 && hosts->current && !hosts_are_open(hosts)))
        return false;
    struct python_program program = program_python(words);
    return program.script || program.module;
}

/* With --sync they are compared too, since that leaves out what git ignores. */
static void read_sources(struct code *code)
{
    struct loop *loop = &code->context->sup->loop;
    if (has_sources_to_compare(code) &&
        offload_start(&code->offload, loop, list_sources, on_listed, code) == 0)
        timer_start(&code->patience, loop, min(SOURCES_MS, config_start_limit(code->config) / 4),
                    do_without_sources, code);
    else
        code->on_read(code->arg);
}

/* ---- The snapshot -------------------------------------------------------------------------- */

/* The child exits next, so nothing is freed. */
static void take_snapshot(void *arg, struct findings *findings)
{
    struct code *code = arg;
    struct buf identity = {0};
    struct buf manifest = {0};
    mpiboot_error *error = NULL;
    check_doing("reading the folder %s", config_text(code->config, OPT_SYNC));
    working_directory(config_text(code->config, OPT_SYNC), &code->folder);
    if (snapshot_take(xspan(&code->folder).data, config_number(code->config, OPT_SYNC_LIMIT),
                      code->context->sup->scratch.dir, &identity, &manifest, &code->snapshot,
                      &error) < 0) {
        struct final final = final_of_error(error);
        findings->fault =
            (struct fault){final.cause, final.status, NO_RANK, now_us(), final.reason, final.hint};
        return;
    }
    findings_add(findings, buf_str(&code->folder));
    findings_add(findings, buf_str(&identity));
    buf_printf(&findings->found, "%zu%c", manifest.len, 0);
    buf_add(&findings->found, xspan(&manifest).data, manifest.len);
    buf_add(&findings->found, xspan(&code->snapshot).data, code->snapshot.len);
    buf_free(&identity);
    buf_free(&manifest);
}

static struct span manifest_of(const struct code *code)
{
    return (struct span){xspan(&code->snapshot).data, (size_t)code->manifest_size};
}

static void on_snapshot(void *arg, struct span found)
{
    struct code *code = arg;
    buf_puts(&code->folder, findings_take(&found));
    code->identity = xstrdup(findings_take(&found));
    code->manifest_size = strtoll(findings_take(&found), NULL, 10);
    buf_add(&code->snapshot, found.data, found.len);
    code->digest = digest_of(manifest_of(code));
    read_sources(code);
}

static void on_fault(void *code, const struct fault *fault)
{
    raise_fault(((struct code *)code)->context->faults, fault);
}

void code_read(struct code *code, loop_fn *on_read, void *arg)
{
    static const struct check_type type = {take_snapshot, on_snapshot, on_fault};
    code->on_read = on_read;
    code->arg = arg;
    if (config_has(code->config, OPT_SYNC))
        check_start(&code->check, &type, code);
    else
        read_sources(code);
}

void code_abandon(struct code *code, struct buf *waiting_for)
{
    if (check_is_running(&code->check))
        buf_puts(waiting_for, check_activity(&code->check));
    check_abandon(&code->check);
    offload_abandon(&code->offload);
    timer_stop(&code->patience);
}

void code_describe(const struct code *code, struct job_spec *spec)
{
    spec->sources = xspan(&code->sources);
    spec->snapshot = (struct snapshot_name){code->digest.text, code->identity, code->manifest_size};
}

static void take_result(struct code *code, const struct member *member,
                        const struct message *message)
{
    int64_t files = min(max(message->synced.files, 0), INT32_MAX);
    code->files = max(code->files, files);
    code->hosts += files > 0;
    code->has_copies |= !message->synced.is_shared;
    if (*message->synced.displaced)
        say(&code->context->sup->logger, MPIBOOT_EVENT_WARNING,
            "--sync replaced %s's own %s with the leader's; list what each host writes for itself "
            "in a .gitignore",
            member->name, message->synced.displaced);
    if (*message->synced.kept)
        say(&code->context->sup->logger, MPIBOOT_EVENT_WARNING,
            "%s keeps its own %s, since --sync does not overwrite what has been written since the "
            "job began",
            member->name, message->synced.kept);
}

void code_serve(struct code *code, const struct member *member, const struct message *message,
                int64_t began)
{
    if (message->type == MSG_SYNCED) {
        take_result(code, member, message);
        return;
    }
    int64_t all = (int64_t)code->snapshot.len;
    int64_t offset = min(max(message->range.offset, 0), all);
    int64_t size = min(min(max(message->range.size, 0), MAX_SYNC_PIECE), all - offset);
    link_send(member->link,
              MESSAGE(MSG_SYNC_PIECE, .piece = {{buf_str(&code->snapshot) + offset, (size_t)size},
                                                now_ms() - began}));
}

static void name_edits(void *code, struct buf *result)
{
    snapshot_name_edits(buf_str(&((struct code *)code)->folder), manifest_of(code), result);
}

static void on_edits(void *arg, bool is_whole, struct span names)
{
    struct code *code = arg;
    code->has_warned = is_whole && names.len;
    if (code->has_warned)
        say(&code->context->sup->logger, MPIBOOT_EVENT_WARNING,
            "the leader's %.*s changed after the launch, so its ranks now run other code than the "
            "hosts that --sync copied to; start the job again to give all the same",
            (int)names.len, names.data);
}

void code_note_start(struct code *code)
{
    struct supervisor *sup = code->context->sup;
    if (code->hosts)
        say(&sup->logger, MPIBOOT_EVENT_INFO, "--sync copied %s%d file%s to %d host%s",
            code->hosts > 1 ? "up to " : "", (int)code->files, plural(code->files),
            (int)code->hosts, plural(code->hosts));
    code->files = code->hosts = 0;
    if (code->has_copies && sup->hosts->current && !code->has_warned &&
        !offload_is_running(&code->offload))
        offload_start(&code->offload, &sup->loop, name_edits, on_edits, code);
}
