/* Gives the leader's state machine its real parts, and the news that comes from outside the job. */
#include "leader/leader.h"

#include "base/clock.h"
#include "base/error.h"
#include "leader/input.h"
#include "leader/job.h"
#include "leader/machines.h"
#include "leader/metrics.h"
#include "leader/open_files.h"
#include "leader/queries.h"

#include <malloc.h>
#include <signal.h>

/* There is one in a process. */
static struct leader {
    struct job *job;
    struct relay *relay;
    struct queries queries;
    struct metrics *metrics;
} the_leader;

static void on_signal(void *leader, int signo)
{
    job_take_signal(((struct leader *)leader)->job, signo);
}

static void on_orphaned(void *arg, const char *who)
{
    struct leader *leader = arg;
    job_take_orphaning(leader->job, who);
    relay_resume(leader->relay);
}

static void on_caller_drained(void *leader)
{
    relay_resume(((struct leader *)leader)->relay);
}

static void on_reader_gone(void *leader)
{
    job_take_fault(((struct leader *)leader)->job,
                   &(struct fault){CAUSE_SIGNAL, STATUS_SIGNAL + SIGPIPE, NO_RANK, now_us(),
                                   "stopped by SIGPIPE: nothing reads the output any more", ""});
}

static void on_output_progressed(void *leader)
{
    job_output_progressed(((struct leader *)leader)->job);
}

static void on_own_query(void *leader, const struct message *query)
{
    queries_take(&((struct leader *)leader)->queries, NULL, query);
}

static void on_workers_query(const struct member *from, const struct message *query)
{
    queries_take(&the_leader.queries, from, query);
}

static void on_change(int from, int to)
{
    (void)from;
    if (to == JOB_RUNNING) /* planning takes much memory, and the ranks then run for days */
        malloc_trim(0);
    metrics_update(the_leader.metrics);
}

static void publish(struct supervisor *sup, struct outcome *outcome, json_t *report)
{
    supervisor_publish(sup, outcome, report);
    metrics_finish(the_leader.metrics, &outcome->final);
}

static transport_opener *remote_transport(const mpiboot_hosts *hosts)
{
    if (hosts->joined && (hosts->count > 1 || hosts_are_open(hosts)))
        return transport_open_tls;
    return hosts->by_srun ? transport_open_srun : transport_open_ssh;
}

static mpiboot_error *find_mistake(const struct supervisor *sup, struct relay *relay)
{
    mpiboot_error *mistake = NULL;
    /* A dry run leaves no file behind but its report. */
    if (machines_check_own(sup, &mistake) == MPIBOOT_OK &&
        open_files_check(sup, &mistake) == MPIBOOT_OK && !config_flag(sup->config, OPT_DRY_RUN))
        relay_open_folder(relay, &mistake);
    return mistake;
}

int leader_start(struct supervisor *sup, mpiboot_error **err)
{
    static const struct role role = {on_signal, on_orphaned, on_caller_drained, on_own_query};
    static const struct relay_owner relay_owner = {on_reader_gone, on_output_progressed};
    struct leader *leader = &the_leader;
    leader->relay = relay_new(sup, &relay_owner, leader);
    struct job_parts parts = {
        .sup = sup,
        .open_local = transport_open_local,
        .open_remote = remote_transport(sup->hosts),
        .planner = sup->planner,
        .task = task_type_of(sup->config),
        .relay = leader->relay,
        .input = input_new(sup),
        .finish_output = relay_finish,
        .publish = publish,
        .finish = supervisor_finish,
        .introduce = supervisor_introduce,
        .on_change = on_change,
        .on_query = on_workers_query,
    };
    /* Workers find a bad secret for themselves. Of any other mistake they must be told. */
    if (!(leader->job = job_new(&parts, err)))
        return mpiboot_error_code(*err);
    leader->queries = (struct queries){leader->job};
    leader->metrics = metrics_new(sup, leader->job);
    supervisor_play(sup, &role, leader);
    job_begin(leader->job, find_mistake(sup, leader->relay));
    return MPIBOOT_OK;
}
