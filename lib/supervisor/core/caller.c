#include "core/caller.h"

#include "base/error.h"
#include "core/clients.h"
#include "core/slurm.h"
#include "hosts/job_size.h"
#include "sys/helpers.h"
#include "sys/timed_file.h"
#include "tls/key.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALLER_CHECK_MS = 250, REACH_MS = 8000, REACH_MS_PER_HOST = 100 };

static void on_caller_signal(void *arg)
{
    struct supervisor *sup = arg;
    unsigned char signo;
    if (read(sup->caller_signals.fd, &signo, 1) != 1)
        watch_close(&sup->caller_signals);
    else if (signo == SIGQUIT)
        clients_ask_for_caller(sup);
    else if (!slurm_holds_signal(signo))
        supervisor_act_on(sup, signo);
}

static void on_caller_gone(void *arg, enum link_end how)
{
    (void)how;
    struct supervisor *sup = arg;
    link_close(&sup->caller);
    watch_close(&sup->caller_process);
    timer_stop(&sup->caller_check);
    supervisor_orphan(sup, "mpiboot, or the program that embeds it,");
}

static void on_caller_exit(void *sup)
{
    on_caller_gone(sup, LINK_CLOSED);
}

static void check_caller(void *arg)
{
    struct supervisor *sup = arg;
    if (kill(sup->caller_pid, 0) < 0 && errno == ESRCH)
        on_caller_exit(sup);
    else
        timer_start(&sup->caller_check, &sup->loop, CALLER_CHECK_MS, check_caller, sup);
}

/* Watches the caller's pid, since its forked children would hold its socket open. */
static void watch_caller(struct supervisor *sup)
{
    int pidfd = -1;
#ifdef SYS_pidfd_open
    pidfd = (int)syscall(SYS_pidfd_open, sup->caller_pid, 0);
#endif
    if (pidfd >= 0)
        watch_start(&sup->caller_process, &sup->loop, pidfd, EPOLLIN, on_caller_exit, sup);
    else
        timer_start(&sup->caller_check, &sup->loop, 0, check_caller, sup);
}

static void on_caller_message(void *arg, const struct message *message)
{
    (void)arg, (void)message; /* START is the only one */
}

static void on_caller_drained(void *arg)
{
    struct supervisor *sup = arg;
    if (!sup->finished && sup->role->on_caller_drained)
        sup->role->on_caller_drained(sup->role_arg);
}

static void tell_caller(const mpiboot_event *event, void *arg)
{
    struct supervisor *sup = arg;
    if ((event->kind == MPIBOOT_EVENT_PROGRESS && link_backlog(sup->caller)) ||
        (event->kind == MPIBOOT_EVENT_DEBUG && !config_flag(sup->config, OPT_VERBOSE)))
        return;
    bool is_output = event->kind == MPIBOOT_EVENT_STDOUT || event->kind == MPIBOOT_EVENT_STDERR;
    struct span text = {event->text, is_output ? event->size : event->size + 1};
    link_send(sup->caller,
              MESSAGE(MSG_EVENT, .event = {event->kind, event->rank, event->attempt, event->status,
                                           event->host, text, event->pid}));
}

/* A host that the leader cannot reach is a finding, so the doctor does not wait an hour for it. */
static int shorten_wait(struct supervisor *sup, mpiboot_error **err)
{
    mpiboot_config *config = sup->config;
    if (config->purpose != PURPOSE_DOCTOR || config_has(config, OPT_TIMEOUT))
        return MPIBOOT_OK;
    if (!sup->hosts->joined)
        sup->reach_ms = REACH_MS + REACH_MS_PER_HOST * (int64_t)sup->hosts->count;
    return config_has(config, OPT_SETUP) ? MPIBOOT_OK
                                         : mpiboot_config_set(config, "timeout", "5m", err);
}

/* Exchanges HELLOs. A library of another version is told so, and its job is not read. */
static bool greet(struct buf *storage)
{
    struct message first;
    message_send(CALLER_FD, MESSAGE(MSG_HELLO, .hello = OWN_HELLO));
    if (message_receive(CALLER_FD, &first, storage) < 0)
        return false;
    const struct hello *hello = first.type == MSG_HELLO ? &first.hello : NULL;
    if (hello && is_own_version(hello))
        return true;

    struct buf reason = {0};
    struct final final = final_of_mismatch(hello, &OWN_HELLO, &reason);
    char *report = xcheck(report_finish(report_new(&final)));
    final.report = report;
    message_send(CALLER_FD, MESSAGE(MSG_FINAL, .final = final));
    free(report);
    buf_free(&reason);
    _exit(EXIT_SUCCESS); /* the guard cleans up */
}

static void set_deadlines(const struct supervisor *sup)
{
    /* Where a loss costs only a restart, it pays to notice one soon. */
    if (job_recovers(sup->config) && !config_has(sup->config, OPT_PEER_TIMEOUT))
        xcheck(mpiboot_config_set(sup->config, "peer-timeout", "10", NULL) < 0 ? NULL
                                                                               : sup->config);
    int64_t time_limit = config_number(sup->config, OPT_TIME_LIMIT);
    guard_set_peer_timeout(config_number(sup->config, OPT_PEER_TIMEOUT));
    if (time_limit)
        guard_expect_end(sup->began + time_limit);
}

static void name_job(struct supervisor *sup, const char *token)
{
    const char *given = sup->hosts->platform_hints[PLATFORM_JOB_ID];
    struct token made;
    /* Where a leader can be replaced, the next one must give the same id. */
    snprintf(made.text, sizeof made.text, "%s",
             job_outlasts_leader(sup->config, sup->hosts->joined) ? job_identity(sup->hosts).text
                                                                  : token);
    supervisor_name_job(sup, given ? given : made.text, token);
    clients_listen(sup, token);
}

int caller_meet(struct supervisor *sup, mpiboot_error **err)
{
    static const struct link_owner owner = {on_caller_message, on_caller_gone, on_caller_drained};
    struct message message;
    struct buf storage = {0};
    if (!greet(&storage) || message_receive(CALLER_FD, &message, &storage) < 0 ||
        message.type != MSG_START) {
        buf_free(&storage);
        return fail_system(err, HELPER_SUPERVISOR " was given no job");
    }
    /* The link gets a copy, so that CALLER_FD is still there to shut when the link is closed. */
    int copy = fcntl(CALLER_FD, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || !(sup->caller = link_open_socket(&sup->loop, copy, &owner, sup)))
        exit_for_lack("open a link", errno);
    timed_file_watch_signals(SIGNALS_FD);
    watch_start(&sup->caller_signals, &sup->loop, SIGNALS_FD, EPOLLIN, on_caller_signal, sup);
    watch_caller(sup);

    int rc = config_unpack(&sup->config, message.start.options, err);
    if (rc == MPIBOOT_OK) {
        strv_unpack(&sup->config->program, message.start.program);
        xitems(&sup->config->program);
        sup->config->purpose = (enum purpose)message.start.purpose;
        sup->has_sink = message.start.has_sink;
        sup->logger = (struct logger){tell_caller, sup};
        set_deadlines(sup);
        rc = hosts_unpack(&sup->hosts, message.start.hosts, err);
    }
    if (rc == MPIBOOT_OK)
        name_job(sup, message.start.token);
    buf_free(&storage);
    return rc < 0 ? rc : shorten_wait(sup, err);
}
