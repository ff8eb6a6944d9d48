#include "worker/tap.h"

#include "base/clock.h"
#include "sys/file.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { CHUNK = 64 << 10, KEPT_TAIL = 8192 };

static void send_bytes(struct tap *tap, struct span bytes)
{
    link_send(*tap->leader, MESSAGE(MSG_DATA, .data = {tap->rank, tap->stream, bytes}));
}

static void update(struct tap *tap)
{
    watch_set(&tap->pipe, tap->credit > 0 ? EPOLLIN : 0);
}

static void end(struct tap *tap)
{
    if (watch_is_open(&tap->pipe))
        send_bytes(tap, (struct span){"", 0});
    watch_close(&tap->pipe);
}

static ssize_t forward(struct tap *tap, int64_t limit)
{
    char chunk[CHUNK];
    ssize_t got = read(tap->pipe.fd, chunk, (size_t)least(limit, CHUNK));
    if (got > 0) {
        tap->heard_at = now_us();
        if (tap->stream == STREAM_ERR)
            buf_add_tail(&tap->tail, chunk, (size_t)got, KEPT_TAIL);
        send_bytes(tap, (struct span){chunk, (size_t)got});
        tap->credit -= *tap->leader ? got : 0;
        update(tap);
    } else if (got == 0 || !try_again()) {
        end(tap);
    }
    return got;
}

static void on_readable(void *arg)
{
    struct tap *tap = arg;
    forward(tap, tap->credit);
}

void tap_open(struct tap *tap, struct loop *loop, int fd, struct link **leader, int stream)
{
    *tap = (struct tap){.leader = leader, .rank = NO_RANK, .stream = stream};
    fd_set_nonblocking(fd);
    watch_start(&tap->pipe, loop, fd, 0, on_readable, tap);
}

void tap_credit(struct tap *tap, int64_t bytes)
{
    tap->credit += most(0, least(bytes, INT32_MAX));
    update(tap);
}

void tap_drain(struct tap *tap)
{
    int waiting = 0;
    if (watch_is_open(&tap->pipe))
        ioctl(tap->pipe.fd, FIONREAD, &waiting);
    for (ssize_t got; waiting > 0 && (got = forward(tap, waiting)) > 0;)
        waiting -= (int)got;
}

void tap_close(struct tap *tap)
{
    tap_drain(tap);
    end(tap);
    buf_free(&tap->tail);
}
