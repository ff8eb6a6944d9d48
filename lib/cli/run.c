/* mpiboot run, and mpiboot demo. */
#include "cli/cli.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ECHO_MS = 10, SLOW_READER_MS = 60000 };

static mpiboot_job *job;
static int write_error; /* on stdout */

/* One interrupt can arrive twice: timeout(1), for one, signals both us and our process group. */
static bool is_second_interrupt(void)
{
    static long long first_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    if (!first_ms)
        first_ms = ms;
    return ms - first_ms > ECHO_MS;
}

static void on_signal(int signo)
{
    mpiboot_job_signal(job, signo == SIGINT && is_second_interrupt() ? SIGKILL : signo);
}

/* With nobody left to read a check's table, the hosts need not go on. */
static void show_result(const char *text)
{
    clear_progress();
    if (!write_error && (fputs(text, stdout) == EOF || fflush(stdout) == EOF))
        write_error = errno;
    if (write_error == EPIPE)
        mpiboot_job_cancel(job);
}

static void on_event(const mpiboot_event *event, void *wants_json)
{
    if (event->kind != MPIBOOT_EVENT_TABLE)
        show_event(event, NULL);
    else if (!*(const bool *)wants_json)
        show_result(event->text);
}

static int status_of(const mpiboot_outcome *outcome)
{
    if (outcome->status)
        return complain(outcome->status, outcome->hint, "%s", outcome->reason);
    if (write_error && write_error != EPIPE)
        return complain(STATUS_FAULT, "", "cannot write the result: %s", strerror(write_error));
    return 0;
}

int see_job_through(job_starter *start, const struct invocation *invocation)
{
    mpiboot_error *error = NULL;
    mpiboot_config_set_listener(invocation->config, on_event, (void *)&invocation->json);
    catch_signals(on_signal);
    if (start(&job, invocation->config, &error) < 0)
        return complain_of(error);

    hold_signals(false);
    while (mpiboot_job_wait(job, -1, &error) == MPIBOOT_PENDING)
        continue;

    /* The reason for a failure is worth a wait for a slow reader, unless a signal comes. */
    const mpiboot_outcome *outcome = mpiboot_job_outcome(job);
    if (outcome && strcmp(outcome->result, "failed") == 0)
        poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, SLOW_READER_MS);
    if (outcome && invocation->json)
        show_result(outcome->report);
    hold_signals(true);
    int status = outcome ? status_of(outcome) : complain_of(error);
    clear_progress();
    mpiboot_job_free(job);
    return status;
}

int run_job(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start, invocation);
}

static int demo(const struct invocation *invocation)
{
    return see_job_through(mpiboot_job_start_demo, invocation);
}

const struct command command_run = {
    .name = "run",
    .summary = "find the hosts, wait for them, and run a program on every slot",
    .example = "mpiboot run -H a:2,b:2 --sync . -- python3 train.py",
    .usual = "--hosts --slots --np --env --sync --join --max-restarts --spares --dry-run",
    .details =
        "Finds the hosts, waits for them, runs PROGRAM as the ranks of a job, and ends with "
        "it. Every host exits with the same status: 0; that of the first rank to fail; 128+N if "
        "stopped by signal N; 2 for bad input; 124 for a time-out; 125 for a lost host or a fault "
        "of the launcher; 126 or 127 as in a shell.",
    .uses = MPIBOOT_FOR_JOB,
    .program = NEEDS_PROGRAM,
    .takes_json = true,
    .reads_terminal = true,
    .run = run_job,
};

const struct command command_demo = {
    .name = "demo",
    .summary = "run the built-in collectives that way, and check their results",
    .example = "mpiboot demo -H a:2,b:2",
    .usual = "--hosts --slots --np",
    .details =
        "Runs a job as mpiboot run does, whose ranks count each other and try point to point, "
        "broadcast, gather and allreduce. It fails if any result is wrong.",
    .uses = MPIBOOT_FOR_JOB,
    .run = demo,
};
