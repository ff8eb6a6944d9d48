/*
 * --plain-ssh, for hosts that lack mpiboot: wait for their sshd, and run the stand-alone command.
 * With no worker there, the output, the signals and the status are all mpirun's.
 */
#include "engine/engines.h"

#include "base/error.h"
#include "base/shell.h"
#include "core/faults.h"
#include "engine/plain_route.h"
#include "leader/machines.h"
#include "mpirun/direct.h"
#include "sys/file.h"
#include "sys/process.h"
#include "tasks/task.h"

#include <errno.h>
#include <unistd.h>

enum { POLL_MS = 20 };

/* There is one in a process. */
static struct plain {
    struct supervisor *sup;
    struct route route;
    struct strv argv, env;
    mpiboot_readiness *readiness;
    struct child mpirun;
    struct timer timer;
    struct outcome stop;
} the_plain;

static void end(struct plain *plain, struct final final)
{
    timer_stop(&plain->timer);
    supervisor_end(plain->sup, plain->stop.storage ? &plain->stop.final : &final);
}

static void on_mpirun_exit(void *plain, int wait_status)
{
    struct buf reason = {0};
    buf_puts(&reason, "mpirun ");
    describe_end(&reason, wait_status);
    end(plain,
        (struct final){shell_status(wait_status), wait_status ? CAUSE_LAUNCHER : CAUSE_SUCCESS,
                       buf_str(&reason),
                       wait_status
                           ? "with mpiboot on every host, and no --plain-ssh, this names the rank"
                           : ""});
    buf_free(&reason);
}

static int spell(struct plain *plain, const struct logger *logger, mpiboot_error **err)
{
    struct circumstances given = {plain->sup->config, plain->sup->hosts, &plain->env,
                                  .route = plain->route};
    strv_free(&plain->argv);
    return launch_stand_alone(given, logger, &plain->argv, err);
}

static void show_command(struct plain *plain)
{
    struct buf line = {0};
    shell_join(&line, xitems(&plain->argv));
    buf_putc(&line, '\n');
    task_show(&(struct task){.sup = plain->sup}, &line);
    end(plain, (struct final){0, CAUSE_SUCCESS, REASON_DRY_RUN, ""});
}

static int run_mpirun(struct plain *plain, mpiboot_error **err)
{
    char *const *words = xitems(&plain->argv);
    struct buf path = {0};
    pid_t pid = -1;
    if (find_program(words[0], getenv("PATH"), NULL, &path) == 0)
        pid = spawn(&(struct spawn){
            .path = buf_str(&path),
            .argv = words,
            .env = xitems(&plain->env),
            .fds = {isatty(STDIN_FILENO) ? DEV_NULL : STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
            .fd_count = 3});
    buf_free(&path);
    if (pid < 0)
        return fail_system(err, "cannot start %s: %s", words[0], strerror(errno));
    child_track(&plain->mpirun, &plain->sup->loop, pid, on_mpirun_exit, plain);
    return MPIBOOT_OK;
}

/* The command's warnings were given when it was first spelt, before the hosts were waited for. */
static int launch(struct plain *plain, mpiboot_error **err)
{
    int rc = plain->readiness ? plain_route_check_distinct(plain->readiness, err) : MPIBOOT_OK;
    if (rc < 0)
        return rc;
    if (plain->readiness)
        plain_route_find(&plain->route, plain->readiness);
    rc = spell(plain, &(struct logger){0}, err);
    if (rc < 0 || !config_flag(plain->sup->config, OPT_DRY_RUN))
        return rc < 0 ? rc : run_mpirun(plain, err);
    show_command(plain);
    return MPIBOOT_OK;
}

static void poll_hosts(void *arg)
{
    struct plain *plain = arg;
    mpiboot_error *error = NULL;
    int rc =
        plain->readiness ? mpiboot_readiness_wait(plain->readiness, POLL_MS, &error) : MPIBOOT_OK;
    if (rc == MPIBOOT_PENDING)
        timer_start(&plain->timer, &plain->sup->loop, 0, poll_hosts, plain);
    else if (rc < 0 || launch(plain, &error) < 0)
        end(plain, final_of_error(error));
    mpiboot_error_free(error);
}

static void give_up(void *arg)
{
    struct plain *plain = arg;
    end(plain, plain->stop.final);
}

static void stop(struct plain *plain, const struct fault *fault, bool at_once)
{
    struct final final = final_of_fault(fault);
    if (plain->stop.storage && !at_once) /* a second signal would make mpirun abandon its ranks */
        return;
    if (!plain->stop.storage)
        outcome_keep(&plain->stop, &final);
    if (plain->mpirun.pid)
        kill(plain->mpirun.pid, SIGTERM);
    int64_t grace =
        at_once || !plain->mpirun.pid ? 0 : hosts_grace_ms(plain->sup->hosts, plain->sup->config);
    timer_start(&plain->timer, &plain->sup->loop, grace, give_up, plain);
}

static void on_signal(void *arg, int signo)
{
    struct plain *plain = arg;
    struct buf text = {0};
    struct fault fault = fault_of_signal(signo, mpiboot_hosts_leader(plain->sup->hosts), &text);
    if (signo != SIGUSR1 && signo != SIGUSR2)
        stop(plain, &fault, signo == SIGKILL);
    else if (plain->mpirun.pid)
        kill(plain->mpirun.pid, signo);
    buf_free(&text);
}

static void on_orphaned(void *arg, const char *who)
{
    struct plain *plain = arg;
    struct buf text = {0};
    struct fault fault = fault_of_orphaning(who, mpiboot_hosts_leader(plain->sup->hosts), &text);
    stop(plain, &fault, false);
    buf_free(&text);
}

/* This machine needs no sshd of its own. */
static int await_others(struct plain *plain, mpiboot_error **err)
{
    const mpiboot_hosts *hosts = plain->sup->hosts;
    mpiboot_config *config = plain->sup->config;
    if (hosts->current && hosts->count == 1)
        return MPIBOOT_OK;
    const char *excluded = config_text(config, OPT_EXCLUDE);
    char *more = xformat("%s,%s", excluded ? excluded : "", mpiboot_hosts_leader(hosts));
    int rc = hosts->current ? mpiboot_config_set(config, "exclude", more, err) : MPIBOOT_OK;
    free(more);
    return rc < 0 ? rc : mpiboot_readiness_start(&plain->readiness, config, err);
}

int plain_start(struct supervisor *sup, mpiboot_error **err)
{
    static const struct role role = {on_signal, on_orphaned};
    struct plain *plain = &the_plain;
    plain->sup = sup;
    if (sup->hosts->joined || sup->config->purpose != PURPOSE_RUN || sup->has_sink)
        return fail_invalid(
            err, "leave --plain-ssh out",
            "--plain-ssh serves only a pushed job of your own program, with no sink");

    if (config_has(sup->config, OPT_STOP_SIGNAL))
        return fail_invalid(err, "leave one of them out",
                            "with --plain-ssh, mpirun stops the ranks, and has no --stop-signal");

    if (!streq(config_text(sup->config, OPT_NUMA_BINDING), "none"))
        return fail_invalid(err, "bind with mpirun's own --bind-to, in --mpi-options",
                            "with --plain-ssh, mpirun starts the ranks, and has no --numa-binding");

    if (config_has(sup->config, OPT_METRICS_FILE))
        return fail_invalid(err, "leave one of them out",
                            "with --plain-ssh, mpiboot has no figures for --metrics-file");

    sup->config->logger = sup->logger;
    strv_add_all(&plain->env, environ);
    int rc = direct_check_options(sup->config, sup->hosts, err);
    if (rc < 0 || (rc = machines_check_own(sup, err)) < 0 ||
        (rc = plain_route_for_ssh(&plain->route, sup, &plain->env, err)) < 0 ||
        (rc = spell(plain, &sup->logger, err)) < 0 || (rc = await_others(plain, err)) < 0)
        return rc;
    supervisor_play(sup, &role, plain);
    supervisor_introduce(sup, "");
    timer_start(&plain->timer, &sup->loop, 0, poll_hosts, plain);
    return MPIBOOT_OK;
}
