#include "worker/preflight.h"

#include "base/clock.h"
#include "base/error.h"
#include "sys/file.h"
#include "worker/check.h"
#include "worker/host_info.h"
#include "worker/network.h"
#include "worker/peers.h"
#include "worker/program.h"
#include "worker/setup.h"
#include "worker/sshd.h"
#include "worker/sync.h"

struct worker_preflight {
    const struct worker_job *job;
    const struct engine_instance *engine;
    loop_fn *on_ready;
    void *arg;

    struct network network;
    bool awaits_peer; /* the leader's own worker needs another host's address to choose by */
    bool is_examined;
    struct check check;
    struct sync *sync;
    struct setup *setup;
    struct sshd *sshd;
    struct peers *peers;

    struct host_state host;
    int64_t slots;
    char *facts;
};

static void announce_if_ready(struct worker_preflight *preflight)
{
    const struct worker_job *job = preflight->job;
    struct host_info *info = &preflight->host.info;
    if (preflight->awaits_peer || !preflight->is_examined)
        return;
    buf_truncate(&info->interfaces, 0);
    buf_truncate(&info->address, 0);
    buf_puts(&info->interfaces, buf_str(&preflight->network.interfaces));
    buf_puts(&info->address, preflight->network.address.text);
    if (job->config->purpose == PURPOSE_DOCTOR && !job->alone && !preflight->peers)
        preflight->peers = peers_listen(job);

    struct buf packed = {0};
    char *facts = facts_with_network(job, preflight->facts, info);
    host_info_pack(info, &packed);
    uplink_tell_time(job->uplink);
    uplink_send(job->uplink,
                MESSAGE(MSG_READY, .ready = {buf_str(&info->address), preflight->slots, facts,
                                             peers_port(preflight->peers), xspan(&packed),
                                             config_text(job->config, OPT_ROLE)}));
    buf_free(&packed);
    free(facts);
    preflight->on_ready(preflight->arg);
}

static void on_last_step_done(void *arg)
{
    struct worker_preflight *preflight = arg;
    preflight->is_examined = true;
    announce_if_ready(preflight);
}

/* Returns the number of slots, or 0 with a fault. */
static int count_slots(const struct worker_job *job, int gpus, struct findings *findings)
{
    struct strv env = {0};
    mpiboot_error *error = NULL;
    environment_for_job(job, &env);
    int slots = slots_count_in(xitems(&env), gpus, job->slot_rule, &error);
    if (slots < 0) {
        const char *hint = mpiboot_error_hint(error);
        buf_printf(&findings->reason, "%s: %s%c%s", job->name, mpiboot_error_message(error), 0,
                   hint ? hint : "");
        const char *reason = xspan(&findings->reason).data;
        findings->fault = (struct fault){CAUSE_INPUT, STATUS_BAD_INPUT, NO_RANK,
                                         now_us(),    reason,           strchr(reason, 0) + 1};
    }
    mpiboot_error_free(error);
    strv_free(&env);
    return (int)max(slots, 0);
}

/* A task's program is looked for later, when the leader names it. */
static bool find_own_program(const struct worker_job *job, struct host_state *host,
                             struct findings *findings)
{
    const struct strv *words = &job->config->program;
    return !worker_job_runs_ranks(job) || job->config->purpose != PURPOSE_RUN ||
           program_find(words->count ? words->items[0] : "", ranks_variable(job, NULL, "PATH"),
                        buf_str(&host->directory), job->name, &host->program_path, &findings->fault,
                        &findings->reason);
}

static void free_host(struct host_state *host)
{
    host_info_free(&host->info);
    buf_free(&host->directory);
    buf_free(&host->program_path);
}

static void find_directory(const struct worker_job *job, struct buf *directory)
{
    check_doing("waiting for its current directory to answer");
    working_directory(config_text(job->config, OPT_WDIR), directory);
}

static void examine(void *arg, struct findings *findings)
{
    const struct worker_preflight *preflight = arg;
    const struct worker_job *job = preflight->job;
    const struct engine_instance *engine = preflight->engine;
    struct host_state host = {0};
    find_directory(job, &host.directory);
    host_info_gather(&host.info, job);
    int slots = count_slots(job, host.info.gpus, findings);
    if (slots && find_own_program(job, &host, findings)) {
        struct facts facts;
        struct buf memo = {0};
        facts_init(&facts, job);
        engine->ops->examine(engine->self, buf_str(&host.directory), &host.info, &facts, &memo);
        facts_gather(&facts, &host.info, &host.directory);
        char *json = facts_finish(&facts);

        buf_printf(&findings->found, "%d%c", slots, 0);
        findings_add(findings, buf_str(&host.directory));
        findings_add(findings, buf_str(&host.program_path));
        findings_add(findings, json);
        findings_add(findings, buf_str(&memo));
        host_info_pack(&host.info, &findings->found);
        buf_free(&memo);
        free(json);
    }
    free_host(&host);
}

static void on_examined(void *arg, struct span found)
{
    struct worker_preflight *preflight = arg;
    const struct worker_job *job = preflight->job;
    const struct engine_instance *engine = preflight->engine;
    struct host_state *host = &preflight->host;
    preflight->slots = strtoll(findings_take(&found), NULL, 10);
    buf_puts(&host->directory, findings_take(&found));
    buf_puts(&host->program_path, findings_take(&found));
    preflight->facts = xstrdup(findings_take(&found));
    const char *memo = findings_take(&found);
    if (engine->ops->recall)
        engine->ops->recall(engine->self, memo);
    xcheck(host_info_unpack(&host->info, found) ? host : NULL);

    if (!engine->ops->open(engine->self))
        return;
    if (worker_job_runs_ranks(job) && config_flag(job->config, OPT_SSHD))
        preflight->sshd = sshd_start(job, on_last_step_done, preflight);
    else
        on_last_step_done(preflight);
}

/* This follows --setup, which may install the program or write a library's settings. */
static void start_examining(void *arg)
{
    static const struct check_type type = {examine, on_examined};
    struct worker_preflight *preflight = arg;
    check_start(&preflight->check, &type, preflight);
}

static void check_directory(void *arg, struct findings *findings)
{
    const struct worker_job *job = ((struct worker_preflight *)arg)->job;
    struct buf directory = {0};
    find_directory(job, &directory);
    if (directory_check(buf_str(&directory), job->name, &findings->fault, &findings->reason))
        findings_add(findings, buf_str(&directory));
    buf_free(&directory);
}

static void run_setup(void *arg, struct span found)
{
    struct worker_preflight *preflight = arg;
    preflight->setup =
        setup_start(preflight->job, findings_take(&found), start_examining, preflight);
}

static void after_sync(void *arg)
{
    static const struct check_type before_setup = {check_directory, run_setup};
    struct worker_preflight *preflight = arg;
    const struct worker_job *job = preflight->job;
    sync_free(preflight->sync);
    preflight->sync = NULL;
    if (worker_job_runs_ranks(job) && config_has(job->config, OPT_SETUP))
        check_start(&preflight->check, &before_setup, preflight);
    else
        start_examining(preflight);
}

/* A profile may have put words before the leader's. */
static void compare_programs(const struct worker_job *job)
{
    const struct strv *ours = &job->sup->config->program;
    const struct strv *leaders = &job->config->program;
    bool alike = leaders->count >= ours->count;
    for (size_t i = 1; alike && i <= ours->count; i++)
        alike = streq(ours->items[ours->count - i], leaders->items[leaders->count - i]);
    if (!alike)
        say(&job->sup->logger, MPIBOOT_EVENT_WARNING,
            "this host was given another program or other arguments than the leader, and runs the "
            "leader's");
}

/* If only one host had --dry-run, it would report a success that it never had, or run the job. */
static bool agrees_on_dry_run(const struct worker_job *job)
{
    const mpiboot_config *own = job->sup->config;
    bool is_dry = config_flag(job->config, OPT_DRY_RUN);
    if (!own || config_flag(own, OPT_DRY_RUN) == is_dry)
        return true;
    uplink_fault(job->uplink, CAUSE_INPUT, STATUS_BAD_INPUT, "give it on every host, or on none",
                 "--dry-run was given on %s, but not on %s", is_dry ? "the leader" : job->name,
                 is_dry ? job->name : "the leader");
    return false;
}

void worker_preflight_start(struct worker_preflight *preflight, const union address *leader)
{
    const struct worker_job *job = preflight->job;
    if (job->sup->config)
        compare_programs(job);
    if (!agrees_on_dry_run(job) || !network_choose(&preflight->network, job))
        return;
    if (!job->is_local)
        network_choose_towards(&preflight->network, job, leader);
    preflight->awaits_peer = job->is_local && !job->alone;

    if (worker_job_runs_ranks(job) && config_has(job->config, OPT_SYNC) && !job->is_local)
        preflight->sync = sync_start(job, after_sync, preflight);
    else
        after_sync(preflight);
}

void worker_preflight_on_message(struct worker_preflight *preflight, const struct message *message)
{
    if (message->type == MSG_PEER && preflight->job->is_local) {
        union address peer = {0};
        address_parse(&peer, message->text);
        preflight->awaits_peer = false;
        network_choose_towards(&preflight->network, preflight->job, &peer);
        announce_if_ready(preflight);
    } else if (message->type == MSG_TRY_PEERS && preflight->peers) {
        peers_try(preflight->peers, message->list);
    } else if (message->type == MSG_SYNC_PIECE) {
        sync_take(preflight->sync, message);
    } else if (message->type == MSG_CREDIT && preflight->setup) {
        setup_credit(preflight->setup, message->credit.bytes);
    }
}

void worker_preflight_announce_again(struct worker_preflight *preflight)
{
    announce_if_ready(preflight);
}

struct worker_preflight *worker_preflight_new(const struct worker_job *job,
                                              const struct engine_instance *engine,
                                              loop_fn *on_ready, void *arg)
{
    struct worker_preflight *preflight = xmalloc(sizeof *preflight);
    *preflight = (struct worker_preflight){job, engine, on_ready, arg,
                                           .check = {job->sup, job->uplink, job->name}};
    preflight->check.is_quiet = job->is_local; /* the leader itself says what hosts were awaiting */
    return preflight;
}

const struct host_state *worker_preflight_host(const struct worker_preflight *preflight)
{
    return &preflight->host;
}

void worker_preflight_abandon(struct worker_preflight *preflight)
{
    check_abandon(&preflight->check);
    if (!preflight->is_examined)
        worker_preflight_end_services(preflight);
}

void worker_preflight_end_services(struct worker_preflight *preflight)
{
    sync_free(preflight->sync);
    setup_free(preflight->setup);
    sshd_free(preflight->sshd);
    preflight->sync = NULL;
    preflight->setup = NULL;
    preflight->sshd = NULL;
}

void worker_preflight_free(struct worker_preflight *preflight)
{
    worker_preflight_end_services(preflight);
    check_free(&preflight->check);
    peers_free(preflight->peers);
    buf_free(&preflight->network.interfaces);
    free_host(&preflight->host);
    free(preflight->facts);
    free(preflight);
}
