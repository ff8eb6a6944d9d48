#include "worker/ranks.h"

#include "core/slurm.h"
#include "sys/procfs.h"
#include "sys/socket.h"
#include "worker/check.h"
#include "worker/hook_pipe.h"
#include "worker/program.h"

enum {
    SLOWEST_STOP_CHECK_MS = 20,
    STOP_ALLOWANCE = 1 << 20,
};

struct entry {
    struct entry *next;
    int64_t number;
    struct rank *rank;
};

struct ranks {
    struct rank_context context;
    const struct host_state *host;
    const struct ranks_owner *owner;
    void *arg;
    struct entry *first;
    struct check search;
    struct timer stop_check;
    int64_t stop_check_ms; /* short just after a change, when the rest is about to follow */
};

static void each(const struct ranks *ranks, void (*act)(struct rank *rank))
{
    for (const struct entry *entry = ranks->first; entry; entry = entry->next)
        act(entry->rank);
}

static struct rank *find(const struct ranks *ranks, int64_t number)
{
    const struct entry *entry = ranks->first;
    while (entry && entry->number != number)
        entry = entry->next;
    return entry ? entry->rank : NULL;
}

struct rank *ranks_add(struct ranks *ranks, const struct rank_place *place, void *handle,
                       int fds[3])
{
    struct rank *rank = rank_new(&ranks->context, place, handle, fds);
    if (!rank)
        return NULL;
    struct entry *entry = xmalloc(sizeof *entry);
    *entry = (struct entry){ranks->first, place->rank, rank};
    ranks->first = entry;
    uplink_send(ranks->context.job->uplink,
                MESSAGE(MSG_PLACED, .placed = {place->rank, buf_str(&ranks->host->info.address),
                                               place->rank ? 0 : tcp_free_port()}));
    return rank;
}

static void free_template(struct rank_template *shared)
{
    strv_free(&shared->argv);
    strv_free(&shared->variables);
    buf_free(&shared->directory);
    buf_free(&shared->path);
}

void ranks_take_go(struct ranks *ranks, const struct go *go)
{
    struct rank_template *shared = &ranks->context.shared;
    free_template(shared);
    *shared = (struct rank_template){*go, address_text_of(go->master_address)};
    buf_puts(&shared->directory, buf_str(&ranks->host->directory));
    if (go->program.len) {
        strv_unpack(&shared->argv, go->program);
        strv_unpack(&shared->variables, go->variables);
    } else {
        strv_add_all(&shared->argv, ranks->context.job->config->program.items);
        buf_puts(&shared->path, buf_str(&ranks->host->program_path));
    }
}

static void start_each(struct ranks *ranks)
{
    ranks->context.earlier_oom_kills = ranks->first ? procfs_oom_kills() : 0;
    each(ranks, rank_start);
    ranks->owner->on_started(ranks->arg);
}

static void search(void *arg, struct findings *findings)
{
    const struct rank_context *context = &((struct ranks *)arg)->context;
    const struct worker_job *job = context->job;
    const struct rank_template *shared = &context->shared;
    const char *name = shared->argv.count ? shared->argv.items[0] : "";
    char *program =
        shared->go.is_helper ? xformat("%s/%s", job->sup->helpers, name) : xstrdup(name);
    program_find(program, ranks_variable(job, shared, "PATH"), buf_str(&shared->directory),
                 job->name, &findings->found, &findings->fault, &findings->reason);
    free(program);
}

static void on_found(void *arg, struct span path)
{
    struct ranks *ranks = arg;
    buf_add(&ranks->context.shared.path, path.data, path.len);
    start_each(ranks);
}

void ranks_start(struct ranks *ranks)
{
    static const struct check_type type = {search, on_found};
    if (ranks->first && !ranks->context.shared.path.len)
        check_start(&ranks->search, &type, ranks);
    else
        start_each(ranks);
}

const char *ranks_activity(struct ranks *ranks)
{
    return check_is_running(&ranks->search) ? check_activity(&ranks->search) : NULL;
}

size_t ranks_count(const struct ranks *ranks)
{
    size_t count = 0;
    for (const struct entry *entry = ranks ? ranks->first : NULL; entry; entry = entry->next)
        count++;
    return count;
}

void ranks_each_target(const struct ranks *ranks, target_fn *visit, void *arg)
{
    for (const struct entry *entry = ranks ? ranks->first : NULL; entry; entry = entry->next)
        rank_as_target(entry->rank, visit, arg);
}

void ranks_on_message(struct ranks *ranks, const struct message *message)
{
    struct rank *rank;
    if (message->type == MSG_CREDIT && (rank = find(ranks, message->credit.rank))) {
        rank_credit(rank, message->credit.stream, message->credit.bytes);
    } else if (message->type == MSG_DATA && (rank = find(ranks, message->data.rank))) {
        rank_feed(rank, message->data.bytes);
    } else if (message->type == MSG_SIGNAL) {
        for (const struct entry *entry = ranks->first; entry; entry = entry->next)
            rank_signal(entry->rank, (int)message->number);
    }
}

void ranks_allow_output(struct ranks *ranks)
{
    for (const struct entry *entry = ranks->first; entry; entry = entry->next)
        rank_allow_output(entry->rank, STOP_ALLOWANCE);
}

/* A stop has to poll, since no event tells when the last process of a group has ended. */
static void check_stop(void *arg)
{
    struct ranks *ranks = arg;
    bool gone = true;
    if (ranks->context.order == RANKS_KILL)
        each(ranks, rank_kill);
    for (const struct entry *entry = ranks->first; entry; entry = entry->next)
        gone &= rank_is_gone(entry->rank);
    if (!gone) {
        ranks->stop_check_ms = min(2 * ranks->stop_check_ms + 1, SLOWEST_STOP_CHECK_MS);
        timer_start(&ranks->stop_check, &ranks->context.job->sup->loop, ranks->stop_check_ms,
                    check_stop, ranks);
        return;
    }
    timer_stop(&ranks->stop_check);
    each(ranks, rank_conclude);
    ranks->owner->on_gone(ranks->arg);
}

static void on_rank_change(void *arg)
{
    struct ranks *ranks = arg;
    ranks->stop_check_ms = 0;
    if (timer_is_running(&ranks->stop_check))
        timer_start(&ranks->stop_check, &ranks->context.job->sup->loop, 0, check_stop, ranks);
}

static void send_stop_signal(void *arg)
{
    struct ranks *ranks = arg;
    if (ranks->context.order == RANKS_STOP && timer_is_running(&ranks->stop_check))
        each(ranks, rank_stop);
}

void ranks_stop(struct ranks *ranks, int64_t grace_ms)
{
    struct supervisor *sup = ranks->context.job->sup;
    check_abandon(&ranks->search);
    ranks->context.order = RANKS_STOP;
    ranks_allow_output(ranks);
    timer_start(&ranks->stop_check, &sup->loop, 0, check_stop, ranks);
    if (!ranks->first)
        return;
    hook_pipe_set_stopping(sup, true);
    if (grace_ms > 0)
        slurm_before_stop(&sup->loop, grace_ms, send_stop_signal, ranks);
}

void ranks_kill(struct ranks *ranks)
{
    check_abandon(&ranks->search);
    ranks->context.order = RANKS_KILL;
    if (timer_is_running(&ranks->stop_check))
        check_stop(ranks);
    else
        each(ranks, rank_kill);
}

void ranks_clear(struct ranks *ranks)
{
    if (ranks->first)
        hook_pipe_set_stopping(ranks->context.job->sup, false);
    for (struct entry *entry; (entry = ranks->first);) {
        ranks->first = entry->next;
        rank_free(entry->rank);
        free(entry);
    }
    timer_stop(&ranks->stop_check);
    ranks->context.order = RANKS_RUN;
}

struct ranks *ranks_new(const struct worker_job *job, const struct engine_instance *engine,
                        const struct host_state *host, const struct ranks_owner *owner, void *arg)
{
    struct ranks *ranks = xmalloc(sizeof *ranks);
    *ranks = (struct ranks){
        .context = {job, engine, &host->info, .on_change = on_rank_change, .arg = ranks},
        .host = host,
        .owner = owner,
        .arg = arg,
        .search = {job->sup, job->uplink, job->name}};
    return ranks;
}

void ranks_free(struct ranks *ranks)
{
    ranks_clear(ranks);
    check_free(&ranks->search);
    free_template(&ranks->context.shared);
    free(ranks);
}
