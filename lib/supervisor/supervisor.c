#include "supervisor/supervisor.h"

#include "base/clock.h"
#include "base/env.h"
#include "base/error.h"
#include "sys/file.h"
#include "sys/helpers.h"
#include "sys/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WANTED_FILES = 1 << 17, CALLER_CHECK_MS = 250, DOCTOR_PUSHED_S = 8, DOCTOR_JOINED_S = 300 };

void *must(void *memory)
{
    if (!memory) {
        fputs("mpiboot: the supervisor ran out of memory\n", stderr);
        _exit(STATUS_FAULT);
    }
    return memory;
}

struct span must_span(const struct buf *buf)
{
    must(buf->failed ? NULL : "");
    return buf_span(buf);
}

char *const *must_items(const struct strv *list)
{
    must(list->failed ? NULL : "");
    return strv_items(list);
}

struct span packed(const struct strv *list, struct buf *storage)
{
    strv_pack(list, storage);
    return must_span(storage);
}

void outcome_keep(struct outcome *outcome, const struct final *final)
{
    must(outcome_set(outcome, final) ? outcome : NULL);
}

char *scratch_path(const struct supervisor *sup, const char *name)
{
    return must(format("%s/%s", sup->scratch.dir, name));
}

char *helper_path(const struct supervisor *sup, const char *name)
{
    bool plain = !strpbrk(sup->helpers, " :\t\n");
    char *alias = scratch_path(sup, "helpers");
    if (!plain && symlink(sup->helpers, alias) < 0 && errno != EEXIST)
        plain = true;
    char *path = must(format("%s%s%s", plain ? sup->helpers : alias, *name ? "/" : "", name));
    free(alias);
    return path;
}

static void act_on(struct supervisor *sup, int signo)
{
    bool known = is_stop_signal(signo) || signo == SIGUSR1 || signo == SIGUSR2 || signo == SIGKILL;
    if (known && !sup->finished)
        sup->role->on_signal(sup->role_arg, signo);
}

static void on_signals(void *arg)
{
    struct supervisor *sup = arg;
    struct signalfd_siginfo info;
    while (read(sup->signals.fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            children_reap(&sup->loop);
        /* The user signals come by way of the caller, or one sent to all would arrive twice. */
        else if (is_stop_signal((int)info.ssi_signo) || !sup->config)
            act_on(sup, (int)info.ssi_signo);
    }
}

static void on_caller_signal(void *arg)
{
    struct supervisor *sup = arg;
    unsigned char signo;
    if (read(sup->caller_signals.fd, &signo, 1) == 1)
        act_on(sup, signo);
    else
        watch_close(&sup->caller_signals);
}

static void orphan(struct supervisor *sup, const char *who)
{
    if (!sup->finished)
        sup->role->on_orphaned(sup->role_arg, who);
}

static void on_guard_gone(void *arg)
{
    struct supervisor *sup = arg;
    watch_close(&sup->lifeline);
    orphan(sup, "the supervisor");
}

static void on_caller_gone(void *arg, enum link_end how)
{
    (void)how;
    struct supervisor *sup = arg;
    link_close(&sup->caller);
    watch_close(&sup->caller_process);
    timer_stop(&sup->caller_check);
    orphan(sup, "mpiboot, or the program that embeds it,");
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

/* The socket alone would not do, since the caller's forked children hold it open too. */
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
    link_send(sup->caller, MESSAGE(MSG_EVENT, .event = {event->kind, event->rank, event->attempt,
                                                        event->status, event->host, text}));
}

/* A host that the leader cannot reach is a finding, so the doctor does not wait an hour for it. */
static int shorten_wait(const struct supervisor *sup, mpiboot_error **err)
{
    mpiboot_config *config = sup->config;
    if (config->purpose != PURPOSE_DOCTOR || config_has(config, OPT_TIMEOUT) ||
        config_has(config, OPT_SETUP))
        return MPIBOOT_OK;
    char limit[32];
    snprintf(limit, sizeof limit, "%zu",
             sup->hosts->joined ? DOCTOR_JOINED_S : DOCTOR_PUSHED_S + sup->hosts->count / 10);
    return mpiboot_config_set(config, "timeout", limit, err);
}

static int meet_caller(struct supervisor *sup, mpiboot_error **err)
{
    static const struct link_owner owner = {on_caller_message, on_caller_gone, on_caller_drained};
    struct message message;
    struct buf storage = {0};
    if (message_receive(CALLER_FD, &message, &storage) < 0 || message.type != MSG_START) {
        buf_free(&storage);
        return fail_system(err, HELPER_SUPERVISOR " was given no job");
    }
    /* A copy, so that CALLER_FD is still there to shut when the link has been closed. */
    sup->caller =
        must(link_open_socket(&sup->loop, fcntl(CALLER_FD, F_DUPFD_CLOEXEC, 0), &owner, sup));
    watch_start(&sup->caller_signals, &sup->loop, SIGNALS_FD, EPOLLIN, on_caller_signal, sup);
    watch_caller(sup);

    int rc = config_unpack(&sup->config, message.start.options, err);
    if (rc == MPIBOOT_OK) {
        strv_unpack(&sup->config->program, message.start.program);
        must_items(&sup->config->program);
        sup->config->purpose = (enum purpose)message.start.purpose;
        sup->has_sink = message.start.has_sink;
        sup->listener = (struct listener){tell_caller, sup};
        rc = hosts_unpack(&sup->hosts, message.start.hosts, err);
    }
    buf_free(&storage);
    return rc < 0 ? rc : shorten_wait(sup, err);
}

static int64_t raise_file_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t before = (int64_t)limit.rlim_cur;
    limit.rlim_cur = (rlim_t)most(before, least((int64_t)limit.rlim_max, WANTED_FILES));
    setrlimit(RLIMIT_NOFILE, &limit);
    return before;
}

int supervisor_init(struct supervisor *sup, bool has_caller, mpiboot_error **err)
{
    *sup = (struct supervisor){.began = now_ms(), .caller_pid = getppid()};
    sup->file_limit = raise_file_limit();
    int rc = scratch_create(&sup->scratch, err);
    int lifeline = guard_fork(&sup->scratch, has_caller ? CALLER_FD : -1);

    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    int signals = signalfd(-1, &blocked, SFD_NONBLOCK | SFD_CLOEXEC);
    if (lifeline < 0 || signals < 0 || loop_init(&sup->loop) < 0) {
        perror("mpiboot: the supervisor cannot start");
        scratch_remove(sup->scratch.dir);
        _exit(STATUS_FAULT);
    }
    watch_start(&sup->signals, &sup->loop, signals, EPOLLIN, on_signals, sup);
    watch_start(&sup->lifeline, &sup->loop, lifeline, EPOLLIN, on_guard_gone, sup);

    struct buf helpers = {0};
    strv_add_all(&sup->env, environ);
    if (!env_get(&sup->env, "HOME") && !*own_account().home)
        env_set(&sup->env, "HOME", "/"); /* PMIx crashes with neither that nor an entry in passwd */
    rc = (int)least(rc, helpers_find(NULL, &helpers, err));
    sup->helpers = must(buf_take(&helpers));
    return has_caller ? (int)least(rc, meet_caller(sup, err)) : rc;
}

void supervisor_play(struct supervisor *sup, const struct role *role, void *arg)
{
    sup->role = role;
    sup->role_arg = arg;
}

void supervisor_introduce(const struct supervisor *sup)
{
    const mpiboot_hosts *hosts = sup->hosts;
    int ranks = hosts_ranks(hosts, sup->config, NULL);
    if (hosts->source == &source_local)
        say(&sup->listener, MPIBOOT_EVENT_INFO,
            "%d rank%s on this machine, as no hosts were given or found", ranks, plural(ranks));
    else
        say(&sup->listener, MPIBOOT_EVENT_INFO, "%d rank%s on %zu host%s from %s; this is %s%s",
            ranks, plural(ranks), hosts->count, plural((int64_t)hosts->count),
            hosts->source->description, hosts->current ? hosts->current->name : hosts->outsider,
            hosts_is_leader(hosts) ? ", the leader" : "");
}

void supervisor_run(struct supervisor *sup)
{
    while (!sup->finished)
        loop_turn(&sup->loop, -1);
    while (link_backlog(sup->caller))
        loop_turn(&sup->loop, -1);
    clean_up(&sup->scratch, sup->config ? CALLER_FD : -1);
    exit(EXIT_SUCCESS);
}

void supervisor_publish(struct supervisor *sup, struct outcome *outcome, json_t *report)
{
    struct final final = outcome->final;
    char *text = must(report_finish(report));
    final.report = text;
    outcome_keep(outcome, &final);
    free(text);
    if (sup->config)
        outcome_publish(&outcome->final, sup->config, &sup->listener);
}

void supervisor_finish(struct supervisor *sup, const struct outcome *outcome)
{
    if (!sup->finished)
        link_send(sup->caller, MESSAGE(MSG_FINAL, .final = outcome->final));
    sup->finished = true;
}

void supervisor_end(struct supervisor *sup, const struct final *final)
{
    if (sup->finished)
        return;
    struct outcome outcome = {0};
    outcome_keep(&outcome, final);
    supervisor_publish(sup, &outcome, report_new(&outcome.final));
    supervisor_finish(sup, &outcome);
    outcome_free(&outcome);
}
