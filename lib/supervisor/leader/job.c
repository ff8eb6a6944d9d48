#include "leader/job.h"

#include "base/clock.h"
#include "base/error.h"
#include "core/causes.h"
#include "core/faults.h"
#include "leader/closing.h"
#include "leader/ending.h"
#include "leader/grace.h"
#include "leader/input.h"
#include "leader/machines.h"
#include "leader/membership.h"
#include "leader/report.h"
#include "leader/request.h"
#include "leader/restart.h"
#include "leader/task_runner.h"
#include "leader/user_signals.h"

#include <signal.h>

enum event {
    EVENT_PREPARED = 1,
    EVENT_NEW_LINEUP,
    EVENT_PLANNED,
    EVENT_LAUNCH,
    EVENT_ALL_PLACED,
    EVENT_ALL_ENDED,
    EVENT_ENGINE_ENDED,
    EVENT_UNCERTAIN_FAULT,
    EVENT_FAULT,
    EVENT_ALL_STOPPED,
    EVENT_ALL_CLEAN,
    EVENT_TRY_AGAIN,
    EVENT_END,
    EVENT_ALL_TOLD,
    EVENT_DRAINED,
};

enum {
    PLANNING_MS = 15000,
    PREFLIGHT_MS_PER_HOST = 10000, /* beyond --timeout */
    LAUNCH_SILENCE_MS = 120000,    /* with no rank placed; --timeout applies too */
    FINISHING_MS = 600,
    FINISHING_MS_PER_HOST = 10,
    ANSWER_MS = 15000, /* beyond the grace; a worker gives up on a stuck process sooner */
    FORCED_ANSWER_MS = 700,
    GOODBYE_MS = 2000,
    FORCED_READER_MS = 100,
    STOPPED_READER_MS = 1000,
};

struct job {
    struct job_parts parts;
    struct supervisor *sup;
    struct state_machine machine;
    int64_t entered_at;                     /* the present state */
    struct fault_sink faults, fatal_faults; /* the second end even a job that recovers */
    struct timer time_limit;

    struct roster *roster;
    struct link_transport *local, *remote;
    struct request *request;
    struct inspections *inspections;
    struct membership membership;
    struct host_report *reports;
    struct preflight preflight;
    struct user_signals user_signals;

    struct leader_engine_context engine_context;
    void *planner;
    const struct leader_engine *engine; /* NULL until it is chosen */
    void *engine_state;
    struct task_runner *task;
    struct feeds *feeds;
    struct attempt_context attempt_context;
    struct attempt *attempt; /* the latest, or NULL */
    int64_t attempt_id;
    bool attempt_is_open; /* it has been launched, and nothing is decided of it yet */
    int ranks;            /* 0 until the launch is planned */
    int64_t grace_sent_ms;

    struct ending ending;
    struct tally tally;
    struct history history;
    int64_t pause_ms;
    bool awaits_latecomers;
};

static enum job_state state_of(const struct job *job)
{
    return (enum job_state)sm_state(&job->machine);
}

static void post(void *job, enum event event)
{
    sm_post(&((struct job *)job)->machine, (int)event);
}

static int64_t option(const struct job *job, enum option_id id)
{
    return config_number(job->sup->config, id);
}

static struct gathering *gathering_of(const struct job *job)
{
    return job->membership.gathering;
}

static bool is_replaceable(const struct job *job)
{
    return job_outlasts_leader(job->sup->config, job->sup->hosts->joined);
}

/* After a loss the ranks are stuck in a collective, and the next attempt is waiting for them. */
static int64_t grace_ms(const struct job *job)
{
    const struct ending *ending = &job->ending;
    if (ending->is_forced || !succession_may_lead(job->membership.succession, NULL))
        return 0;
    bool goes_on = ending->recovers && verdict_is(&ending->verdict, CAUSE_HOST_LOST) &&
                   (!ending_is_interrupted(ending) || is_replaceable(job));
    return goes_on ? option(job, OPT_RESTART_GRACE)
                   : hosts_grace_ms(job->sup->hosts, job->sup->config);
}

static const struct final *final_of(const struct job *job)
{
    return &job->ending.verdict.outcome.final;
}

static bool has_verdict(const struct job *job)
{
    return verdict_exists(&job->ending.verdict);
}

/* ---- Before the launch --------------------------------------------------------------------- */

static void on_chosen(void *arg, const struct leader_engine *engine, const struct job_plan *plan)
{
    struct job *job = arg;
    job->engine = engine;
    job->engine_state = engine->create(&job->engine_context, plan);
}

static void on_prepared(void *job)
{
    post(job, EVENT_PREPARED);
}

static int64_t time_left_to_start(void *arg)
{
    const struct job *job = arg;
    return job->sup->began + option(job, OPT_TIMEOUT) - now_ms();
}

static void on_planner_overdue(void *arg)
{
    struct job *job = arg;
    struct buf waiting_for = {0};
    job->parts.planner->abandon(job->planner, &waiting_for);
    raise_failure(job->faults, CAUSE_TIMEOUT, STATUS_TIMEOUT, "check that file and its file system",
                  "%s was still %s after %.1f s", roster_local(job->roster)->name,
                  buf_str(&waiting_for), seconds(now_ms() - job->entered_at));
    buf_free(&waiting_for);
}

static void send_job_spec(struct job *job, struct member *member)
{
    if (member != roster_local(job->roster)) {
        link_keep_alive(member->link, option(job, OPT_PEER_TIMEOUT));
        link_share_leader(member->link, (int64_t)roster_size(job->roster));
        if (job->ending.recovers)
            link_use_lease(member->link);
    }
    feeds_admit(job->feeds, member);
    link_send(member->link,
              MESSAGE(MSG_JOB_SPEC, .spec = job->parts.planner->job_spec(job->planner, member)));
    membership_admit(&job->membership, member);
}

static void reach_hosts(struct job *job)
{
    job->parts.introduce(job->sup, job->engine->remark);
    for (size_t i = 0; i < roster_size(job->roster); i++)
        if (roster_at(job->roster, i)->presence == MEMBER_ADMITTED)
            send_job_spec(job, roster_at(job->roster, i));
    job->local->start(job->local);
    if (job->remote->start)
        job->remote->start(job->remote);
}

static void enter_gathering(void *arg)
{
    struct job *job = arg;
    gathering_start(gathering_of(job));
    if (!roster_is_established(job->roster))
        reach_hosts(job);
}

static void review_hosts(struct job *job)
{
    host_reports_collect(job->reports, job->roster, &job->preflight);
    job->parts.planner->complete_facts(job->planner);
    task_runner_review(job->task);
}

/* The other hosts have passed the preflight, so whatever it finds now is the newcomer's fault. */
static void take_latecomer(struct job *job, struct member *member)
{
    mpiboot_error *error = NULL;
    struct final unfit;
    review_hosts(job);
    bool is_fit = task_runner_may_launch(job->task, &unfit);
    if (is_fit && machines_check_all(job->sup->hosts, job->roster, job->reports, &error) < 0)
        unfit = final_of_error(error);
    membership_take_ready(&job->membership, member, is_fit && !error ? NULL : &unfit);
    mpiboot_error_free(error);
}

static void take_ready(struct job *job, struct member *member, const struct message *message)
{
    if (member->presence != MEMBER_ADMITTED && member != roster_local(job->roster))
        return;
    host_reports_take(job->reports, member, message);
    member_set_role(member, message->ready.role);
    member_set_ready(member, message->ready.address, message->ready.slots);
    say(&job->sup->logger, MPIBOOT_EVENT_DEBUG, "%s is ready", member->name);
    if (member->is_idle && roster_is_established(job->roster) && job->parts.task->is_users_own)
        take_latecomer(job, member);
    else
        membership_take_ready(&job->membership, member, NULL);
}

static void on_gathered(void *job, bool has_changed)
{
    post(job, has_changed ? EVENT_NEW_LINEUP : EVENT_LAUNCH);
}

static int64_t gathering_deadline(void *job)
{
    return gathering_time_left(gathering_of(job));
}

static void on_gathering_overdue(void *arg)
{
    struct job *job = arg;
    if (!gathering_give_up(gathering_of(job)))
        sm_renew_deadline(&job->machine);
    else if (job->parts.task->is_thorough)
        review_hosts(job);
}

static void enter_planning(void *arg)
{
    struct job *job = arg;
    host_reports_collect(job->reports, job->roster, &job->preflight);
    job->parts.planner->plan(job->planner);
}

static void on_planned(void *arg, int ranks)
{
    struct job *job = arg;
    job->ranks = ranks;
    feeds_reserve(job->feeds, ranks);
    post(job, EVENT_PLANNED);
}

static int64_t planning_deadline(void *job)
{
    return max(time_left_to_start(job), PLANNING_MS);
}

static void on_preflight_done(void *arg)
{
    struct job *job = arg;
    struct final end;
    if (has_verdict(job)) /* a host was lost before it could answer */
        return;
    if (task_runner_may_launch(job->task, &end))
        post(job, EVENT_LAUNCH);
    else
        raise_failure(job->faults, end.cause, (int)end.status, end.hint, "%s", end.reason);
}

static void enter_preflight(void *arg)
{
    struct job *job = arg;
    struct message request;
    job->parts.planner->complete_facts(job->planner);
    task_runner_review(job->task);
    enum message_type answer = task_runner_ask(job->task, job->roster, job->reports, &request);
    if (answer == MSG_UNKNOWN)
        on_preflight_done(job);
    else
        request_send(job->request, (struct request_kind){answer, .on_answered = on_preflight_done},
                     request);
}

static int64_t preflight_deadline(void *arg)
{
    const struct job *job = arg;
    return option(job, OPT_TIMEOUT) + PREFLIGHT_MS_PER_HOST * (int64_t)roster_size(job->roster);
}

/* ---- An attempt ---------------------------------------------------------------------------- */

static void enter_launching(void *arg)
{
    struct job *job = arg;
    job->history.attempt = job->tally.next_attempt;
    attempt_free(job->attempt);
    job->attempt = attempt_new(&job->attempt_context, job->ranks, job->history.attempt);
    job->attempt_is_open = true;
    job->attempt_id = ++job->tally.launches;
    for (size_t i = 0; i < roster_size(job->roster); i++)
        link_set_attempt(roster_at(job->roster, i)->link, job->attempt_id);
    succession_announce(job->membership.succession);

    task_runner_plan(job->task, job->ranks, job->parts.planner->prefix(job->planner));
    feeds_begin_attempt(job->feeds, "mpi", job->history.attempt, task_runner_showing(job->task));
    job->engine->launch(job->engine_state, job->attempt);
}

static void on_rank_placed(void *arg)
{
    struct job *job = arg;
    if (attempt_is_placed(job->attempt))
        post(job, EVENT_ALL_PLACED);
    else
        sm_renew_deadline(&job->machine);
}

static int64_t launch_deadline(void *arg)
{
    const struct job *job = arg;
    bool is_first_start =
        job->parts.task->is_users_own && job->attempt_id == 1 && !job->ending.recovers;
    int64_t since = is_first_start ? job->sup->began : job->entered_at;
    return min(since + option(job, OPT_TIMEOUT) - now_ms(),
               max(LAUNCH_SILENCE_MS, option(job, OPT_PEER_TIMEOUT)));
}

static void on_launch_overdue(void *arg)
{
    struct job *job = arg;
    raise_failure(
        job->faults, CAUSE_TIMEOUT, STATUS_TIMEOUT,
        "hosts must reach each other on any port of the interface in use; --verbose names it",
        "%s had brought up only %d of %d ranks after %.1f s", job->engine->title,
        placement_placed(attempt_placement(job->attempt)), job->ranks,
        seconds(now_ms() - job->entered_at));
}

static void enter_running(void *arg)
{
    struct job *job = arg;
    struct go go = task_runner_go(job->task);
    go.master_port = job->parts.planner->before_go(job->planner, job->attempt);
    attempt_go(job->attempt, go);
    job->tally.next_attempt += job->parts.task->is_users_own;
    membership_begin_attempt(&job->membership);
    history_begin_attempt(&job->history, job->engine_context.lineup,
                          attempt_placement(job->attempt));
}

static void on_stdout(void *job, int rank, struct span bytes)
{
    task_runner_take_stdout(((struct job *)job)->task, rank, bytes);
}

static void on_all_ended(void *job)
{
    post(job, EVENT_ALL_ENDED);
}

static void on_engine_ended(void *job)
{
    post(job, EVENT_ENGINE_ENDED);
}

static void enter_finishing(void *arg)
{
    struct job *job = arg;
    attempt_stop_watching(job->attempt);
    if (!has_verdict(job))
        attempt_check_statuses(job->attempt);
    if (job->engine->has_ended(job->engine_state))
        post(job, EVENT_ENGINE_ENDED);
}

static int64_t finishing_deadline(void *job)
{
    return FINISHING_MS + FINISHING_MS_PER_HOST * (int64_t)roster_size(((struct job *)job)->roster);
}

static void on_finishing_overdue(void *arg)
{
    struct job *job = arg;
    say(&job->sup->logger, MPIBOOT_EVENT_WARNING,
        "%s did not end after every rank had succeeded, and was killed", job->engine->title);
}

static int64_t settling_deadline(void *job)
{
    return min((((struct job *)job)->ending.verdict.at_us - now_us()) / 1000, 0) + SETTLE_MS;
}

/* ---- Ending an attempt, the same way for success and for every fault ----------------------- */

static void on_all_stopped(void *job)
{
    post(job, EVENT_ALL_STOPPED);
}

static void stop_reaching(struct job *job)
{
    roster_close(job->roster);
    if (job->remote->stop)
        job->remote->stop(job->remote);
}

/* After a success, the stop lets filters on the ranks' output finish. */
static void enter_stopping(void *arg)
{
    struct job *job = arg;
    struct buf waiting_for = {0};
    job->parts.planner->abandon(job->planner, &waiting_for);
    if (waiting_for.len)
        say(&job->sup->logger, MPIBOOT_EVENT_INFO, "%s was still %s",
            roster_local(job->roster)->name, buf_str(&waiting_for));
    buf_free(&waiting_for);
    gathering_abandon(gathering_of(job));
    if (!job->ending.recovers || !roster_is_established(job->roster))
        stop_reaching(job);
    if (job->attempt)
        attempt_stop_watching(job->attempt);
    job->grace_sent_ms = grace_ms(job);
    request_send(job->request, (struct request_kind){MSG_STOPPED, .on_answered = on_all_stopped},
                 *MESSAGE(MSG_STOP, .number = job->grace_sent_ms));
}

static void shorten_grace(struct job *job)
{
    if (state_of(job) != JOB_STOPPING || grace_ms(job) >= job->grace_sent_ms)
        return;
    job->grace_sent_ms = grace_ms(job);
    request_amend(job->request, *MESSAGE(MSG_STOP, .number = job->grace_sent_ms));
}

/* An outage that --peer-timeout allows must not end the job, unless we were told to end it. */
static int64_t allowing_outage(const struct job *job, int64_t limit_ms)
{
    if (job->ending.is_forced)
        return FORCED_ANSWER_MS;
    return limit_ms + (job->ending.is_told_to_stop ? 0 : option(job, OPT_PEER_TIMEOUT));
}

static int64_t stopping_deadline(void *job)
{
    return allowing_outage(job, grace_ms(job) + ANSWER_MS);
}

/* The member may only be slow, so it is told the end as far as that is known. */
static void give_up_for_good(struct job *job, struct member *member)
{
    char *reason = xformat("lost %s: it stopped answering", member->name);
    raise_fault(job->fatal_faults, &(struct fault){CAUSE_HOST_LOST, STATUS_FAULT, NO_RANK,
                                                   link_last_heard(member->link) * 1000, reason,
                                                   "check that host and the network"});
    if (job->ending.recovers && has_verdict(job))
        ending_adopt_interruption(&job->ending);
    struct final end =
        has_verdict(job) ? *final_of(job) : (struct final){0, CAUSE_SUCCESS, "the ranks succeeded"};
    link_send(member->link, MESSAGE(MSG_FINAL, .final = end));
    member_drop(member);
    free(reason);
}

static void drop_those_that_owe(void *arg)
{
    struct job *job = arg;
    for (size_t i = 0; i < roster_size(job->roster); i++) {
        struct member *member = roster_at(job->roster, i);
        bool goes_on = job->ending.recovers && !ending_is_interrupted(&job->ending) &&
                       member != roster_local(job->roster);
        if (request_is_owed_by(job->request, member) && goes_on)
            member_lose(member, "it stopped answering");
        else if (request_is_owed_by(job->request, member))
            give_up_for_good(job, member);
    }
}

static int64_t stopped_deadline(void *arg)
{
    const struct verdict *verdict = &((struct job *)arg)->ending.verdict;
    return verdict_may_be_a_stop(verdict) ? verdict->at_us / 1000 + REORDER_WINDOW_MS - now_ms()
                                          : 0;
}

static void on_all_clean(void *job)
{
    post(job, EVENT_ALL_CLEAN);
}

static void enter_cleaning_up(void *arg)
{
    struct job *job = arg;
    input_stop(job->parts.input);
    request_send(job->request, (struct request_kind){MSG_CLEANED_UP, .on_answered = on_all_clean},
                 *MESSAGE(MSG_CLEAN_UP));
}

static int64_t cleanup_deadline(void *job)
{
    return allowing_outage(job, ANSWER_MS);
}

static bool decide_on_restart(struct job *job)
{
    const struct attempt *attempt = job->attempt_is_open ? job->attempt : NULL;
    job->pause_ms = restart_decide(job->sup->config, &job->ending, &job->tally, attempt);
    if (job->pause_ms == NO_RESTART)
        return false;
    job->parts.finish_output(job->parts.relay, true); /* before anything is said of the attempt */
    restart_announce(job->sup, final_of(job), &job->tally.budget, job->pause_ms);
    history_end_attempt(&job->history, &job->ending.verdict,
                        attempt && attempt_has_started(attempt));
    return true;
}

static bool decide_for_task(struct job *job)
{
    job->pause_ms = 0;
    job->parts.finish_output(job->parts.relay, true);
    if (!task_runner_wants_another(job->task, &job->ending.verdict, attempt_run_ms(job->attempt)))
        return false;
    if (!ending_is_interrupted(&job->ending))
        return true;
    ending_adopt_interruption(&job->ending);
    return false;
}

static void enter_deciding(void *arg)
{
    struct job *job = arg;
    bool again = false;
    if (job->attempt_is_open)
        attempt_explain_stop(job->attempt, job->ending.is_forced, &job->ending.verdict);
    if (job->parts.task->is_users_own) /* a job that never gathered its hosts has let them go */
        again = roster_is_established(job->roster) && decide_on_restart(job);
    else if (job->attempt_is_open)
        again = decide_for_task(job);
    post(job, again ? EVENT_TRY_AGAIN : EVENT_END);
}

static void enter_pausing(void *arg)
{
    struct job *job = arg;
    struct verdict *verdict = &job->ending.verdict;
    bool blames_rank = job->attempt_is_open && has_verdict(job) && verdict->rank >= 0 &&
                       verdict->rank < attempt_ranks(job->attempt).count;
    membership_end_attempt(&job->membership,
                           blames_rank ? attempt_ranks(job->attempt).of[verdict->rank].member
                                       : NULL);
    job->attempt_is_open = false;
    outcome_free(&verdict->outcome);
}

static int64_t pause_deadline(void *job)
{
    return ((struct job *)job)->pause_ms;
}

/* ---- Ending the job ------------------------------------------------------------------------ */

static void on_all_told(void *job)
{
    post(job, EVENT_ALL_TOLD);
}

static void enter_closing(void *arg)
{
    struct job *job = arg;
    struct verdict *verdict = &job->ending.verdict;
    if (!has_verdict(job)) {
        char *reason = xformat("%d rank%s succeeded", job->ranks, plural(job->ranks));
        verdict_set(verdict, &(struct fault){CAUSE_SUCCESS, 0, NO_RANK, now_us(), reason});
        free(reason);
    }
    task_runner_conclude(job->task, verdict);
    if (job->attempt && job->parts.task->is_users_own)
        closing_suggest_recovery(&job->ending);
    stop_reaching(job);
    struct closing closing = {job->sup,     job->roster,  job->remote,
                              job->request, &job->ending, job->ranks > 0};
    job->awaits_latecomers = closing_begin(&closing, on_all_told);
}

static int64_t closing_deadline(void *arg)
{
    const struct job *job = arg;
    return job->awaits_latecomers && !job->ending.is_forced ? LATECOMERS_MS
                                                            : allowing_outage(job, GOODBYE_MS);
}

static void publish(struct job *job)
{
    struct rank_states ranks =
        job->attempt ? attempt_ranks(job->attempt) : (struct rank_states){NULL, job->ranks};
    json_t *report = report_of_job(&job->history, job->engine ? job->engine->name : NULL,
                                   &job->ending.verdict, ranks);
    task_runner_add_findings(job->task, report);
    job->parts.publish(job->sup, &job->ending.verdict.outcome, report);
}

/* Our report is written after the workers' are, so it is the one that stays on a shared disk. */
static void enter_draining(void *arg)
{
    struct job *job = arg;
    if (job->remote->release)
        job->remote->release(job->remote);
    for (size_t i = 0; i < roster_size(job->roster); i++)
        member_drop(roster_at(job->roster, i));
    publish(job);
    job_output_progressed(job);
}

/* Like any program, a job that succeeded waits for its reader. One that did not must end. */
static int64_t draining_deadline(void *arg)
{
    const struct job *job = arg;
    if (job->ending.is_told_to_stop)
        return job->ending.is_forced ? FORCED_READER_MS : STOPPED_READER_MS;
    return final_of(job)->status == 0 ? NO_DEADLINE : option(job, OPT_PEER_TIMEOUT);
}

/* A job whose output was lost to a stop is a stopped one, though its ranks succeeded. */
static void count_output_as_lost(struct job *job)
{
    if (final_of(job)->status != 0 || !ending_is_interrupted(&job->ending))
        return;
    ending_adopt_interruption(&job->ending);
    if (state_of(job) == JOB_DRAINING)
        publish(job);
}

static void on_draining_overdue(void *arg)
{
    struct job *job = arg;
    say(&job->sup->logger, MPIBOOT_EVENT_WARNING,
        "the end of the output is lost, since nothing was reading it");
    count_output_as_lost(job);
}

static void enter_done(void *arg)
{
    struct job *job = arg;
    timer_stop(&job->time_limit);
    task_runner_show_summary(job->task);
    job->parts.finish(job->sup, &job->ending.verdict.outcome);
}

/* ---- The table ----------------------------------------------------------------------------- */

#define OF_QUERIES MSG_QUERY, MSG_INSPECTED
#define OF_ARRIVALS MSG_BUSY, MSG_SYNC_READ, MSG_SYNCED, MSG_READY, MSG_HEALTH, MSG_JOB_STATE
#define ALWAYS MSG_FAULT, MSG_SIGNAL, MSG_DATA, OF_ARRIVALS, OF_QUERIES
#define OF_RANKS MSG_RANK_STARTED, MSG_RANK_ENDED, MSG_CREDIT
#define ON_FAULT(state) [EVENT_FAULT] = JOB_STOPPING, [EVENT_UNCERTAIN_FAULT] = (state)

/* clang-format off */
const struct state job_states[JOB_STATES] = {
    [JOB_PREPARING] = {"preparing", NULL, time_left_to_start, on_planner_overdue,
        ACCEPTS(ALWAYS),
        {[EVENT_PREPARED] = JOB_GATHERING, ON_FAULT(JOB_STOPPING)}},
    [JOB_GATHERING] = {"gathering", enter_gathering, gathering_deadline, on_gathering_overdue,
        ACCEPTS(ALWAYS),
        {[EVENT_NEW_LINEUP] = JOB_PLANNING, [EVENT_LAUNCH] = JOB_LAUNCHING, ON_FAULT(JOB_STOPPING)}},
    [JOB_PLANNING] = {"planning", enter_planning, planning_deadline, on_planner_overdue,
        ACCEPTS(ALWAYS),
        {[EVENT_PLANNED] = JOB_PREFLIGHT, ON_FAULT(JOB_STOPPING)}},
    [JOB_PREFLIGHT] = {"preflight", enter_preflight, preflight_deadline, drop_those_that_owe,
        ACCEPTS(ALWAYS, MSG_PEERS_TRIED),
        {[EVENT_LAUNCH] = JOB_LAUNCHING, ON_FAULT(JOB_STOPPING)}},

    [JOB_LAUNCHING] = {"launching", enter_launching, launch_deadline, on_launch_overdue,
        ACCEPTS(ALWAYS, ENGINE_LAUNCH_MESSAGES, MSG_PLACED),
        {[EVENT_ALL_PLACED] = JOB_RUNNING, ON_FAULT(JOB_SETTLING)}},
    [JOB_RUNNING] = {"running", enter_running, NULL, NULL,
        ACCEPTS(ALWAYS, ENGINE_MESSAGES, OF_RANKS),
        {[EVENT_ALL_ENDED] = JOB_FINISHING, ON_FAULT(JOB_SETTLING)}},
    [JOB_FINISHING] = {"finishing", enter_finishing, finishing_deadline, on_finishing_overdue,
        ACCEPTS(ALWAYS, ENGINE_MESSAGES),
        {[EVENT_ENGINE_ENDED] = JOB_STOPPING, [EVENT_DEADLINE] = JOB_STOPPING,
         ON_FAULT(JOB_SETTLING)}},
    [JOB_SETTLING] = {"settling", NULL, settling_deadline, NULL,
        ACCEPTS(ALWAYS, ENGINE_MESSAGES, OF_RANKS),
        {[EVENT_DEADLINE] = JOB_STOPPING, ON_FAULT(JOB_SETTLING)}},

    [JOB_STOPPING] = {"stopping", enter_stopping, stopping_deadline, drop_those_that_owe,
        ACCEPTS(ALWAYS, ENGINE_GRACE_MESSAGES, OF_RANKS, MSG_STOPPED),
        {[EVENT_ALL_STOPPED] = JOB_STOPPED}},
    [JOB_STOPPED] = {"stopped", NULL, stopped_deadline, NULL,
        ACCEPTS(ALWAYS, OF_RANKS),
        {[EVENT_DEADLINE] = JOB_CLEANING_UP}},
    [JOB_CLEANING_UP] = {"cleaning up", enter_cleaning_up, cleanup_deadline, drop_those_that_owe,
        ACCEPTS(ALWAYS, OF_RANKS, MSG_CLEANED_UP),
        {[EVENT_ALL_CLEAN] = JOB_DECIDING}},
    [JOB_DECIDING] = {"deciding", enter_deciding, NULL, NULL,
        NULL,
        {[EVENT_TRY_AGAIN] = JOB_PAUSING, [EVENT_END] = JOB_CLOSING}},
    [JOB_PAUSING] = {"pausing", enter_pausing, pause_deadline, NULL,
        ACCEPTS(ALWAYS),
        {[EVENT_DEADLINE] = JOB_GATHERING, ON_FAULT(JOB_STOPPING)}},

    [JOB_CLOSING] = {"closing", enter_closing, closing_deadline, NULL,
        ACCEPTS(MSG_FAULT, MSG_SIGNAL, MSG_DATA, OF_QUERIES),
        {[EVENT_ALL_TOLD] = JOB_DRAINING, [EVENT_DEADLINE] = JOB_DRAINING}},
    [JOB_DRAINING] = {"draining", enter_draining, draining_deadline, on_draining_overdue,
        NULL,
        {[EVENT_DRAINED] = JOB_DONE, [EVENT_DEADLINE] = JOB_DONE}},
    [JOB_DONE] = {"done", enter_done},
};

/* What each state is to the policy, to the report and to the user. */
static const struct {
    enum progress progress;
    enum phase phase;
    const char *name;
} meanings[JOB_STATES] = {
    [JOB_PREPARING]   = {PROGRESS_UNDER_WAY,   PHASE_WAIT,     "waiting"},
    [JOB_GATHERING]   = {PROGRESS_UNDER_WAY,   PHASE_WAIT,     "waiting"},
    [JOB_PLANNING]    = {PROGRESS_UNDER_WAY,   PHASE_WAIT,     "starting"},
    [JOB_PREFLIGHT]   = {PROGRESS_UNDER_WAY,   PHASE_WAIT,     "starting"},
    [JOB_LAUNCHING]   = {PROGRESS_UNDER_WAY,   PHASE_LAUNCH,   "starting"},
    [JOB_RUNNING]     = {PROGRESS_UNDER_WAY,   PHASE_RUN,      "running"},
    [JOB_FINISHING]   = {PROGRESS_RANKS_ENDED, PHASE_CLEAN_UP, "stopping"},
    [JOB_SETTLING]    = {PROGRESS_UNDER_WAY,   PHASE_RUN,      "stopping"},
    [JOB_STOPPING]    = {PROGRESS_STOPPING,    PHASE_STOP,     "stopping"},
    [JOB_STOPPED]     = {PROGRESS_STOPPING,    PHASE_STOP,     "stopping"},
    [JOB_CLEANING_UP] = {PROGRESS_CLEANING_UP, PHASE_CLEAN_UP, "stopping"},
    [JOB_DECIDING]    = {PROGRESS_CLEANING_UP, PHASE_CLEAN_UP, "stopping"},
    [JOB_PAUSING]     = {PROGRESS_UNDER_WAY,   PHASE_PAUSE,    "restarting"},
    [JOB_CLOSING]     = {PROGRESS_DECIDED,     PHASE_CLEAN_UP, "ending"},
    [JOB_DRAINING]    = {PROGRESS_DECIDED,     PHASE_NONE,     "ending"},
    [JOB_DONE]        = {PROGRESS_DECIDED,     PHASE_NONE,     "ending"},
};
/* clang-format on */

static enum progress progress_of(const struct job *job)
{
    return meanings[state_of(job)].progress;
}

struct job_view job_view(const struct job *job)
{
    return (struct job_view){job->sup,
                             &job->membership,
                             job->inspections,
                             meanings[state_of(job)].name,
                             job->engine ? job->engine->name : NULL,
                             job->attempt_id,
                             job->attempt_is_open ? attempt_ranks(job->attempt)
                                                  : (struct rank_states){0}};
}

static void on_change(void *arg, int from, int to)
{
    struct job *job = arg;
    int64_t now = now_ms();
    if (from != NO_STATE) {
        job->history.spent_ms[meanings[from].phase] += now - job->entered_at;
        job->entered_at = now;
    }
    if (from == JOB_RUNNING)
        growth_watch(&job->membership.growth, false);
    if (from == JOB_RUNNING && to == JOB_STOPPING && grace_ms(job) &&
        (cause_is_stop(final_of(job)->cause) || cause_is_move(final_of(job)->cause)))
        say(&job->sup->logger, MPIBOOT_EVENT_INFO, "stopping%s; the ranks have %g s to finish",
            verdict_is(&job->ending.verdict, CAUSE_GROWTH) ? " to take in more hosts" : "",
            seconds(grace_ms(job)));
    if (job->parts.on_change)
        job->parts.on_change(from, to);
}

/* ---- News, from the hosts and from outside ------------------------------------------------- */

void job_output_progressed(struct job *job)
{
    if (state_of(job) != JOB_DRAINING)
        return;
    if (job->parts.finish_output(job->parts.relay, final_of(job)->status != 0))
        post(job, EVENT_DRAINED);
    else
        sm_renew_deadline(&job->machine);
}

/* Cuts short every wait. */
static void force(struct job *job)
{
    if (job->ending.is_forced)
        return;
    job->ending.is_forced = true;
    shorten_grace(job);
    if (progress_of(job) >= PROGRESS_STOPPING)
        sm_renew_deadline(&job->machine);
}

static void take_late_stop(struct job *job, const struct fault *fault)
{
    if (fault->status == STATUS_SIGNAL + SIGPIPE && state_of(job) != JOB_DONE)
        count_output_as_lost(job);
    if (job->awaits_latecomers)
        force(job);
    sm_renew_deadline(&job->machine);
}

void job_take_fault(struct job *job, const struct fault *fault)
{
    enum progress progress = progress_of(job);
    if (job->attempt)
        attempt_take_fault(job->attempt, fault);
    if (is_provoked_by_stop(fault))
        return;
    if (!ending_take(&job->ending, progress, fault)) {
        if (progress == PROGRESS_DECIDED && cause_is_stop(fault->cause))
            take_late_stop(job, fault);
        else if (progress == PROGRESS_RANKS_ENDED && streq(fault->cause, CAUSE_HOST_LOST))
            post(job, EVENT_ENGINE_ENDED); /* before the engine takes that for a failure */
    } else if (progress < PROGRESS_STOPPING) {
        bool is_certain = job->ending.verdict.confidence == CONFIDENCE_FULL ||
                          cause_is_interruption(fault->cause);
        post(job, is_certain ? EVENT_FAULT : EVENT_UNCERTAIN_FAULT);
    }
    shorten_grace(job);
}

static void on_fault(void *job, const struct fault *fault)
{
    job_take_fault(job, fault);
}

static void on_fatal_fault(void *arg, const struct fault *fault)
{
    struct job *job = arg;
    ending_interrupt(&job->ending, fault);
    job_take_fault(job, fault);
}

void job_take_signal(struct job *job, int signo)
{
    if (user_signals_pass_on(&job->user_signals, roster_local(job->roster), signo))
        return;
    struct buf text = {0};
    struct fault fault = fault_of_signal(signo, mpiboot_hosts_leader(job->sup->hosts), &text);
    job_take_fault(job, &fault);
    if (signo == SIGKILL)
        force(job);
    buf_free(&text);
}

void job_take_stop(struct job *job, const struct member *from)
{
    char *reason =
        xformat("stopped by mpiboot stop on %s", (from ? from : roster_local(job->roster))->name);
    job->ending.is_for_good = true;
    job_take_fault(
        job, &(struct fault){CAUSE_SIGNAL, STATUS_SIGNAL + SIGTERM, NO_RANK, now_us(), reason, ""});
    free(reason);
}

void job_take_orphaning(struct job *job, const char *who)
{
    struct buf text = {0};
    struct fault fault = fault_of_orphaning(who, mpiboot_hosts_leader(job->sup->hosts), &text);
    on_fatal_fault(job, &fault);
    job->ending.is_told_to_stop = true;
    if (progress_of(job) == PROGRESS_DECIDED)
        sm_renew_deadline(&job->machine);
    buf_free(&text);
}

static void on_time_limit(void *arg)
{
    struct job *job = arg;
    raise_failure(job->faults, CAUSE_TIME_LIMIT, STATUS_TIMEOUT, "",
                  "stopped at the time limit of %g s", seconds(option(job, OPT_TIME_LIMIT)));
}

static void start_time_limit(struct job *job)
{
    if (option(job, OPT_TIME_LIMIT))
        timer_start(&job->time_limit, &job->sup->loop,
                    job->tally.began + option(job, OPT_TIME_LIMIT) - now_ms(), on_time_limit, job);
}

/* A worker's record may show that the job began long ago, under another leader. */
static void take_standing(struct job *job, const struct member *member,
                          const struct message *message)
{
    membership_take_message(&job->membership, member, message);
    if (message->type != MSG_JOB_STATE)
        return;
    if (timer_is_running(&job->time_limit))
        start_time_limit(job);
    if (state_of(job) == JOB_GATHERING)
        sm_renew_deadline(&job->machine);
}

static void take_members_fault(struct job *job, struct member *member, struct fault fault)
{
    fault.at_us = link_our_time(member->link, fault.at_us);
    if (fault.status <= 0 || fault.status > UINT8_MAX || fault.confidence > CONFIDENCE_FULL ||
        cause_is_move(fault.cause))
        return;
    if (progress_of(job) == PROGRESS_DECIDED ||
        membership_take_fault(&job->membership, member, &fault))
        job_take_fault(job, &fault);
}

/* Once the cause is known, all that the engine has to say is that we are killing it. */
static void take_hosts_output(struct job *job, const struct member *member, struct span bytes)
{
    enum progress progress = progress_of(job);
    bool is_wanted =
        member->is_idle || progress < PROGRESS_STOPPING ||
        (progress == PROGRESS_STOPPING && verdict_is(&job->ending.verdict, CAUSE_LAUNCHER));
    feeds_add_host(job->feeds, member, is_wanted ? bytes : span_of(""));
}

static void on_message(void *arg, struct member *member, const struct message *message)
{
    struct job *job = arg;
    enum message_type type = message->type;
    bool is_of_this_attempt =
        job->attempt_is_open && !member->is_idle && message->attempt_id == job->attempt_id;
    if (!sm_accepts(&job->machine, type))
        return;

    if (request_is_answer(job->request, member, message)) {
        if (state_of(job) == JOB_PREFLIGHT)
            task_runner_take_answer(job->task, member, message);
        request_settle(job->request, member);
    } else if (type == MSG_INSPECTED) {
        inspections_take_answer(job->inspections, member, message);
    } else if (type == MSG_QUERY) {
        if (job->parts.on_query)
            job->parts.on_query(member, message);
    } else if (type == MSG_BUSY) {
        member_set_busy(member, message->text);
    } else if (type == MSG_SYNC_READ || type == MSG_SYNCED) {
        job->parts.planner->serve_code(job->planner, member, message, job->tally.began);
    } else if (type == MSG_READY) {
        take_ready(job, member, message);
    } else if (type == MSG_HEALTH || type == MSG_JOB_STATE) {
        take_standing(job, member, message);
    } else if (type == MSG_SIGNAL) {
        if (!user_signals_pass_on(&job->user_signals, member, message->number) &&
            message->number == SIGKILL)
            force(job);
    } else if (type == MSG_FAULT) {
        if (message->fault.rank == NO_RANK || is_of_this_attempt)
            take_members_fault(job, member, message->fault);
    } else if (type == MSG_DATA && message->data.rank == NO_RANK) {
        take_hosts_output(job, member, message->data.bytes);
    } else if (is_of_this_attempt) {
        job->engine->take_message(job->engine_state, member, message);
        attempt_take_message(job->attempt, member, message);
        if (type == MSG_RANK_ENDED) /* the job may be about to succeed */
            growth_watch(&job->membership.growth, false);
    }
}

static void on_admitted(void *arg, struct member *member)
{
    struct job *job = arg;
    if (state_of(job) != JOB_PREPARING && roster_is_open(job->roster)) {
        send_job_spec(job, member);
    } else if (progress_of(job) == PROGRESS_DECIDED) {
        struct message last = closing_message(job->sup, &job->ending);
        link_send(member->link, &last);
        if (job->awaits_latecomers &&
            !job->ending.is_forced) /* thousands need more than one wait */
            sm_renew_deadline(&job->machine);
    }
}

static void on_lost(void *arg, struct member *member, const struct fault *loss, bool has_closed)
{
    struct job *job = arg;
    struct fault fault = *loss;
    if (strstr(fault.reason, NOT_INSTALLED))
        fault.hint = "install it on every host, at the same path; or do without, with --plain-ssh";
    if (progress_of(job) != PROGRESS_DECIDED &&
        membership_take_loss(&job->membership, member, &fault, has_closed))
        job_take_fault(job, &fault);
}

static void on_rejection(void *job, const struct fault *fault)
{
    membership_take_rejection(&((struct job *)job)->membership, fault);
}

static void on_dropped(void *arg, struct member *member)
{
    struct job *job = arg;
    feeds_add_host(job->feeds, member, span_of(""));
    if (job->attempt_is_open && !member->is_idle && progress_of(job) != PROGRESS_DECIDED)
        attempt_end_output(job->attempt, member);
    membership_review(&job->membership);
    inspections_drop(job->inspections, member);
    request_settle(job->request, member);
}

/* ---- Putting a job together ---------------------------------------------------------------- */

struct job *job_new(const struct job_parts *parts, mpiboot_error **err)
{
    static const struct roster_owner roster_owner = {on_admitted, on_message, on_lost, on_dropped};
    struct supervisor *sup = parts->sup;
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){*parts,
                        sup,
                        .entered_at = sup->began,
                        .faults = {on_fault, job},
                        .fatal_faults = {on_fatal_fault, job},
                        .ending = {job_recovers(sup->config)},
                        .tally = {.began = sup->began}};
    job->roster = roster_new(sup, &roster_owner, job, (struct fault_sink){on_rejection, job});
    if (!(job->remote = parts->open_remote(sup, job->roster, job->faults, err)) ||
        !(job->local = parts->open_local(sup, job->roster, job->faults, err))) {
        roster_free(job->roster);
        free(job);
        return NULL;
    }
    job->request = request_new(job->roster, job);
    job->inspections = inspections_new(sup, job->roster);
    history_init(&job->history, sup);
    membership_init(&job->membership, &(struct membership_parts){
                                          sup, job->roster, job->remote, &job->history, &job->tally,
                                          job->faults, job->fatal_faults, on_gathered, job});
    job->reports = host_reports_new(job->roster);
    job->preflight =
        (struct preflight){.hosts = xcheck(json_array()), .findings = xcheck(json_array())};
    job->task = task_runner_new(sup, parts->task, &job->preflight);
    job->feeds = feeds_new(parts->relay, job->roster);
    job->attempt_context = (struct attempt_context){
        sup,         job->roster, parts->relay,   job->feeds,   parts->input, job->inspections,
        job->faults, job,         on_rank_placed, on_all_ended, on_stdout};
    job->engine_context = (struct leader_engine_context){sup,
                                                         job->roster,
                                                         seating_lineup(job->membership.seating),
                                                         job->reports,
                                                         &job->preflight,
                                                         parts->task->is_thorough,
                                                         job->faults,
                                                         job,
                                                         on_chosen,
                                                         on_prepared,
                                                         on_planned,
                                                         on_engine_ended};
    job->planner = parts->planner->create(&job->engine_context);
    return job;
}

void job_begin(struct job *job, mpiboot_error *mistake)
{
    static const struct state_table table = {job_states, on_change};
    struct supervisor *sup = job->sup;
    sm_start(&job->machine, &table, JOB_PREPARING, &sup->loop, job);
    if (mistake || task_runner_start(job->task, &mistake) < 0) {
        raise_error(job->faults, mistake);
        return;
    }
    start_time_limit(job);
    job->parts.planner->prepare(job->planner);
}

void job_free(struct job *job)
{
    sm_stop(&job->machine);
    timer_stop(&job->time_limit);
    attempt_free(job->attempt);
    feeds_free(job->feeds);
    task_runner_free(job->task);
    history_free(&job->history);
    json_decref(job->preflight.hosts);
    json_decref(job->preflight.findings);
    json_decref(job->preflight.broken);
    json_decref(job->preflight.plan);
    host_reports_free(job->reports, job->roster);
    membership_free(&job->membership);
    inspections_free(job->inspections);
    request_free(job->request);
    roster_free(job->roster);
    ending_free(&job->ending);
    free(job);
}
