/*
 * The caller's handle on a job. All the work is done by a supervisor process, so that this one
 * needs no signal handler or thread; the handle sends it the job and listens.
 */
#include "job/job.h"

#include "base/clock.h"
#include "base/env.h"
#include "base/error.h"
#include "hosts/job_size.h"
#include "proto/outcome.h"
#include "query/query.h"
#include "sys/file.h"
#include "sys/helpers.h"
#include "sys/process.h"
#include "sys/timed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct mpiboot_job {
    mpiboot_config *config;
    struct logger sink;
    void (*on_success)(const struct logger *logger);
    pid_t owner;
    _Atomic pid_t supervisor; /* its guard, to be exact; 0 once reaped */
    int messages;
    int signals;
    struct token token; /* of the supervisor's socket for queries */
    struct buf unread;
    bool is_greeted;    /* by the supervisor's HELLO */
    bool is_mismatched; /* that had another version, and the outcome says so */
    struct outcome outcome;
    mpiboot_outcome view; /* filled in at the end */
};

/* Sets the outcome and writes its files, when there is no supervisor to do that. */
static bool publish(struct outcome *outcome, struct final final, const mpiboot_config *config)
{
    if (!outcome_set(outcome, &final))
        return false;
    final = outcome->final;
    char *report = report_finish(report_new(&final));
    final.report = report;
    bool made = report && outcome_set(outcome, &final);
    if (made)
        outcome_publish(&outcome->final, config, &config->logger);
    free(report);
    return made;
}

/* What the supervisor inherits must be open, and must not be one of our own sockets. */
static int inheritable(int fd)
{
    int flags = fcntl(fd, F_GETFD);
    return flags < 0 || flags & FD_CLOEXEC ? DEV_NULL : fd;
}

static int spawn_supervisor(mpiboot_job *job, const char *helpers, char *const *variables,
                            mpiboot_error **err)
{
    struct strv env = {0};
    strv_add_all(&env, variables);
    env_unset(&env, SECRET_VARIABLE);
    char *path = format("%s/" HELPER_SUPERVISOR, helpers);
    int messages[2] = {-1, -1};
    int signals[2] = {-1, -1};
    int input = config_flag(job->config, OPT_STDIN) ? inheritable(STDIN_FILENO) : DEV_NULL;

    int rc = path && !env.failed ? MPIBOOT_OK : fail_nomem(err);
    if (rc == MPIBOOT_OK && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, messages) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, signals) == 0)
        job->supervisor = spawn(&(struct spawn){
            .path = path,
            .argv = (char *[]){path, NULL},
            .env = strv_items(&env),
            .fds =
                {input, inheritable(STDOUT_FILENO),
                 inheritable(STDERR_FILENO), [CALLER_FD] = messages[1], [SIGNALS_FD] = signals[1]},
            .fd_count = SIGNALS_FD + 1,
            .new_session = true,
            .deaf = true,
        });
    if (rc == MPIBOOT_OK && job->supervisor <= 0) {
        job->supervisor = 0;
        rc = fail_system(err, "cannot start %s: %s", path, strerror(errno));
    }
    job->messages = messages[0];
    job->signals = signals[0];
    fd_close(&messages[1]);
    fd_close(&signals[1]);
    strv_free(&env);
    free(path);
    return rc;
}

static int send_job(mpiboot_job *job, const mpiboot_config *config, enum purpose purpose,
                    const mpiboot_hosts *hosts, mpiboot_error **err)
{
    struct buf settings = {0};
    struct buf program = {0};
    struct buf list = {0};
    config_pack(config, &settings);
    strv_pack(&config->program, &program);
    hosts_pack(hosts, &list);

    int rc = settings.failed || program.failed || list.failed ? fail_nomem(err) : MPIBOOT_OK;
    /* A supervisor of another version may hang up early, which the first wait then explains. */
    if (rc == MPIBOOT_OK &&
        (message_send(job->messages, MESSAGE(MSG_HELLO, .hello = OWN_HELLO)) < 0 ||
         message_send(job->messages,
                      MESSAGE(MSG_START, .start = {buf_span(&settings), buf_span(&program), purpose,
                                                   buf_span(&list), config->sink.fn != NULL,
                                                   job->token.text})) < 0) &&
        errno != EPIPE && errno != ECONNRESET)
        rc = fail_system(err, "cannot hand the job to " HELPER_SUPERVISOR ": %s", strerror(errno));
    buf_free(&settings);
    buf_free(&program);
    buf_free(&list);
    return rc;
}

static int check_searchable(const char *folder)
{
    return access(folder, X_OK);
}

static int find_helpers(const mpiboot_config *config, struct buf *dir, mpiboot_error **err)
{
    const char *given = config_text(config, OPT_HELPER_DIR);
    if (given && timed_check(check_searchable, given, config_start_limit(config)) < 0 &&
        is_unanswered())
        return fail_unanswered(given, err);
    return helpers_find(given, dir, err);
}

static int start(mpiboot_job *job, const mpiboot_config *config, const struct job_setting *setting,
                 mpiboot_error **err)
{
    mpiboot_hosts *hosts = NULL;
    struct buf helpers = {0};
    bool needs_program = setting->purpose == PURPOSE_RUN || setting->purpose == PURPOSE_SWEEP;
    int rc = needs_program && !config_flag(config, OPT_DRY_RUN) ? config_need_program(config, err)
                                                                : MPIBOOT_OK;
    if (rc >= 0)
        rc = mpiboot_hosts_discover(&hosts, config, err);
    if (rc >= 0)
        rc = job_size_check(hosts, config, setting->purpose, err);
    if (rc >= 0 && !hosts_are_open(hosts))
        rc = hosts_ranks(hosts, config, err);
    if (rc >= 0)
        rc = config_copy(&job->config, config, err);
    if (rc >= 0)
        rc = find_helpers(config, &helpers, err);
    if (rc >= 0)
        rc = spawn_supervisor(job, buf_str(&helpers), setting->env, err);
    if (rc >= 0)
        rc = send_job(job, config, setting->purpose, hosts, err);
    mpiboot_hosts_free(hosts);
    buf_free(&helpers);
    return rc;
}

void job_refuse(const mpiboot_config *config, mpiboot_error *error, mpiboot_error **err)
{
    struct outcome outcome = {0};
    publish(&outcome, final_of_error(error), config);
    outcome_free(&outcome);
    error_pass(err, error);
}

int job_start(mpiboot_job **out, const mpiboot_config *config, const struct job_setting *setting,
              mpiboot_error **err)
{
    mpiboot_job *job = *out = malloc(sizeof *job);
    if (!job)
        return fail_nomem(err);
    *job =
        (mpiboot_job){.sink = config->sink,
                      .on_success = config_flag(config, OPT_DRY_RUN) ? NULL : setting->on_success,
                      .owner = getpid(),
                      .messages = -1,
                      .signals = -1,
                      .token = token_new()};

    mpiboot_error *error = NULL;
    int rc = start(job, config, setting, &error);
    if (rc < 0) {
        job_refuse(config, error, err);
        if (job->supervisor)
            shutdown(job->messages, SHUT_WR);
        mpiboot_job_free(job);
        *out = NULL;
    }
    return rc;
}

static void deliver_event(const mpiboot_job *job, const struct message *message)
{
    bool is_output =
        message->event.kind == MPIBOOT_EVENT_STDOUT || message->event.kind == MPIBOOT_EVENT_STDERR;
    struct span text = message->event.text;
    notify(is_output ? &job->sink : &job->config->logger,
           &(mpiboot_event){.kind = (int)message->event.kind,
                            .rank = (int)message->event.rank,
                            .attempt = (int)message->event.attempt,
                            .status = (int)message->event.status,
                            .host = message->event.host,
                            .text = text.data,
                            .size = is_output ? text.len : text.len - 1, /* less its NUL */
                            .pid = (int)message->event.pid});
}

/* `hello` is NULL if the supervisor sent none. */
static void end_for_mismatch(mpiboot_job *job, const struct hello *hello)
{
    struct buf reason = {0};
    job->is_mismatched = true;
    publish(&job->outcome, final_of_mismatch(&OWN_HELLO, hello, &reason), job->config);
    mpiboot_job_signal(job, SIGKILL);
    buf_free(&reason);
}

static int deliver(mpiboot_job *job, mpiboot_error **err)
{
    struct span rest = buf_span(&job->unread);
    struct message message;
    ssize_t size;
    int rc = MPIBOOT_PENDING;
    while ((size = message_decode(&message, rest)) > 0) {
        if (job->is_mismatched)
            message.type = MSG_UNKNOWN;
        if (message.type == MSG_HELLO) {
            job->is_greeted = true;
            if (!is_own_version(&message.hello))
                end_for_mismatch(job, &message.hello);
        } else if (message.type == MSG_EVENT) {
            deliver_event(job, &message);
        } else if (message.type == MSG_FINAL && !outcome_set(&job->outcome, &message.final)) {
            rc = fail_nomem(err);
            break;
        }
        rest = (struct span){rest.data + size, rest.len - (size_t)size};
    }
    buf_drop(&job->unread, job->unread.len - rest.len);
    return size < 0 ? fail_system(err, HELPER_SUPERVISOR " sent a damaged message") : rc;
}

/* A guard that was stopped could neither look after its supervisor nor exit. */
static void continue_guard(pid_t pid)
{
    /* The pid is surely still the guard's only while that is our child. */
    siginfo_t info = {0};
    if (pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
        kill(pid, SIGCONT);
}

/* The status only explains: the caller may ignore SIGCHLD, and then there is none. */
static bool reap(mpiboot_job *job, int *wait_status)
{
    pid_t pid = atomic_exchange(&job->supervisor, 0);
    while (pid && TEMP_FAILURE_RETRY(waitpid(pid, wait_status, WUNTRACED)) == pid) {
        if (!WIFSTOPPED(*wait_status))
            return true;
        kill(pid, SIGCONT);
    }
    return false;
}

/* `wait_status` is NULL if it is unknown. */
static void end_for_death(mpiboot_job *job, const int *wait_status)
{
    struct buf reason = {0};
    const char *hint = "if nobody killed it, look in the kernel's log for a lack of memory";
    buf_puts(&reason, "this host's supervisor ");
    if (!wait_status) {
        buf_puts(&reason, "died");
    } else if (shell_status(*wait_status) == SUPERVISOR_STUCK) {
        buf_puts(&reason, "was stuck, and had to be killed");
        hint = "look in the kernel's log for a file system or a device that does not answer";
    } else {
        describe_end(&reason, *wait_status);
        if (shell_status(*wait_status) == STATUS_FAULT)
            hint = "it said why on this host's standard error";
    }
    publish(&job->outcome, (struct final){STATUS_FAULT, CAUSE_LAUNCHER, buf_str(&reason), hint},
            job->config);
    buf_free(&reason);
}

static int conclude(mpiboot_job *job, mpiboot_error **err)
{
    int wait_status = 0;
    bool reaped = reap(job, &wait_status);
    /* The supervisor of release 0.1 exits 0, with no message, when it is sent a HELLO. */
    if (!job->is_greeted && !job->outcome.storage && wait_status == 0)
        end_for_mismatch(job, NULL);
    else if (!job->outcome.storage)
        end_for_death(job, reaped ? &wait_status : NULL);
    if (!job->outcome.storage)
        return fail_nomem(err);

    const struct final *final = &job->outcome.final;
    job->view = (mpiboot_outcome){(int) final->status, result_of(final), final->cause,
                                  final->reason,       final->hint,      final->report};
    if (final->status == 0 && job->on_success)
        job->on_success(&job->config->logger);
    return MPIBOOT_OK;
}

int mpiboot_job_wait(mpiboot_job *job, int timeout_ms, mpiboot_error **err)
{
    int64_t deadline = deadline_in(timeout_ms);
    int rc = job->view.result ? MPIBOOT_OK : MPIBOOT_PENDING;
    if (rc == MPIBOOT_PENDING && job->owner != getpid())
        return fail_invalid(err, "wait for it in the process that started it",
                            "a forked child cannot wait for its parent's job");
    while (rc == MPIBOOT_PENDING && poll(&(struct pollfd){.fd = job->messages, .events = POLLIN}, 1,
                                         time_left(deadline)) > 0) {
        ssize_t got = fd_read(job->messages, &job->unread, 1 << 18);
        if (job->unread.failed)
            return fail_nomem(err);
        rc = deliver(job, err);
        if (rc == MPIBOOT_PENDING && (got == 0 || (got < 0 && !try_again())))
            return conclude(job, err);
        if (time_left(deadline) == 0)
            break;
    }
    return rc;
}

int mpiboot_job_fd(const mpiboot_job *job)
{
    return job->messages;
}

const mpiboot_outcome *mpiboot_job_outcome(const mpiboot_job *job)
{
    return job->view.result ? &job->view : NULL;
}

int mpiboot_job_status(mpiboot_snapshot **out, const mpiboot_job *job, mpiboot_error **err)
{
    return query_own_job(out, job->token.text, job->messages, (struct query){QUERY_STATUS}, err);
}

int mpiboot_job_stacks(mpiboot_snapshot **out, const mpiboot_job *job, int samples,
                       mpiboot_error **err)
{
    return query_own_job(out, job->token.text, job->messages, (struct query){QUERY_STACKS, samples},
                         err);
}

void mpiboot_job_signal(mpiboot_job *job, int signo)
{
    int saved = errno;
    unsigned char byte = (unsigned char)signo;
    if (byte == signo)
        send(job->signals, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    continue_guard(job->supervisor);
    errno = saved;
}

void mpiboot_job_cancel(mpiboot_job *job)
{
    mpiboot_job_signal(job, SIGTERM);
}

void mpiboot_job_free(mpiboot_job *job)
{
    if (!job)
        return;
    if (job->supervisor && job->owner == getpid()) {
        char unwanted[4096];
        int wait_status;
        mpiboot_job_signal(job, SIGKILL);
        while (TEMP_FAILURE_RETRY(read(job->messages, unwanted, sizeof unwanted)) > 0)
            continue;
        reap(job, &wait_status);
    }
    fd_close(&job->messages);
    fd_close(&job->signals);
    buf_free(&job->unread);
    outcome_free(&job->outcome);
    mpiboot_config_free(job->config);
    free(job);
}
