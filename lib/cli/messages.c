/* mpiboot's own words, on stderr. Progress is one redrawn line on a terminal, and rare in a log. */
#include "cli/cli.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_GAP_S = 1,
    REMINDER_GAP_S = 60,
    BLOCKED_MS = 1000,
};

static struct {
    bool drawn;
    char logged[256];
    double logged_at;
    double gap;
} progress;

/* A reader that has stopped must not keep a finished job from exiting. */
static bool can_write(void)
{
    struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&errors, 1, BLOCKED_MS) != 0;
}

void clear_progress(void)
{
    if (progress.drawn)
        fputs("\r\033[K", stderr);
    progress.drawn = false;
}

static void draw_progress(const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int room = size.ws_col > 20 ? size.ws_col - (int)sizeof "mpiboot: " : 70;
    fprintf(stderr, "\rmpiboot: %.*s\033[K", room, text);
    progress.drawn = true;
}

static void log_progress(const char *text)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    bool changed = strncmp(text, progress.logged, sizeof progress.logged - 1) != 0;
    if (now < progress.logged_at + (changed ? progress.gap : REMINDER_GAP_S))
        return;

    fprintf(stderr, "mpiboot: %s\n", text);
    snprintf(progress.logged, sizeof progress.logged, "%s", text);
    progress.logged_at = now;
    progress.gap = progress.gap ? 2 * progress.gap : FIRST_GAP_S;
    if (progress.gap > REMINDER_GAP_S)
        progress.gap = REMINDER_GAP_S;
}

void show_event(const mpiboot_event *event, void *invocation)
{
    bool is_message = event->kind == MPIBOOT_EVENT_DEBUG || event->kind == MPIBOOT_EVENT_INFO ||
                      event->kind == MPIBOOT_EVENT_WARNING;
    if (event->kind == MPIBOOT_EVENT_PROGRESS) {
        const char *term = getenv("TERM");
        bool redraw = isatty(STDERR_FILENO) && !(term && strcmp(term, "dumb") == 0);
        (redraw ? draw_progress : log_progress)(event->text);
    } else if (event->kind == MPIBOOT_EVENT_TABLE && !((struct invocation *)invocation)->json) {
        clear_progress();
        fputs(event->text, stdout);
        fflush(stdout);
    } else if (is_message && can_write()) {
        clear_progress();
        fprintf(stderr, "mpiboot: %s%s\n", event->kind == MPIBOOT_EVENT_WARNING ? "warning: " : "",
                event->text);
    }
}

int complain(int status, const char *hint, const char *fmt, ...)
{
    char *reason;
    va_list args;
    va_start(args, fmt);
    int made = vasprintf(&reason, fmt, args);
    va_end(args);

    clear_progress();
    if (can_write())
        fprintf(stderr, "mpiboot: %s%s%s%s\n", made < 0 ? "out of memory" : reason,
                *hint ? " (hint: " : "", hint, *hint ? ")" : "");
    if (made >= 0)
        free(reason);
    return status;
}

int complain_of(mpiboot_error *error)
{
    int status = complain(mpiboot_error_status(error), mpiboot_error_hint(error), "%s",
                          mpiboot_error_message(error));
    mpiboot_error_free(error);
    return status;
}

int print_result(const char *text)
{
    if (!text)
        return complain(STATUS_FAULT, "", "out of memory");
    if (puts(text) == EOF || fflush(stdout) == EOF)
        return complain(STATUS_FAULT, "", "cannot write the result: %s", strerror(errno));
    return 0;
}
