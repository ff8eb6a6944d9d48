/* The library installs no handler, so the command does. PID 1 gets no signal without one. */
#include "cli/cli.h"

#include <signal.h>

static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGQUIT, 0};

static sigset_t all_of_them(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (const int *signo = signals; *signo; signo++)
        sigaddset(&set, *signo);
    return set;
}

void hold_signals(bool hold)
{
    sigset_t set = all_of_them();
    sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

void catch_signals(void (*handler)(int))
{
    hold_signals(true);
    signal(SIGPIPE, SIG_IGN);
    for (const int *signo = signals; *signo; signo++) {
        struct sigaction action;
        sigaction(*signo, NULL, &action);
        bool under_nohup = *signo == SIGHUP && action.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(*signo, &(struct sigaction){.sa_handler = handler, .sa_mask = all_of_them()},
                      NULL);
    }
}
