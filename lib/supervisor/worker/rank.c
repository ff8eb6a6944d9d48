#include "worker/rank.h"

#include "base/clock.h"
#include "base/error.h"
#include "core/slurm.h"
#include "hosts/job_size.h"
#include "sys/file.h"
#include "sys/lifeline.h"
#include "sys/procfs.h"
#include "worker/blame.h"
#include "worker/group.h"
#include "worker/input.h"
#include "worker/program.h"
#include "worker/torchrun.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WRAPPER_CHECK_MS = 20,
    QUIET_MS = 150, /* after a rank's end, for a filter on its output to finish */
    FILTER_LIMIT_MS = 5000,
    STUCK_START_US = 3000000, /* after which a stop no longer waits for a rank to start */
    HEAD_START_US = 100000,
};

struct rank {
    const struct rank_context *context;
    const struct worker_job *job;
    struct rank_place place;
    void *handle;
    enum { PLACED, STARTING, RUNNING, ENDED } state;

    pid_t pid;
    bool is_unwatched;
    bool has_copier;    /* of ours, which closes the pipes as soon as it has passed everything on */
    bool group_lingers; /* the rank ended in a stop, as a wrapper does, but its children go on */
    int64_t started_us, signalled_us;
    int64_t ended_at; /* when we heard of it */
    bool was_dying;   /* already, when we signalled it */
    bool was_killed;
    struct timer reprieve; /* while this runs, the stop signal is held back */
    struct group group;
    struct blame blame;

    struct pipe_reader out, err;
    struct rank_input input;
    struct hook_pipe hook;
    struct lifeline lifeline;
};

static int stop_signal(const struct rank *rank)
{
    return (int)config_number(rank->job->config, OPT_STOP_SIGNAL);
}

void rank_signal(struct rank *rank, int signo)
{
    if (rank->state == RUNNING)
        kill(rank->pid, signo);
}

/* Returns whether anything of the rank is left to signal. */
static bool prepare_to_signal(struct rank *rank)
{
    if (rank->state == RUNNING)
        hook_pipe_read(&rank->hook); /* an exception from before now is none of our doing */
    return rank->state == RUNNING || rank->group_lingers;
}

/* From here on, the rank's end is our doing, and so is not the cause of the job's end. */
static void mark_signalled(struct rank *rank)
{
    if (rank->signalled_us)
        return;
    rank->was_dying = rank->state == RUNNING && procfs_is_dying(rank->pid);
    if (rank->state == RUNNING && !rank->was_dying)
        blame_before_signal(&rank->blame);
    rank->signalled_us = now_us();
}

static void signal_if_outside_group(const struct rank *rank, int signo)
{
    if (rank->state == RUNNING && getpgid(rank->pid) != rank->pid)
        kill(rank->pid, signo);
}

static void on_wrapped_exit(void *arg, int wait_status)
{
    struct rank *rank = arg;
    if (wait_status && !rank->was_killed)
        blame_in_grace(&rank->blame, true, wait_status, now_us());
}

static void stop(void *arg)
{
    struct rank *rank = arg;
    struct loop *loop = &rank->job->sup->loop;
    if (!prepare_to_signal(rank) || rank->signalled_us || timer_is_running(&rank->reprieve))
        return;
    if (rank->state == RUNNING && blame_awaits_wrapper(&rank->blame)) {
        timer_start(&rank->reprieve, loop, WRAPPER_CHECK_MS, stop, rank);
        return;
    }
    int signo = stop_signal(rank);
    mark_signalled(rank);
    bool has_signal = slurm_signalled_here(signo, rank->started_us);
    if (!has_signal)
        signal_if_outside_group(rank, signo);
    group_stop(&rank->group, loop, rank->pid, signo, has_signal, on_wrapped_exit, rank);
}

void rank_stop(struct rank *rank)
{
    stop(rank);
}

void rank_kill(struct rank *rank)
{
    if (!prepare_to_signal(rank))
        return;
    mark_signalled(rank);
    if (!rank->was_killed && !(rank->state == RUNNING && procfs_is_dying(rank->pid))) {
        rank->was_killed = true;
        blame_for_outlasting(&rank->blame);
    }
    signal_if_outside_group(rank, SIGKILL);
    kill(-rank->pid, SIGKILL);
}

/* Only an exception in the rank's own process is reported at once, since a wrapper may recover. */
static void on_raised(void *arg, const struct raised *raised)
{
    struct rank *rank = arg;
    /* During a stop, a program can outlive the wrapper script that was the rank. */
    if (!rank->signalled_us && (rank->state != RUNNING || blame_is_told(&rank->blame)))
        return;
    bool is_own = raised->pid == rank->pid;
    struct raised bounded = *raised;
    bounded.at_us = min(max(raised->at_us, rank->started_us), now_us());
    blame_note_exception(&rank->blame, &bounded, is_own);
    if (rank->signalled_us) {
        blame_in_grace(&rank->blame, !is_own, W_EXITCODE(EXIT_FAILURE, 0), bounded.at_us);
    } else if (is_own) {
        blame_failure(&rank->blame, W_EXITCODE(EXIT_FAILURE, 0), now_us());
        timer_start(&rank->reprieve, &rank->job->sup->loop, exit_allowance_ms(raised->is_held),
                    stop, rank);
    }
}

void rank_started(struct rank *rank, pid_t pid)
{
    if (rank->state != STARTING || pid <= 1)
        return;
    rank->state = RUNNING;
    rank->pid = pid;
    uplink_send(rank->job->uplink, MESSAGE(MSG_RANK_STARTED, .started = {rank->place.rank, pid}));
    hook_pipe_read(&rank->hook); /* not before, since a report is judged by the rank's pid */
    if (rank->context->order == RANKS_STOP)
        rank_stop(rank);
    else if (rank->context->order == RANKS_KILL)
        rank_kill(rank);
}

void rank_not_run(struct rank *rank, int error)
{
    if (rank->state != STARTING)
        return;
    struct buf text = {0};
    struct fault fault =
        program_fault(buf_str(&rank->context->shared.path), true, rank->job->name, error, &text);
    rank->state = ENDED;
    uplink_send(rank->job->uplink, MESSAGE(MSG_FAULT, .fault = fault));
    buf_free(&text);
    rank->context->on_change(rank->context->arg);
}

void rank_failed(struct rank *rank, int wait_status, int64_t at_us)
{
    if (!rank->signalled_us)
        blame_failure(&rank->blame, wait_status, at_us);
}

/*
 * A process closes its sockets before its end is known, so its peers can fail first. No peer's
 * death brings these signals, so a rank that dies of one is taken to have begun failing earlier.
 */
static int64_t time_of_failure(const struct rank *rank, int wait_status, int64_t ended_us)
{
    int signo = shell_status(wait_status) - STATUS_SIGNAL;
    if (signo == SIGKILL || (rank->was_dying && (signo == SIGSEGV || signo == SIGBUS)))
        return (rank->was_dying ? rank->signalled_us : ended_us) - HEAD_START_US;
    return ended_us;
}

void rank_ended(struct rank *rank, int wait_status, int64_t at_us)
{
    if (rank->state != RUNNING)
        return;
    hook_pipe_read(&rank->hook);
    rank->state = ENDED;
    rank->ended_at = now_ms();
    pipe_reader_drain(&rank->out);
    pipe_reader_drain(&rank->err);

    int status = shell_status(wait_status);
    bool provoked = rank->signalled_us && at_us > rank->signalled_us && !rank->was_dying;
    if (status != 0 && !provoked)
        blame_failure(&rank->blame, wait_status, time_of_failure(rank, wait_status, at_us));
    else if (status != 0 && !rank->was_killed)
        blame_in_grace(&rank->blame, false, wait_status, at_us);
    uplink_send(rank->job->uplink,
                MESSAGE(MSG_RANK_ENDED, .ended = {rank->place.rank, wait_status, at_us}));
    rank->group_lingers = provoked || is_stop_signal(status - STATUS_SIGNAL);
    rank->context->on_change(rank->context->arg);
}

void rank_unwatched(struct rank *rank)
{
    rank->is_unwatched = true;
    rank->context->on_change(rank->context->arg);
}

bool rank_has_ended(const struct rank *rank)
{
    return rank->state == ENDED;
}

struct pipe_reader *rank_stdout(struct rank *rank)
{
    return &rank->out;
}

struct pipe_reader *rank_stderr(struct rank *rank)
{
    return &rank->err;
}

/* Whether something that an ended rank started, such as tee, may still be passing output on. */
static bool is_flushing(const struct rank *rank)
{
    int64_t heard = max(rank->ended_at, max(rank->out.heard_at, rank->err.heard_at) / 1000);
    return rank->ended_at && rank->context->order != RANKS_KILL &&
           (watch_is_open(&rank->out.pipe) || watch_is_open(&rank->err.pipe)) &&
           now_ms() < min(rank->has_copier ? INT64_MAX : heard + QUIET_MS,
                          rank->ended_at + FILTER_LIMIT_MS);
}

/* Starting a rank takes this long only if its directory or its program does not answer. */
static bool is_stuck_starting(const struct rank *rank)
{
    return rank->state == STARTING && !rank->is_unwatched &&
           now_us() - rank->started_us > STUCK_START_US;
}

bool rank_is_gone(struct rank *rank)
{
    group_check(&rank->group);
    if (rank->group_lingers &&
        (kill(-rank->pid, 0) < 0 || !procfs_group_heeds(rank->pid, stop_signal(rank))))
        rank->group_lingers = false;
    bool vanished = rank->is_unwatched && (!rank->pid || kill(rank->pid, 0) < 0);
    bool runs = rank->state == RUNNING || (rank->state == STARTING && !is_stuck_starting(rank));
    return !rank->group_lingers && (!runs || vanished) && !is_flushing(rank);
}

void rank_conclude(struct rank *rank)
{
    blame_again(&rank->blame);
    if (!is_stuck_starting(rank))
        return;
    const struct rank_template *shared = &rank->context->shared;
    char *activity = xformat("waiting for the path %s or %s to answer", buf_str(&shared->directory),
                             buf_str(&shared->path));
    uplink_busy(rank->job->uplink, activity);
    say(&rank->job->sup->logger, MPIBOOT_EVENT_WARNING, "rank %" PRId64 " on %s was still %s",
        rank->place.rank, rank->job->name, activity);
    free(activity);
}

void rank_as_target(const struct rank *rank, target_fn *visit, void *arg)
{
    const struct rank_template *shared = &rank->context->shared;
    if (rank->state != RUNNING)
        return;
    char *lock = xformat("%s/look-%" PRId64, rank->job->sup->scratch.dir, rank->place.rank);
    visit(arg, &(struct target){rank->place.rank, rank->pid, rank->hook.stacks_path, lock,
                                ranks_variable(rank->job, shared, "PATH"), buf_str(&shared->path)});
    free(lock);
}

void rank_credit(struct rank *rank, int64_t stream, int64_t bytes)
{
    pipe_reader_credit(stream == STREAM_OUT ? &rank->out : &rank->err, bytes);
}

void rank_allow_output(struct rank *rank, int64_t bytes)
{
    int64_t share = rank->state == PLACED ? 0 : bytes / max(rank->place.local_ranks, 1);
    pipe_reader_credit(&rank->out, share);
    pipe_reader_credit(&rank->err, share);
}

void rank_feed(struct rank *rank, struct span bytes)
{
    rank_input_add(&rank->input, bytes);
}

static bool takes_input(const struct rank *rank)
{
    return rank->place.rank == config_number(rank->job->config, OPT_STDIN_RANK);
}

void rank_start(struct rank *rank)
{
    const struct rank_context *context = rank->context;
    struct rank_command command = {&context->shared, .has_input = takes_input(rank),
                                   .cpus =
                                       host_info_cpus_of(context->info, rank->place.local_rank)};
    if (rank->state != PLACED)
        return;
    if (config_flag(rank->job->config, OPT_PYTHON_HOOK))
        hook_pipe_open(&rank->hook, rank->job->sup, rank->place.rank, on_raised, rank);
    /* The leader of a recovering job takes a closed link for dead ranks. */
    if (job_recovers(rank->job->config) || context->engine->ops->needs_lifelines)
        lifeline_make(&rank->lifeline, xformat("%s/lifeline-%" PRId64, rank->job->sup->scratch.dir,
                                               rank->place.rank));
    command.lifeline = rank->lifeline.path;
    environment_for_rank(rank->job, &rank->place, rank->hook.path, &command);
    struct rank_template own;
    rank->has_copier = torchrun_adapt(rank->job, &rank->place, &command, &own);
    rank->state = STARTING;
    rank->started_us = now_us();
    pipe_reader_credit(&rank->out, context->shared.go.window);
    pipe_reader_credit(&rank->err, context->shared.go.window);
    context->engine->ops->start_rank(context->engine->self, rank->handle, &command);
    torchrun_release(&own);
    strv_free(&command.changes);
    strv_free(&command.defaults);
}

struct rank *rank_new(const struct rank_context *context, const struct rank_place *place,
                      void *handle, int fds[3])
{
    int pipes[3][2] = {{-1, -1}, {-1, -1}, {-1, -1}};
    if (pipe2(pipes[STREAM_IN], O_CLOEXEC) < 0 || pipe2(pipes[STREAM_OUT], O_CLOEXEC) < 0 ||
        pipe2(pipes[STREAM_ERR], O_CLOEXEC) < 0) {
        for (size_t i = 0; i < COUNT(pipes); i++) {
            fd_close(&pipes[i][0]);
            fd_close(&pipes[i][1]);
        }
        return NULL;
    }
    fds[STREAM_IN] = pipes[STREAM_IN][0];
    fds[STREAM_OUT] = pipes[STREAM_OUT][1];
    fds[STREAM_ERR] = pipes[STREAM_ERR][1];

    const struct worker_job *job = context->job;
    struct loop *loop = &job->sup->loop;
    struct rank *rank = xmalloc(sizeof *rank);
    *rank = (struct rank){context, job, *place, handle};
    rank->blame =
        (struct blame){job, context->engine, place->rank, &rank->err, &context->earlier_oom_kills};
    if (takes_input(rank))
        rank_input_open(&rank->input, loop, pipes[STREAM_IN][1], job->uplink);
    else
        close(pipes[STREAM_IN][1]);
    pipe_reader_open(&rank->out, loop, pipes[STREAM_OUT][0], job->uplink, place->rank, STREAM_OUT);
    pipe_reader_open(&rank->err, loop, pipes[STREAM_ERR][0], job->uplink, place->rank, STREAM_ERR);
    return rank;
}

void rank_free(struct rank *rank)
{
    group_free(&rank->group);
    timer_stop(&rank->reprieve);
    pipe_reader_close(&rank->out);
    pipe_reader_close(&rank->err);
    rank_input_close(&rank->input);
    hook_pipe_close(&rank->hook);
    lifeline_close(&rank->lifeline);
    blame_free(&rank->blame);
    free(rank);
}
