/* The worker's life: obeying the leader, stopping, sweeping, and ending with or without it. */
#include "worker/rank.h"

#include "base/clock.h"
#include "base/env.h"
#include "base/error.h"
#include "base/text.h"
#include "ssh/probe.h"
#include "supervisor/faults.h"
#include "sys/resolve.h"
#include "sys/socket.h"

#include <errno.h>
#include <unistd.h>

enum {
    STOP_CHECK_MS = 20,
    SWEEP_CHECK_MS = 1,
    UNKILLABLE_MS = 5000,    /* a process stuck in a driver must not hold the job for ever */
    FIRST_WORD_MS = 600000,  /* until the leader says what its peer time-out is */
    LAST_CALL_MS = 1000,     /* to hear the leader's verdict, once told to leave at once */
    STOP_ALLOWANCE = 1 << 20 /* output, so that a blocked reader does not block a checkpoint */
};

static void sweep(void *arg);

static const char *own_name(const struct worker *worker)
{
    static struct host_name system;
    if (worker->job.name)
        return worker->job.name;
    system = system_host_name();
    return worker->sup->hosts ? worker->sup->hosts->current->name : system.text;
}

void worker_fault(struct worker *worker, const char *cause, int status, const char *hint,
                  const char *fmt, ...)
{
    struct buf reason = {0};
    va_list args;
    va_start(args, fmt);
    buf_vprintf(&reason, fmt, args);
    va_end(args);
    link_send(worker->leader, MESSAGE(MSG_FAULT, .fault = {cause, status, NO_RANK, now_us(),
                                                           buf_str(&reason), hint}));
    buf_free(&reason);
}

int worker_listen(struct worker *worker, struct watch *watch, const char *name, loop_fn *on_arrival)
{
    char *path = scratch_path(worker->sup, name);
    watch_close(watch);
    unlink(path);
    int fd = unix_listen(path);
    if (fd < 0)
        worker_fault(worker, CAUSE_LAUNCHER, STATUS_FAULT, "set TMPDIR to a local folder",
                     "%s cannot make the socket %s: %s", own_name(worker), path, strerror(errno));
    else
        watch_start(watch, &worker->sup->loop, fd, EPOLLIN, on_arrival, worker);
    free(path);
    return fd < 0 ? -1 : 0;
}

int worker_accept(struct worker *worker, struct watch *listener)
{
    int fd = unix_accept(listener->fd);
    if (fd < 0 && !try_again())
        worker_out_of_files(worker, listener);
    return fd;
}

void worker_out_of_files(struct worker *worker, struct watch *listener)
{
    worker_fault(worker, CAUSE_LAUNCHER, STATUS_FAULT,
                 "raise the limit on open files (ulimit -n): each rank needs five",
                 "%s cannot start another process: %s", own_name(worker), strerror(errno));
    watch_close(listener);
}

static void begin_sweep(struct worker *worker)
{
    if (worker->phase == SWEEPING)
        return;
    worker->phase = SWEEPING;
    worker->kill_at = now_ms();
    timer_stop(&worker->inspection);
    ranks_signal(worker, SIGKILL);
    mpi_forget(worker);
    watch_close(&worker->keepers);
    timer_start(&worker->tick, &worker->sup->loop, 0, sweep, worker);
}

/* Each kill makes the victim's children ours, so this goes on until there are none. */
static void sweep(void *arg)
{
    struct worker *worker = arg;
    struct supervisor *sup = worker->sup;
    if (children_kill_strays(&sup->loop) && now_ms() < worker->kill_at + UNKILLABLE_MS) {
        timer_start(&worker->tick, &sup->loop, SWEEP_CHECK_MS, sweep, worker);
        return;
    }
    ranks_free(worker);
    notes_set_stopping(worker, false);
    worker->phase = WORKING;
    worker->asked_to_stop = false;
    if (!worker->leaving) {
        ranks_listen(worker);
        link_send(worker->leader, MESSAGE(MSG_SWEPT));
        return;
    }

    sshd_stop(worker);
    timer_stop(&worker->last_call);
    if (!worker->is_home)
        supervisor_end(sup, &worker->outcome.final);
    link_close(&worker->leader);
}

static void on_stop_tick(void *arg)
{
    struct worker *worker = arg;
    if (now_ms() >= worker->kill_at)
        ranks_signal(worker, SIGKILL);
    timer_start(&worker->tick, &worker->sup->loop, STOP_CHECK_MS, on_stop_tick, worker);
    worker_check_stopped(worker);
}

void worker_check_stopped(struct worker *worker)
{
    if (worker->phase == STOPPING &&
        (ranks_are_gone(worker) || now_ms() > worker->kill_at + UNKILLABLE_MS)) {
        worker->phase = STOPPED;
        timer_stop(&worker->tick);
    }
    if (worker->phase != STOPPED)
        return;
    if (worker->leaving)
        begin_sweep(worker);
    else if (worker->asked_to_stop)
        link_send(worker->leader, MESSAGE(MSG_STOPPED));
    worker->asked_to_stop = false;
}

static void allow_output(struct worker *worker)
{
    for (struct rank *rank = worker->ranks; rank; rank = rank->next) {
        int64_t share =
            rank->state >= RANK_STARTING ? STOP_ALLOWANCE / most(rank->local_ranks, 1) : 0;
        tap_credit(&rank->out, share);
        tap_credit(&rank->err, share);
    }
}

/* A later call can shorten the grace, but not lengthen it. */
static void stop(struct worker *worker, int64_t grace_ms)
{
    int64_t kill_at = now_ms() + most(0, least(grace_ms, INT64_MAX / 4));
    if (worker->phase == WORKING) {
        worker->phase = STOPPING;
        worker->kill_at = kill_at;
        allow_output(worker);
        notes_set_stopping(worker, true);
        if (grace_ms > 0)
            ranks_signal(worker, SIGTERM);
    }
    if (worker->phase == STOPPING) {
        worker->kill_at = least(worker->kill_at, kill_at);
        on_stop_tick(worker);
    } else {
        worker_check_stopped(worker);
    }
}

static int64_t grace_of(const struct worker *worker)
{
    return worker->job.config ? config_number(worker->job.config, OPT_GRACE) : 0;
}

/* The first cause known here is the one that we end with, unless the leader gives the job's. */
static void remember(struct worker *worker, const struct fault *fault)
{
    struct final final = final_of_fault(fault);
    if (!worker->outcome.storage)
        outcome_keep(&worker->outcome, &final);
}

static void leave(struct worker *worker, int64_t grace_ms)
{
    worker->leaving = true;
    stop(worker, grace_ms);
}

static void on_last_call(void *arg)
{
    leave(arg, 0);
}

/* We stop without waiting to be told, since the leader may be out of reach. */
static void end_from_here(struct worker *worker, const struct fault *fault, int64_t grace_ms)
{
    link_send(worker->leader, MESSAGE(MSG_FAULT, .fault = *fault));
    if (worker->is_home)
        return;
    remember(worker, fault);
    stop(worker, grace_ms);
    int64_t patience = grace_ms ? grace_ms + 2 * (int64_t)UNKILLABLE_MS : LAST_CALL_MS;
    if (!grace_ms || !timer_is_running(&worker->last_call))
        timer_start(&worker->last_call, &worker->sup->loop, patience, on_last_call, worker);
}

void worker_signalled(struct worker *worker, int signo)
{
    struct buf text = {0};
    if (signo != SIGUSR1 && signo != SIGUSR2) {
        struct fault fault = fault_of_signal(signo, own_name(worker), &text);
        end_from_here(worker, &fault, signo == SIGKILL ? 0 : grace_of(worker));
    }
    if (!is_stop_signal(signo))
        link_send(worker->leader, MESSAGE(MSG_SIGNAL, .number = signo));
    buf_free(&text);
}

static void on_signal(void *worker, int signo)
{
    worker_signalled(worker, signo);
}

static void on_orphaned(void *arg, const char *who)
{
    struct worker *worker = arg;
    struct buf text = {0};
    struct fault fault = fault_of_orphaning(who, own_name(worker), &text);
    end_from_here(worker, &fault, grace_of(worker));
    buf_free(&text);
}

static void on_leader_lost(void *arg, enum link_end how)
{
    struct worker *worker = arg;
    struct buf text = {0};
    char *leader = must(format("the leader%s%s", worker->sup->hosts ? ", " : "",
                               worker->sup->hosts ? mpiboot_hosts_leader(worker->sup->hosts) : ""));
    struct fault fault = fault_of_lost_link(worker->leader, how, leader, &text);
    remember(worker, &fault);
    link_close(&worker->leader);
    allow_output(worker);
    leave(worker, grace_of(worker));
    buf_free(&text);
    free(leader);
}

static void on_go(struct worker *worker, const struct go *go)
{
    worker->go = *go;
    worker->go.master_address = NULL;
    worker->master_address = address_text_of(go->master_address);
    if (worker->phase == WORKING)
        ranks_start(worker);
}

static void on_launch(struct worker *worker, const struct message *message)
{
    union address peer;
    address_parse(&peer, message->launch.peer);
    prepare_interface(worker, &peer);
    mpi_run_launcher(worker, message->launch.argv);
}

static void on_credit(struct worker *worker, const struct message *message)
{
    struct rank *rank = rank_find(worker, message->credit.rank);
    if (message->credit.rank == NO_RANK)
        tap_credit(&worker->mpi.output, message->credit.bytes);
    else if (rank)
        tap_credit(message->credit.stream == STREAM_OUT ? &rank->out : &rank->err,
                   message->credit.bytes);
}

/* These mean nothing until the job is known. */
static void on_job_message(struct worker *worker, const struct message *message)
{
    struct rank *rank;
    switch (message->type) {
    case MSG_LAUNCH:
        on_launch(worker, message);
        break;
    case MSG_DAEMON:
        mpi_run_daemon(worker, message->daemon.command);
        break;
    case MSG_GO:
        on_go(worker, &message->go);
        break;
    case MSG_CREDIT:
        on_credit(worker, message);
        break;
    case MSG_DATA:
        if ((rank = rank_find(worker, 0)))
            input_add(rank, message->data.bytes);
        break;
    case MSG_SIGNAL:
        ranks_signal(worker, (int)message->number);
        break;
    case MSG_INSPECT:
        ranks_inspect(worker);
        break;
    default:
        break;
    }
}

void worker_on_message(void *arg, const struct message *message)
{
    struct worker *worker = arg;
    if (message->type == MSG_WELCOME && !worker->job.name) {
        prepare(worker, &message->welcome);
    } else if (message->type == MSG_STOP) {
        worker->asked_to_stop = true;
        stop(worker, message->number);
    } else if (message->type == MSG_SWEEP) {
        begin_sweep(worker);
    } else if (message->type == MSG_FINAL) {
        outcome_keep(&worker->outcome, &message->final);
        leave(worker, 0);
    } else if (worker->job.dialect) {
        on_job_message(worker, message);
    }
}

struct worker *worker_new(struct supervisor *sup)
{
    struct worker *worker = must(malloc(sizeof *worker));
    *worker = (struct worker){.sup = sup, .address = {"127.0.0.1"}};
    return worker;
}

static const struct link_owner link_owner = {worker_on_message, on_leader_lost};

void worker_attach(struct worker *worker, struct link *leader)
{
    static const struct role role = {on_signal, on_orphaned};
    worker->leader = leader;
    link_hand_over(leader, &link_owner, worker);
    if (!worker->is_home)
        supervisor_play(worker->sup, &role, worker);
}

void worker_serve_home(struct supervisor *sup, int fd)
{
    struct worker *worker = worker_new(sup);
    worker->is_home = true;
    worker_attach(worker, must(link_open_socket(&sup->loop, fd, &link_owner, worker)));
}

void worker_serve_stdio(struct supervisor *sup, bool by_srun)
{
    struct worker *worker = worker_new(sup);
    struct strv connection = {0};
    const char *origin = getenv_nonblank(by_srun ? "SLURM_LAUNCH_NODE_IPADDR" : "SSH_CONNECTION");
    strv_split(&connection, origin ? origin : "", " ");
    if (connection.count)
        address_parse(&worker->leader_address, connection.items[0]);
    strv_free(&connection);

    if (!by_srun)
        fd_write_all(STDOUT_FILENO, span_of(PROBE_GREETING "\n"));
    struct stream *stream = stream_from_fds(&sup->loop, STDIN_FILENO, STDOUT_FILENO);
    worker_attach(worker, must(link_open(&sup->loop, stream, &link_owner, worker)));
    link_send(worker->leader, MESSAGE(MSG_HELLO, .hello = {PROTOCOL_VERSION, MPIBOOT_VERSION}));
    link_keep_alive(worker->leader, FIRST_WORD_MS);
}
