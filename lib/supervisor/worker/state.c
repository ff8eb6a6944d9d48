#include "worker/state.h"

#include "base/clock.h"
#include "base/error.h"
#include "core/faults.h"
#include "core/state_machine.h"
#include "hosts/job_size.h"
#include "sys/process.h"
#include "sys/resolve.h"
#include "worker/cleanup.h"
#include "worker/health.h"
#include "worker/inspections.h"
#include "worker/lease.h"
#include "worker/queries.h"
#include "worker/ranks.h"
#include "worker/record.h"
#include "worker/torchrun.h"

#include <stdio.h>

enum { VERDICT_WAIT_MS = 1000 }; /* for the leader's verdict, once told to end at once */

enum {
    WAITING = 1, /* for a leader's job spec; or for the end, after a preflight that was given up */
    PREFLIGHT,
    READY,    /* for an attempt; the engine places the ranks in this state */
    STARTING, /* looking for the attempt's program */
    RUNNING,
    STOPPING, /* the ranks have the stop signal, and their grace */
    KILLING,
    STOPPED,
    CLEANING_UP, /* after an attempt */
    CLEANED_UP,
    LEAVING, /* the last cleanup, which also ends the job's services */
    ENDED,
    STATE_COUNT,
};

enum {
    ON_JOB_SPEC = 1,
    ON_READY,     /* this host has passed its preflight */
    ON_NOT_READY, /* it has not */
    ON_GO,
    ON_STARTED,
    ON_STOP,
    ON_GONE, /* no rank is left */
    ON_CLEAN_UP,
    ON_CLEAN, /* no process is left */
    ON_LEAVE,
};

struct worker {
    struct supervisor *sup;
    bool is_local;
    const struct worker_dialler *dialler; /* NULL unless the job is joined */
    union address leader_address;
    struct state_machine machine;
    struct uplink uplink;
    struct cleanup cleanup;
    struct record record;
    struct inspections inspections;
    struct forwarder forwarder;
    bool awaits_spec; /* on this link */

    /* These exist once the job spec has come. */
    struct buf spec; /* as a frame, to tell whether a later leader has the same */
    struct worker_job *job;
    struct engine_instance engine;
    struct worker_preflight *preflight;
    struct health health;
    struct ranks *ranks;
    struct lease lease;

    bool has_passed_preflight;
    bool must_leave;     /* the job is over, or the leader is lost for good */
    struct outcome loss; /* of a leader that is to be sought again, once the ranks are gone */
    int64_t kill_at;     /* when the grace ends; NO_DEADLINE until a stop is asked for */
    struct timer verdict_wait;
    struct outcome outcome; /* what this host ends with */
};

/* What the other modules report. */

static void on_ready(void *arg)
{
    struct worker *worker = arg;
    worker->has_passed_preflight = true;
    sm_post(&worker->machine, ON_READY);
}

static void on_started(void *worker)
{
    sm_post(&((struct worker *)worker)->machine, ON_STARTED);
}

static void on_gone(void *worker)
{
    sm_post(&((struct worker *)worker)->machine, ON_GONE);
}

static void on_clean(void *worker)
{
    sm_post(&((struct worker *)worker)->machine, ON_CLEAN);
}

/* The states' actions and deadlines. */

static void enter_preflight(void *arg)
{
    struct worker *worker = arg;
    worker_preflight_start(worker->preflight, &worker->leader_address);
}

static void enter_starting(void *arg)
{
    struct worker *worker = arg;
    lease_begin(&worker->lease, worker->job);
    worker->engine.ops->begin(worker->engine.self);
    ranks_start(worker->ranks);
}

static int64_t peer_timeout(void *worker)
{
    return config_number(((struct worker *)worker)->job->config, OPT_PEER_TIMEOUT);
}

static void on_start_overdue(void *arg)
{
    struct worker *worker = arg;
    const char *activity = ranks_activity(worker->ranks);
    if (activity)
        uplink_fault(&worker->uplink, CAUSE_TIMEOUT, STATUS_TIMEOUT,
                     "check that file system; --peer-timeout sets how long it may take",
                     "after %g s, %s was still %s", seconds(peer_timeout(worker)),
                     worker->job->name, activity);
}

static int64_t grace_left(void *worker)
{
    return max(((struct worker *)worker)->kill_at - now_ms(), 0);
}

static void enter_stopping(void *arg)
{
    struct worker *worker = arg;
    worker_preflight_abandon(worker->preflight);
    worker->engine.ops->stop(worker->engine.self);
    ranks_stop(worker->ranks, grace_left(worker));
}

static void enter_killing(void *worker)
{
    ranks_kill(((struct worker *)worker)->ranks);
    lease_end(&((struct worker *)worker)->lease);
}

static int64_t unkillable_limit(void *worker)
{
    (void)worker;
    return UNKILLABLE_MS;
}

static void enter_stopped(void *arg)
{
    struct worker *worker = arg;
    lease_end(&worker->lease);
    if (worker->must_leave)
        sm_post(&worker->machine, ON_LEAVE);
    else if (worker->loss.storage)
        sm_post(&worker->machine, ON_CLEAN_UP);
    else
        uplink_answer(&worker->uplink, MESSAGE(MSG_STOPPED));
}

static void enter_cleaning_up(void *arg)
{
    struct worker *worker = arg;
    if (worker->job) {
        worker_preflight_abandon(worker->preflight);
        health_abandon(&worker->health);
        ranks_kill(worker->ranks);
        lease_end(&worker->lease);
        worker->engine.ops->abandon(worker->engine.self);
    }
    cleanup_start(&worker->cleanup, &worker->sup->loop, on_clean, worker);
}

static void forget_attempt(struct worker *worker)
{
    cleanup_stop(&worker->cleanup);
    worker->kill_at = NO_DEADLINE;
    if (worker->job) {
        ranks_clear(worker->ranks);
        worker->engine.ops->clean_up(worker->engine.self);
    }
}

static void enter_cleaned_up(void *arg)
{
    struct worker *worker = arg;
    forget_attempt(worker);
    if (worker->must_leave) {
        sm_post(&worker->machine, ON_LEAVE);
        return;
    }
    bool is_ready = worker->has_passed_preflight && worker->engine.ops->open(worker->engine.self);
    if (worker->loss.storage) {
        worker->has_passed_preflight = is_ready;
        worker->dialler->rejoin(worker->dialler->arg, &worker->loss.final, worker->job->config);
        outcome_free(&worker->loss);
        sm_post(&worker->machine, ON_NOT_READY);
        return;
    }
    uplink_answer(&worker->uplink, MESSAGE(MSG_CLEANED_UP));
    uplink_answer(&worker->uplink, MESSAGE(MSG_STOPPED)); /* if asked during the cleanup */
    sm_post(&worker->machine, is_ready ? ON_READY : ON_NOT_READY);
}

static void enter_leaving(void *arg)
{
    struct worker *worker = arg;
    if (worker->job)
        worker_preflight_end_services(worker->preflight);
    enter_cleaning_up(worker);
}

/*
 * The leader writes its report once every link has closed, so that its report is the one that stays
 * on a shared disk. So a remote worker's link stays open until its process exits.
 */
static void enter_ended(void *arg)
{
    struct worker *worker = arg;
    forget_attempt(worker);
    timer_stop(&worker->verdict_wait);
    if (worker->is_local)
        uplink_close(&worker->uplink);
    else
        supervisor_end(worker->sup, &worker->outcome.final);
}

#define ALWAYS                                                                                 \
    MSG_STOP, MSG_CLEAN_UP, MSG_FINAL, MSG_AWAIT_LEADER, MSG_JOB_STATE, MSG_PEER, MSG_INSPECT, \
        MSG_ANSWER
#define FOR_RANKS MSG_CREDIT, MSG_DATA, MSG_SIGNAL, MSG_CHECK_HEALTH

/* clang-format off */
static const struct state states[STATE_COUNT] = {
    [WAITING] = {"waiting",
        .accepts = ACCEPTS(MSG_JOB_SPEC, ALWAYS),
        .next = {[ON_JOB_SPEC] = PREFLIGHT, [ON_READY] = READY, [ON_STOP] = STOPPED,
                 [ON_CLEAN_UP] = CLEANING_UP}},
    [PREFLIGHT] = {"preflight", enter_preflight,
        .accepts = ACCEPTS(MSG_CREDIT, MSG_SETTINGS, MSG_SYNC_PIECE, ALWAYS),
        .next = {[ON_READY] = READY, [ON_STOP] = STOPPING, [ON_CLEAN_UP] = CLEANING_UP}},
    [READY] = {"ready",
        .accepts = ACCEPTS(MSG_SETTINGS, MSG_TRY_PEERS, MSG_CHECK_HEALTH, MSG_GO, MSG_CREDIT, ALWAYS),
        .next = {[ON_GO] = STARTING, [ON_STOP] = STOPPING, [ON_CLEAN_UP] = CLEANING_UP}},
    [STARTING] = {"starting", enter_starting, peer_timeout, on_start_overdue,
        .accepts = ACCEPTS(FOR_RANKS, ALWAYS),
        .next = {[ON_STARTED] = RUNNING, [ON_STOP] = STOPPING, [ON_CLEAN_UP] = CLEANING_UP}},
    [RUNNING] = {"running",
        .accepts = ACCEPTS(FOR_RANKS, ALWAYS),
        .next = {[ON_STOP] = STOPPING, [ON_CLEAN_UP] = CLEANING_UP}},
    [STOPPING] = {"stopping", enter_stopping, grace_left,
        .accepts = ACCEPTS(FOR_RANKS, ALWAYS),
        .next = {[ON_GONE] = STOPPED, [EVENT_DEADLINE] = KILLING, [ON_CLEAN_UP] = CLEANING_UP}},
    [KILLING] = {"killing", enter_killing, unkillable_limit,
        .accepts = ACCEPTS(MSG_CREDIT, ALWAYS),
        .next = {[ON_GONE] = STOPPED, [EVENT_DEADLINE] = STOPPED, [ON_CLEAN_UP] = CLEANING_UP}},
    [STOPPED] = {"stopped", enter_stopped,
        .accepts = ACCEPTS(MSG_CREDIT, ALWAYS),
        .next = {[ON_STOP] = STOPPED, [ON_CLEAN_UP] = CLEANING_UP, [ON_LEAVE] = LEAVING}},
    [CLEANING_UP] = {"cleaning up", enter_cleaning_up, unkillable_limit,
        .accepts = ACCEPTS(ALWAYS),
        .next = {[ON_CLEAN] = CLEANED_UP, [EVENT_DEADLINE] = CLEANED_UP}},
    [CLEANED_UP] = {"cleaned up", enter_cleaned_up,
        .next = {[ON_READY] = READY, [ON_NOT_READY] = WAITING, [ON_LEAVE] = LEAVING}},
    [LEAVING] = {"leaving", enter_leaving, unkillable_limit,
        .accepts = ACCEPTS(MSG_FINAL),
        .next = {[ON_CLEAN] = ENDED, [EVENT_DEADLINE] = ENDED}},
    [ENDED] = {"ended", enter_ended},
};
/* clang-format on */

/* What asks for a stop: the leader, a signal, or a loss. */

/* A later call can shorten the grace, but not lengthen it. */
static void stop(struct worker *worker, int64_t grace_ms)
{
    worker->kill_at = min(worker->kill_at, now_ms() + max(0, min(grace_ms, INT64_MAX / 4)));
    if (sm_state(&worker->machine) == STOPPING)
        sm_renew_deadline(&worker->machine);
    sm_post(&worker->machine, ON_STOP);
}

static void leave(struct worker *worker, int64_t grace_ms)
{
    worker->must_leave = true;
    stop(worker, grace_ms);
}

static int64_t grace_of(const struct worker *worker)
{
    return worker->job ? config_number(worker->job->config, OPT_GRACE) : 0;
}

static struct host_name own_name(const struct worker *worker)
{
    const mpiboot_hosts *hosts = worker->sup->hosts;
    struct host_name name = system_host_name();
    if (worker->job || (hosts && hosts->current))
        snprintf(name.text, sizeof name.text, "%s",
                 worker->job ? worker->job->name : hosts->current->name);
    return name;
}

/* Returns "the leader", with its name if that is known, for the caller to free. */
static char *leader_title(const struct worker *worker)
{
    const mpiboot_hosts *hosts = worker->sup->hosts;
    return xformat("the leader%s%s", hosts ? ", " : "", hosts ? mpiboot_hosts_leader(hosts) : "");
}

/* This host ends with the first cause that it knows of, unless the leader gives the job's. */
static void remember(struct worker *worker, const struct fault *fault)
{
    struct final final = final_of_fault(fault);
    if (!worker->outcome.storage)
        outcome_keep(&worker->outcome, &final);
}

static void on_no_verdict(void *worker)
{
    leave(worker, 0);
}

/* The worker stops without waiting to be told, since the leader may be out of reach. */
static void end_from_here(struct worker *worker, const struct fault *fault, int64_t grace_ms)
{
    uplink_send(&worker->uplink, MESSAGE(MSG_FAULT, .fault = *fault));
    if (worker->is_local)
        return;
    remember(worker, fault);
    worker->must_leave |= !uplink_is_open(&worker->uplink);
    stop(worker, grace_ms);
    int64_t patience = grace_ms ? grace_ms + 2 * (int64_t)UNKILLABLE_MS : VERDICT_WAIT_MS;
    if (!grace_ms || !timer_is_running(&worker->verdict_wait))
        timer_start(&worker->verdict_wait, &worker->sup->loop, patience, on_no_verdict, worker);
}

static void on_signal(void *arg, int signo)
{
    struct worker *worker = arg;
    struct buf text = {0};
    if (signo != SIGUSR1 && signo != SIGUSR2) {
        struct fault fault = fault_of_signal(signo, own_name(worker).text, &text);
        end_from_here(worker, &fault, signo == SIGKILL ? 0 : grace_of(worker));
    }
    if (!is_stop_signal(signo))
        uplink_send(&worker->uplink, MESSAGE(MSG_SIGNAL, .number = signo));
    buf_free(&text);
}

static void on_orphaned(void *arg, const char *who)
{
    struct worker *worker = arg;
    struct buf text = {0};
    struct fault fault = fault_of_orphaning(who, own_name(worker).text, &text);
    end_from_here(worker, &fault, grace_of(worker));
    buf_free(&text);
}

static void on_link_broken(void *arg)
{
    struct worker *worker = arg;
    worker->dialler->resume(worker->dialler->arg, worker->uplink.link);
}

static void close_uplink(struct worker *worker)
{
    if (worker->dialler)
        worker->dialler->resume(worker->dialler->arg, NULL);
    uplink_close(&worker->uplink);
    inspections_abandon(&worker->inspections);
    forwarder_give_up(&worker->forwarder);
}

static void on_query(void *worker, const struct message *query)
{
    forwarder_take_query(&((struct worker *)worker)->forwarder, query);
}

/*
 * The leader of a recovering job may start the next attempt as soon as our link closes, so the
 * ranks are killed before that. A leader that `is_gone` is sought again only if it can be replaced.
 */
static void lose_leader(struct worker *worker, struct fault fault, bool is_gone)
{
    const mpiboot_config *config = worker->job ? worker->job->config : NULL;
    bool recovers = config && job_recovers(config);
    bool rejoins = recovers && worker->dialler && !worker->must_leave && !worker->outcome.storage &&
                   (!is_gone || job_outlasts_leader(config, true));
    if (recovers)
        ranks_kill(worker->ranks);
    record_note_loss(&worker->record, link_last_heard(worker->uplink.link), is_gone);
    close_uplink(worker);
    if (config)
        ranks_allow_output(worker->ranks);

    char *hint = config && config->purpose == PURPOSE_RUN && !recovers
                     ? hint_of_fatal_loss(fault.hint)
                     : NULL;
    fault.hint = hint ? hint : fault.hint;
    struct final loss = final_of_fault(&fault);
    if (rejoins)
        outcome_keep(&worker->loss, &loss);
    else
        remember(worker, &fault);
    worker->must_leave |= !rejoins;
    stop(worker, recovers ? 0 : grace_of(worker));
    free(hint);
}

static void on_leader_lost(void *arg, enum link_end how)
{
    struct worker *worker = arg;
    struct buf text = {0};
    char *leader = leader_title(worker);
    lose_leader(worker, uplink_fault_of_end(&worker->uplink, how, leader, &text),
                how == LINK_CLOSED);
    buf_free(&text);
    free(leader);
}

static void on_leader_going(struct worker *worker)
{
    char *leader = leader_title(worker);
    char *reason = xformat("lost %s: it was stopped", leader);
    lose_leader(worker, (struct fault){CAUSE_HOST_LOST, STATUS_FAULT, NO_RANK, now_us(), reason},
                true);
    free(reason);
    free(leader);
}

/* The leader's messages. */

/* A leader of release 0.1 asks a worker of another version to stop, and waits for the answer. */
static void on_older_leader(struct worker *worker)
{
    char *leader = leader_title(worker);
    char *reason = xformat("the versions differ: %s has mpiboot %s (protocol %d), but %s%s has an "
                           "older one",
                           own_name(worker).text, MPIBOOT_VERSION, PROTOCOL_VERSION, leader,
                           worker->sup->hosts ? "," : "");
    outcome_keep(&worker->outcome, &(struct final){STATUS_BAD_INPUT, CAUSE_INPUT, reason,
                                                   "install the same version on every host"});
    close_uplink(worker);
    leave(worker, 0);
    free(reason);
    free(leader);
}

static void free_job(struct worker *worker)
{
    if (!worker->job)
        return;
    lease_end(&worker->lease);
    ranks_free(worker->ranks);
    health_free(&worker->health);
    if (worker->engine.self)
        worker->engine.ops->destroy(worker->engine.self);
    worker_preflight_free(worker->preflight);
    worker_job_free(worker->job);
    worker->job = NULL;
    worker->ranks = NULL;
}

static bool take_job(struct worker *worker, const struct job_spec *spec)
{
    static const struct ranks_owner owner = {on_started, on_gone};
    struct worker_job *job = worker_job_new(worker->sup, &worker->uplink, worker->is_local, spec);
    if (!job)
        return false;
    worker->job = job;
    torchrun_take_own_options(job);
    environment_inherit(job, spec);
    worker->preflight = worker_preflight_new(job, &worker->engine, on_ready, worker);
    const struct host_state *host = worker_preflight_host(worker->preflight);
    health_init(&worker->health, job, host);
    worker->ranks = ranks_new(job, &worker->engine, host, &owner, worker);

    struct engine_context context = {job, &host->info, worker->ranks, on_signal, worker};
    worker->engine.ops = worker->sup->worker_engine_for(job->config);
    worker->engine.self = worker->engine.ops->create(&context, spec);
    if (!worker->engine.self)
        free_job(worker);
    return worker->job != NULL;
}

/* Keeps the spec, and returns whether an earlier leader sent the same, but for its own token. */
static bool keep_spec(struct worker *worker, const struct job_spec *spec)
{
    struct buf frame = {0};
    struct message *message = MESSAGE(MSG_JOB_SPEC, .spec = *spec);
    message->spec.leader_token = "";
    message_encode(message, &frame);
    bool is_same = frame.len == worker->spec.len &&
                   memcmp(xspan(&frame).data, buf_str(&worker->spec), frame.len) == 0;
    buf_free(&worker->spec);
    worker->spec = frame;
    return is_same;
}

/* A host that comes back to the same job keeps its preflight, and what --setup started. */
static void on_job_spec(struct worker *worker, const struct job_spec *spec)
{
    if (!worker->awaits_spec)
        return;
    worker->awaits_spec = false;
    worker->has_passed_preflight &= keep_spec(worker, spec);
    if (!worker->has_passed_preflight) {
        free_job(worker);
        if (!take_job(worker, spec)) {
            uplink_fault(&worker->uplink, CAUSE_LAUNCHER, STATUS_FAULT,
                         "install the same mpiboot on every host",
                         "%s cannot make sense of the job that the leader sent", spec->name);
            return;
        }
    }
    if (!worker->is_local) {
        uplink_keep_alive(&worker->uplink, peer_timeout(worker), spec->members,
                          job_recovers(worker->job->config));
        supervisor_name_job(worker->sup, spec->run_id, spec->leader_token);
    }
    guard_set_peer_timeout(peer_timeout(worker));
    record_send(&worker->record, &worker->uplink);
    if (worker->has_passed_preflight)
        worker_preflight_announce_again(worker->preflight);
    else
        sm_post(&worker->machine, ON_JOB_SPEC);
}

static void on_credit(struct worker *worker, const struct message *message)
{
    if (!worker->job)
        return;
    if (message->credit.rank != NO_RANK)
        ranks_on_message(worker->ranks, message);
    else if (sm_state(&worker->machine) == PREFLIGHT)
        worker_preflight_on_message(worker->preflight, message);
    else
        worker->engine.ops->on_message(worker->engine.self, message);
}

static void handle(struct worker *worker, const struct message *message)
{
    switch (message->type) {
    case MSG_JOB_SPEC:
        on_job_spec(worker, &message->spec);
        break;
    case MSG_PEER:
    case MSG_TRY_PEERS:
    case MSG_SYNC_PIECE:
        if (worker->job)
            worker_preflight_on_message(worker->preflight, message);
        break;
    case MSG_CHECK_HEALTH:
        health_check(&worker->health);
        break;
    case MSG_JOB_STATE:
        record_take(&worker->record, &message->record);
        break;
    case MSG_INSPECT:
        inspections_take(&worker->inspections, worker->ranks, message);
        break;
    case MSG_ANSWER:
        forwarder_take_answer(&worker->forwarder, message);
        break;
    case MSG_AWAIT_LEADER:
        on_leader_going(worker);
        break;
    case MSG_SETTINGS:
        worker_job_take_settings(worker->job, message);
        break;
    case MSG_GO:
        record_note_start(&worker->record, message->go.attempt);
        ranks_take_go(worker->ranks, &message->go);
        sm_post(&worker->machine, ON_GO);
        break;
    case MSG_CREDIT:
        on_credit(worker, message);
        break;
    case MSG_STOP:
        stop(worker, message->number);
        break;
    case MSG_CLEAN_UP:
        sm_post(&worker->machine, ON_CLEAN_UP);
        break;
    case MSG_FINAL:
        outcome_keep(&worker->outcome, &message->final);
        leave(worker, 0);
        break;
    default:
        ranks_on_message(worker->ranks, message);
    }
}

/* The engine's own messages mean something for as long as ranks can be placed or running. */
static bool is_for_engine(const struct worker *worker, enum message_type type)
{
    int state = sm_state(&worker->machine);
    if (state < READY || state > STOPPING)
        return false;
    const enum message_type *accepted = worker->engine.ops->accepts;
    while (*accepted != MSG_UNKNOWN && *accepted != type)
        accepted++;
    return *accepted != MSG_UNKNOWN;
}

void worker_on_message(void *arg, const struct message *message)
{
    struct worker *worker = arg;
    /* One read can bring several messages, and each must meet the state that the last led to. */
    sm_dispatch(&worker->machine);
    uplink_heard(&worker->uplink, message);
    if (sm_accepts(&worker->machine, message->type))
        handle(worker, message);
    else if (is_for_engine(worker, message->type))
        worker->engine.ops->on_message(worker->engine.self, message);
    else if (message->type == MSG_UNKNOWN && !worker->job && !worker->must_leave)
        on_older_leader(worker);
}

void worker_take_link(struct worker *worker, struct link *leader,
                      const union address *leader_address)
{
    static const struct link_owner link_owner = {worker_on_message, on_leader_lost, NULL,
                                                 on_link_broken};
    static const struct role role = {on_signal, on_orphaned, NULL, on_query};
    worker->leader_address = *leader_address;
    worker->awaits_spec = true;
    uplink_open(&worker->uplink, leader, &link_owner, worker);
    if (worker->dialler)
        link_make_resumable(leader);
    if (!worker->is_local)
        supervisor_play(worker->sup, &role, worker);
}

struct worker *worker_new(struct supervisor *sup, struct link *leader, bool is_local,
                          const union address *leader_address, const struct worker_dialler *dialler)
{
    static const struct state_table table = {states};
    struct worker *worker = xmalloc(sizeof *worker);
    *worker = (struct worker){sup, is_local, dialler, .kill_at = NO_DEADLINE};
    worker->inspections = (struct inspections){&sup->loop, &worker->uplink};
    worker->forwarder = (struct forwarder){sup, &worker->uplink, &worker->job, &worker->ranks};
    worker_take_link(worker, leader, leader_address);
    sm_start(&worker->machine, &table, WAITING, &sup->loop, worker);
    return worker;
}

const char *worker_state_name(const struct worker *worker)
{
    return states[sm_state(&worker->machine)].name;
}

void worker_free(struct worker *worker)
{
    uplink_close(&worker->uplink);
    inspections_abandon(&worker->inspections);
    free_job(worker);
    sm_stop(&worker->machine);
    cleanup_stop(&worker->cleanup);
    timer_stop(&worker->verdict_wait);
    record_free(&worker->record);
    buf_free(&worker->spec);
    outcome_free(&worker->loss);
    outcome_free(&worker->outcome);
    free(worker);
}
