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

/* Returns the new length. A line that the read has cut in two is left alone. */
static size_t drop_noise(char *text, size_t len, const char *noise)
{
    for (char *found; (found = memmem(text, len, noise, strlen(noise)));) {
        char *before = memrchr(text, '\n', (size_t)(found - text));
        char *start = before ? before + 1 : text;
        char *newline = memchr(found, '\n', len - (size_t)(found - text));
        if (!newline)
            break;
        memmove(start, newline + 1, len - (size_t)(newline + 1 - text));
        len -= (size_t)(newline + 1 - start);
    }
    return len;
}

static void pass_on(struct tap *tap, char *chunk, size_t len)
{
    if (tap->noise && !(len = drop_noise(chunk, len, tap->noise)))
        return;
    tap->heard_at = now_us();
    if (tap->stream == STREAM_ERR)
        buf_add_tail(&tap->tail, chunk, len, KEPT_TAIL);
    send_bytes(tap, (struct span){chunk, len});
    tap->credit -= *tap->leader ? (int64_t)len : 0;
    update(tap);
}

static ssize_t forward(struct tap *tap, int64_t limit)
{
    char chunk[CHUNK];
    ssize_t got = read(tap->pipe.fd, chunk, (size_t)least(limit, CHUNK));
    if (got > 0)
        pass_on(tap, chunk, (size_t)got);
    else if (got == 0 || !try_again())
        end(tap);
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
