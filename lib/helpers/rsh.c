/*
 * mpiboot-rsh: mpirun's remote shell. Called as ssh would be, it hands the host and the command to
 * the supervisor, which has that host's worker run it. How the daemon fares, the worker reports.
 */
#include "base/error.h"
#include "base/strv.h"
#include "link/message.h"
#include "sys/helpers.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    int host = 1;
    while (host < argc && *argv[host] == '-')
        host++;
    if (host + 1 >= argc) {
        fputs("usage: " HELPER_RSH " HOST COMMAND...  (for mpirun, under mpiboot run)\n", stderr);
        return STATUS_BAD_INPUT;
    }

    struct buf command = {0};
    for (int i = host + 1; i < argc; i++)
        buf_printf(&command, "%s ", argv[i]);
    int fd = command.failed ? -1 : helper_connect(RSH_SOCKET);
    bool sent =
        fd >= 0 &&
        message_send(fd, MESSAGE(MSG_DAEMON, .daemon = {argv[host], buf_str(&command)})) == 0;
    if (!sent)
        perror(HELPER_RSH ": cannot reach the supervisor");
    buf_free(&command);
    return sent ? EXIT_SUCCESS : STATUS_FAULT;
}
