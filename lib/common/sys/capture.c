#include "sys/capture.h"

#include "base/clock.h"
#include "sys/file.h"
#include "sys/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { MAX_OUTPUT = 4 << 20 };

static int read_to_end(int fd, int64_t deadline, struct buf *out)
{
    while (out->len < MAX_OUTPUT) {
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, time_left(deadline));
        if (ready == 0)
            return ETIMEDOUT;
        ssize_t got = ready > 0 ? fd_read(fd, out, 1 << 16) : -1;
        if (got == 0)
            break;
        if (got < 0 && !try_again())
            return errno;
    }
    return 0;
}

int capture_in(char *const *env, char *const *argv, int timeout_ms, struct buf *out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    struct spawn how = {.path = argv[0],
                        .argv = argv,
                        .env = env,
                        .new_session = true,
                        .fds = {DEV_NULL, ends[1], ends[1]},
                        .fd_count = 3};
    pid_t pid = spawn(&how);
    int cause = errno;
    close(ends[1]);
    if (pid > 0) {
        cause = read_to_end(ends[0], deadline_in(timeout_ms), out);
        process_kill(pid);
    }
    close(ends[0]);
    errno = cause;
    return cause ? -1 : 0;
}

int capture(char *const *argv, int timeout_ms, struct buf *out)
{
    return capture_in(environ, argv, timeout_ms, out);
}
