/*
 * mpiboot-logs FOLDER ATTEMPT_FOLDER PREFIX HOW FILTERS HOW FILTERS PATH ARG0 [ARG...]
 *
 * Makes a rank's folder of logs, sends its stdout and stderr where torchrun would, and becomes the
 * rank. Each HOW is a letter of `enum log_way`. The worker does none of this, since a file may
 * block.
 */
#include "base/error.h"
#include "base/span.h"
#include "base/strv.h"
#include "sys/file.h"
#include "sys/helpers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHUNK = 64 << 10, LONGEST_LINE = 1 << 20, FIXED_WORDS = 9 };
enum { SOURCE_FD = 3, LOG_FD, MATCHES_FD };

struct copier {
    int console;
    const char *prefix;
    struct strv filters;
    struct buf line; /* so far */
};

static _Noreturn void give_up(const char *what, const char *path)
{
    int error = errno;
    fprintf(stderr, "mpiboot: cannot %s %s: %s\n", what, path, strerror(error));
    _exit(STATUS_CANNOT_RUN);
}

static int open_log(const char *folder, const char *name, int stream)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%s.log", folder, name,
             stream == STDOUT_FILENO ? "stdout" : "stderr");
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        give_up("write", path);
    return fd;
}

/* Two commas stand for a comma in a text. */
static void split_filters(const char *text, struct strv *filters)
{
    while (*text) {
        struct buf filter = {0};
        for (; *text && (*text != ',' || text[1] == ','); text += 1 + (*text == ','))
            buf_putc(&filter, *text);
        text += *text == ',';
        strv_add(filters, buf_str(&filter));
        buf_free(&filter);
    }
}

static void end_line(struct copier *copier)
{
    struct span line = buf_span(&copier->line);
    size_t skipped = strlen(copier->prefix);
    bool matches = false;
    for (size_t i = 0; line.len > skipped && i < copier->filters.count; i++)
        matches |= span_has((struct span){line.data + skipped, line.len - skipped},
                            copier->filters.items[i]);
    if (matches)
        fd_write_all(MATCHES_FD, line); /* in one write, since all ranks here share the file */
    buf_truncate(&copier->line, 0);
}

/* No part of a line is held back, so that prompts and progress bars show. */
static void show(struct copier *copier, struct span bytes)
{
    struct buf shown = {0};
    while (bytes.len) {
        const char *end = memchr(bytes.data, '\n', bytes.len);
        size_t len = end ? (size_t)(end + 1 - bytes.data) : bytes.len;
        const char *prefix = copier->line.len ? "" : copier->prefix;
        buf_puts(&shown, prefix);
        buf_add(&shown, bytes.data, len);
        buf_puts(&copier->line, prefix);
        if (copier->line.len < LONGEST_LINE)
            buf_add(&copier->line, bytes.data, len);
        if (end)
            end_line(copier);
        bytes = (struct span){bytes.data + len, bytes.len - len};
    }
    fd_write_all(copier->console, buf_span(&shown));
    buf_free(&shown);
}

/* It ignores the signals that stop the rank, so that the rank's last words are kept. */
static _Noreturn void copy(struct copier *copier, int fds[3])
{
    for (int signo = 1; signo <= SIGRTMAX; signo++)
        signal(signo, SIG_IGN);
    for (int i = 0; i < 3; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, MATCHES_FD + 1);
    for (int i = 0; i < 3; i++)
        dup2(fds[i], SOURCE_FD + i);
    fd_close_all_but(MATCHES_FD, MATCHES_FD);
    close(STDIN_FILENO);

    bool is_logging = true;
    for (struct buf chunk = {0}; fd_read(SOURCE_FD, &chunk, CHUNK) > 0; buf_truncate(&chunk, 0)) {
        if (is_logging && fd_write_all(LOG_FD, buf_span(&chunk)) < 0) {
            fprintf(stderr, "mpiboot: this rank's log ends here: %s\n", strerror(errno));
            is_logging = false;
        }
        show(copier, buf_span(&chunk));
    }
    end_line(copier);
    _exit(EXIT_SUCCESS);
}

/* Returns the pipe to the copier, which is no child of the rank's, in case that waits for all. */
static int start_copier(char *const *argv, int stream, const char *filters)
{
    struct copier copier = {stream, argv[3]};
    split_filters(filters, &copier.filters);
    int log = open_log(argv[1], "", stream);
    int matches = *filters ? open_log(argv[2], "filtered_", stream) : log;
    int ends[2];
    int status = 0;
    pid_t parent = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (parent == 0) {
        pid_t pid = fork();
        if (pid == 0)
            copy(&copier, (int[]){ends[0], log, matches});
        _exit(pid < 0 ? errno : 0);
    }
    if (parent < 0 || waitpid(parent, &status, 0) < 0 || (errno = WEXITSTATUS(status)))
        give_up("start a process to write", argv[1]);
    strv_free(&copier.filters);
    return ends[1];
}

static int open_stream(char *const *argv, int stream)
{
    char *const *words = argv + 2 + 2 * (size_t)stream;
    switch (*words[0]) {
    case LOG_HIDDEN:
        return open("/dev/null", O_WRONLY | O_CLOEXEC);
    case LOG_TO_FILE:
        return open_log(argv[1], "", stream);
    case LOG_TO_BOTH:
        return start_copier(argv, stream, words[1]);
    default:
        return stream;
    }
}

int main(int argc, char **argv)
{
    if (argc <= FIXED_WORDS) {
        fputs("this program is only for mpiboot to run\n", stderr);
        return STATUS_BAD_INPUT;
    }
    if (*argv[1] && dir_make_all(argv[1]) < 0)
        give_up("make the folder", argv[1]);
    int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int streams[] = {open_stream(argv, STDOUT_FILENO), open_stream(argv, STDERR_FILENO)};
    dup2(streams[0], STDOUT_FILENO);
    dup2(streams[1], STDERR_FILENO);
    execv(argv[FIXED_WORDS - 1], argv + FIXED_WORDS);
    int error = errno;
    dup2(errors, STDERR_FILENO);
    errno = error;
    give_up("start", argv[FIXED_WORDS - 1]);
}
