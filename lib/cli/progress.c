/*
 * Shows what is being waited for: as one redrawn line on a terminal, or ever rarer lines in a log.
 */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_GAP_S = 1, REMINDER_GAP_S = 60 };

static struct {
    bool drawn;
    char logged[256];
    double logged_at;
    double gap;
} progress;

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

bool can_redraw(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

void show_progress(const char *text)
{
    (can_redraw(STDERR_FILENO) ? draw_progress : log_progress)(text);
}
