#include "inspect/readers.h"

#include "base/clock.h"
#include "core/xalloc.h"
#include "inspect/processes.h"
#include "inspect/waits.h"
#include "sys/capture.h"
#include "sys/file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* lib/rank/shim/sitecustomize.py says what each does. */
#define ASK_SIGNAL SIGURG
#define DUMP_SIGNAL 55

enum {
    THREAD_START_MS = 300,
    ANSWER_MS = 1000,
    STARVED_MS = 3000, /* for a thread that has not been given a CPU */
    DUMP_QUIET_MS = 30,
    DUMP_MS = 300,
    TOOL_MS = 6000,
    MAX_SOURCE = 16 << 20,
    READ_SIZE = 64 << 10,
};

void readers_open(struct readers *readers, const char *fifo, const char *search_path,
                  const char *program)
{
    *readers = (struct readers){fifo ? open(fifo, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1,
                                fifo ? basename(fifo) : NULL};
    char *wider = xformat("%s:%.*s", search_path ? search_path : "/usr/bin",
                          (int)(basename(program) - program), program);
    if (find_program("py-spy", wider, NULL, &readers->py_spy) < 0)
        buf_free(&readers->py_spy);
    if (find_program("gdb", search_path, NULL, &readers->gdb) < 0)
        buf_free(&readers->gdb);
    free(wider);
}

/* ---- The Python hook ----------------------------------------------------------------------- */

static bool signal_thread(pid_t pid, pid_t thread, int signo)
{
    return syscall(SYS_tgkill, pid, thread, signo) == 0;
}

/* Returns false if nothing has come by the deadline. */
static bool read_more(int fifo, struct buf *text, int64_t deadline)
{
    return poll(&(struct pollfd){.fd = fifo, .events = POLLIN}, 1, time_left(deadline)) > 0 &&
           fd_read(fifo, text, READ_SIZE) > 0;
}

/* An earlier answer may have come too late for whoever asked. */
static void drain(int fifo)
{
    struct buf stale = {0};
    while (fd_read(fifo, &stale, READ_SIZE) > 0)
        buf_truncate(&stale, 0);
    buf_free(&stale);
}

static bool has_hook(pid_t pid)
{
    return procfs_catches(pid, DUMP_SIGNAL) && procfs_program_has(pid, "python");
}

static bool wakes_on_any_signal(pid_t pid)
{
    return procfs_sleeps_in(pid, "sys_pause") || procfs_sleeps_in(pid, "sigsuspend");
}

static pid_t start_thread(pid_t pid)
{
    pid_t thread = 0;
    kill(pid, ASK_SIGNAL);
    for (int64_t deadline = now_ms() + THREAD_START_MS; !thread && now_ms() < deadline;) {
        poll(NULL, 0, (int)(THREAD_START_MS - time_left(deadline)) / 2 + 2);
        thread = procfs_thread_named(pid, STACK_THREAD);
    }
    return thread;
}

static bool ask_thread(int fifo, pid_t pid, pid_t thread, struct stack *stack)
{
    char head[32];
    char end[32];
    snprintf(head, sizeof head, "@stack %d\n", (int)pid);
    snprintf(end, sizeof end, "\n@end %d\n", (int)pid);
    struct buf text = {0};
    const char *start = NULL;
    char *stop = NULL;
    int64_t asked_at = now_ms();
    for (bool waits = signal_thread(pid, thread, ASK_SIGNAL); waits && !stop;) {
        waits = read_more(fifo, &text, now_ms() + ANSWER_MS) || procfs_usage(thread).state == 'R';
        waits &= now_ms() < asked_at + STARVED_MS;
        start = strstr(buf_str(&text), head);
        stop = start ? strstr(start, end) : NULL;
    }
    if (stop)
        stop[1] = '\0';
    bool is_read = stop && stack_read_python(stack, start + strlen(head));
    buf_free(&text);
    return is_read;
}

static void read_source(pid_t pid, const char *file, struct buf *source)
{
    bool is_command = streq(file, "<string>");
    char *path = is_command     ? xformat("/proc/%d/cmdline", (int)pid)
                 : *file == '/' ? xstrdup(file)
                                : xformat("/proc/%d/cwd/%s", (int)pid, file);
    file_read(path, source, MAX_SOURCE);
    const char *flag = is_command ? memmem(buf_str(source), source->len, "\0-c", 4) : NULL;
    if (is_command)
        buf_drop(source, flag ? (size_t)(flag + 4 - source->data) : source->len);
    free(path);
}

static void name_call_from_source(pid_t pid, struct stack *stack)
{
    const struct frame *frame = stack->frames;
    while (frame + 1 < stack->frames + stack->count && starts_with(frame->file, "<frozen "))
        frame++;
    struct buf source = {0};
    read_source(pid, frame->file, &source);
    const char *line = buf_str(&source);
    for (long number = 1; number < frame->line && *line; number++)
        line += strcspn(line, "\n") + (strchr(line, '\n') != NULL);
    snprintf(stack->call, sizeof stack->call, "%s",
             wait_in_source((struct span){line, strcspn(line, "#\n")}));
    buf_free(&source);
}

/*
 * faulthandler reads the main thread's frames from a signal handler, which can crash a process that
 * is changing them. It is safe once Python has had time to answer and has not, since the thread is
 * then inside a native call. That is not so if the process is starved of CPU, or if the hook's
 * thread has run and failed. faulthandler keeps the FIFO's number, which a program may have reused.
 */
static bool can_force_dump(const struct readers *readers, pid_t pid, pid_t thread)
{
    bool is_in_doubt =
        thread ? procfs_usage(thread).state != 'S' || procfs_sleeps_in(thread, "sigtimedwait")
               : procfs_pending_signals(pid) >> (ASK_SIGNAL - 1) & 1;
    return !is_in_doubt && procfs_usage(pid).state != 'D' && has_hook(pid) &&
           procfs_has_open(pid, readers->fifo_name);
}

static bool force_dump(int fifo, pid_t pid, struct stack *stack)
{
    struct buf text = {0};
    if (!signal_thread(pid, pid, DUMP_SIGNAL))
        return false;
    for (int64_t wait = DUMP_MS; read_more(fifo, &text, now_ms() + wait);)
        wait = DUMP_QUIET_MS;
    bool is_read = stack_read_python(stack, buf_str(&text));
    if (is_read)
        name_call_from_source(pid, stack);
    buf_free(&text);
    return is_read;
}

bool read_by_hook(const struct readers *readers, pid_t pid, pid_t *thread, struct stack *stack)
{
    if (readers->fifo < 0 || procfs_is_stopped(pid))
        return false;
    if (!*thread && !(*thread = procfs_thread_named(pid, STACK_THREAD))) {
        if (!has_hook(pid) || wakes_on_any_signal(pid))
            return false;
        *thread = start_thread(pid);
    }
    drain(readers->fifo);
    return (*thread && ask_thread(readers->fifo, pid, *thread, stack)) ||
           (can_force_dump(readers, pid, *thread) && force_dump(readers->fifo, pid, stack));
}

/* ---- Other programs ------------------------------------------------------------------------ */

/* A tracer that is killed as it attaches can leave its target stopped. */
static void run_tracer(pid_t pid, char *const *argv, struct buf *out)
{
    bool was_stopped = procfs_is_stopped(pid);
    if (capture_in((char *[]){"LC_ALL=C", NULL}, argv, TOOL_MS, out) < 0 && !was_stopped &&
        procfs_is_stopped(pid))
        kill(pid, SIGCONT);
}

static bool run_py_spy(const struct readers *readers, pid_t pid, uint64_t thread, char *how,
                       struct stack *stack)
{
    if (!readers->py_spy.len || !procfs_program_has(pid, "python"))
        return false;
    struct buf text = {0};
    char *number = xformat("%d", (int)pid);
    run_tracer(pid, (char *[]){readers->py_spy.data, "dump", "--json", how, "--pid", number, NULL},
               &text);
    bool is_read = stack_read_py_spy(stack, buf_str(&text), pid, thread);
    free(number);
    buf_free(&text);
    return is_read;
}

static bool can_pause(pid_t pid)
{
    char state = procfs_usage(pid).state;
    return state == 'R' || state == 'S';
}

bool read_by_py_spy(const struct readers *readers, pid_t pid, uint64_t thread, struct stack *stack)
{
    return can_pause(pid) && run_py_spy(readers, pid, thread, "--native", stack);
}

bool read_by_py_spy_unpaused(const struct readers *readers, pid_t pid, struct stack *stack)
{
    return run_py_spy(readers, pid, 0, "--nonblocking", stack);
}

/*
 * gdb gets no variables, so it neither fetches symbols from a server nor runs the user's scripts.
 * Of Python it would show only the interpreter, after pausing it for seconds to load its libraries.
 */
bool read_by_gdb(const struct readers *readers, pid_t pid, struct stack *stack)
{
    if (!readers->gdb.len || !can_pause(pid) || procfs_is_shell(pid) ||
        procfs_program_has(pid, "python"))
        return false;
    struct buf text = {0};
    char *number = xformat("%d", (int)pid);
    run_tracer(pid,
               (char *[]){readers->gdb.data, "-nx", "-batch", "-iex", "set auto-load off", "-ex",
                          "set print address off", "-ex", "set print frame-arguments none", "-ex",
                          "backtrace 100", "-p", number, NULL},
               &text);
    bool is_read = stack_read_gdb(stack, buf_str(&text));
    free(number);
    buf_free(&text);
    return is_read;
}
