/* The hook writes "@failing PID AT_US HELD TEXT" for an exception. */
#include "worker/hook_pipe.h"

#include "base/text.h"
#include "sys/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define FAILING "@failing "

enum { MAX_RECEIVED = 64 << 10 };

static void on_failing(struct hook_pipe *hook, char *line)
{
    struct raised raised;
    raised.pid = (pid_t)strtol(line + strlen(FAILING), &line, 10);
    raised.at_us = strtoll(line, &line, 10);
    raised.is_held = strtol(line, &line, 10) != 0;
    raised.text = text_trim((struct span){line, strcspn(line, "\n")});
    if (raised.pid > 1)
        hook->on_raised(hook->arg, &raised);
}

static void on_readable(void *arg)
{
    struct hook_pipe *hook = arg;
    struct buf received = {0};
    if (fd_read(hook->fifo.fd, &received, MAX_RECEIVED) > 0)
        for (char *line = received.data; (line = strstr(line, FAILING)); line++)
            on_failing(hook, line);
    buf_free(&received);
}

void hook_pipe_read(struct hook_pipe *hook)
{
    if (!hook->path)
        return;
    watch_set(&hook->fifo, EPOLLIN);
    on_readable(hook);
}

void hook_pipe_open(struct hook_pipe *hook, struct supervisor *sup, int64_t rank,
                    void (*on_raised)(void *arg, const struct raised *raised), void *arg)
{
    /* The FIFO is opened for writing too, so that it never reads as ended. */
    char *path = xformat("%s/rank-%" PRId64, sup->scratch.dir, rank);
    int fd = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0) {
        unlink(path);
        free(path);
        return;
    }
    *hook =
        (struct hook_pipe){path, xformat("%s.stacks", path), .on_raised = on_raised, .arg = arg};
    mkfifo(hook->stacks_path, 0600);
    watch_start(&hook->fifo, &sup->loop, fd, 0, on_readable, hook);
}

void hook_pipe_close(struct hook_pipe *hook)
{
    if (hook->path) {
        unlink(hook->path);
        unlink(hook->stacks_path);
    }
    free(hook->path);
    free(hook->stacks_path);
    watch_close(&hook->fifo);
    hook->path = hook->stacks_path = NULL;
}

void hook_pipe_set_stopping(const struct supervisor *sup, bool stopping)
{
    char *path = scratch_path(sup, "stopping");
    if (stopping)
        mkdir(path, 0700);
    else
        rmdir(path);
    free(path);
}
