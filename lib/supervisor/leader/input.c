#include "leader/input.h"

#include "sys/file.h"
#include "sys/procfs.h"

#include <fcntl.h>
#include <unistd.h>

enum { CHUNK = 64 << 10, BACKGROUND_MS = 100 };

struct input {
    struct supervisor *sup;
    const struct member *member; /* NULL between attempts */
    int fd;
    struct watch watch;
    struct timer
        again; /* for a file, which cannot be polled, and a terminal that is not ours now */
    bool pollable;
    bool is_terminal;
    bool ended;
    int64_t credit;
    off_t start; /* -1 for a pipe */
    bool used;
};

static void on_readable(void *arg);

static void send_bytes(const struct input *input, struct span bytes)
{
    link_send(input->member->link,
              MESSAGE(MSG_DATA, .data = {config_number(input->sup->config, OPT_STDIN_RANK),
                                         STREAM_IN, bytes}));
}

static void update(struct input *input)
{
    bool wanted = input->member && !input->ended && input->credit > 0;
    if (input->pollable)
        watch_set(&input->watch, wanted ? EPOLLIN : 0);
    else if (wanted)
        timer_start(&input->again, &input->sup->loop, 0, on_readable, input);
    else
        timer_stop(&input->again);
}

static void look_again(void *input)
{
    update(input);
}

static void on_readable(void *arg)
{
    struct input *input = arg;
    char chunk[CHUNK];
    /* We have a session of our own, so the kernel would let us take what is typed to the shell. */
    if (input->is_terminal && procfs_is_in_background(input->sup->caller_pid)) {
        watch_set(&input->watch, 0);
        timer_start(&input->again, &input->sup->loop, BACKGROUND_MS, look_again, input);
        return;
    }
    ssize_t got = read(input->fd, chunk, (size_t)min(input->credit, CHUNK));
    if (got < 0 && try_again())
        return;
    input->ended = got <= 0;
    input->used |= got > 0;
    input->credit -= max(got, 0);
    send_bytes(input, (struct span){chunk, (size_t)max(got, 0)});
    update(input);
}

/* A read must not block if another program took the line, and the shell shares this one's flags. */
static int open_terminal(const mpiboot_config *config)
{
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = config_has(config, OPT_STDIN_RANK) ? open("/proc/self/fd/0", flags) : -1;
    return fd < 0 ? STDIN_FILENO : fd; /* after su, the terminal is another user's file */
}

struct input *input_new(struct supervisor *sup)
{
    struct input *input = xmalloc(sizeof *input);
    bool is_terminal = isatty(STDIN_FILENO);
    *input = (struct input){sup, .fd = is_terminal ? open_terminal(sup->config) : STDIN_FILENO,
                            .is_terminal = is_terminal,
                            .ended = is_terminal && !config_has(sup->config, OPT_STDIN_RANK),
                            .start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
    input->pollable =
        watch_start(&input->watch, &sup->loop, input->fd, EPOLLIN, on_readable, input) == 0;
    update(input);
    return input;
}

static void rewind_input(struct input *input)
{
    if (input->is_terminal) /* Ctrl-D ends only one attempt's input */
        input->ended = !config_has(input->sup->config, OPT_STDIN_RANK);
    else if (input->used && input->start >= 0 && lseek(STDIN_FILENO, input->start, SEEK_SET) >= 0)
        input->ended = false;
    else if (input->used)
        say(&input->sup->logger, MPIBOOT_EVENT_WARNING,
            "the piped input that an earlier attempt was given cannot be given again");
}

void input_start(struct input *input, const struct member *member)
{
    if (!input || !member)
        return;
    input->member = member;
    rewind_input(input);
    if (input->ended)
        send_bytes(input, (struct span){"", 0});
    input->credit = INPUT_WINDOW;
    update(input);
}

void input_credit(struct input *input, int64_t bytes)
{
    if (input && input->member && bytes > 0) {
        input->credit = min(input->credit + min(bytes, INPUT_WINDOW), INPUT_WINDOW);
        update(input);
    }
}

void input_stop(struct input *input)
{
    if (input) {
        input->member = NULL;
        update(input);
    }
}
