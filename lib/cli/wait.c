/* mpiboot wait */
#include "cli/cli.h"

#include <signal.h>
#include <string.h>

static mpiboot_readiness *readiness;
static volatile sig_atomic_t stopped_by;

static void on_signal(int signo)
{
    if (signo != SIGUSR1 && signo != SIGUSR2) {
        stopped_by = signo;
        mpiboot_readiness_cancel(readiness);
    }
}

static void print_table(void)
{
    const mpiboot_probe *probe;
    int width = (int)strlen("HOST");
    for (size_t i = 0; (probe = mpiboot_readiness_probe(readiness, i)); i++)
        if ((int)strlen(probe->host) > width)
            width = (int)strlen(probe->host);

    printf("%-*s  %-9s  %7s  %s\n", width, "HOST", "STAGE", "SECONDS", "STATE");
    for (size_t i = 0; (probe = mpiboot_readiness_probe(readiness, i)); i++)
        printf("%-*s  %-9s  %7.2f  %s\n", width, probe->host, probe->stage, probe->seconds,
               probe->ready ? "ready" : probe->error);
    fflush(stdout);
}

static int run(const struct invocation *invocation)
{
    mpiboot_error *error = NULL;
    catch_signals(on_signal);
    if (mpiboot_readiness_start(&readiness, invocation->config, &error) < 0)
        return complain_of(error);

    hold_signals(false);
    int rc = mpiboot_readiness_wait(readiness, -1, &error);
    hold_signals(true);
    clear_progress();

    int status = 0;
    if (invocation->json)
        status = print_result(mpiboot_readiness_json(readiness));
    else
        print_table();
    if (rc < 0)
        status = complain_of(error);
    mpiboot_readiness_free(readiness);
    return rc == MPIBOOT_E_CANCELLED ? STATUS_SIGNAL + stopped_by : status;
}

const struct command command_wait = {
    .name = "wait",
    .summary = "wait until SSH is ready on every host",
    .example = "mpiboot wait -H a,b,c --timeout 5m",
    .usual = "--hosts --timeout --ssh-port --ssh-key",
    .details =
        "Polls sshd on all hosts at once, and shows how far each got. It exits 0 when all are "
        "ready, 124 at the time-out, and 125 if a host can never become ready.",
    .uses = MPIBOOT_FOR_READINESS,
    .takes_json = true,
    .run = run,
};
