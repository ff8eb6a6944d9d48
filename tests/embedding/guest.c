/* A threaded program that embeds the library. Its argument names what to check. */
#include <dirent.h>
#include <mpiboot.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(int passed, const char *condition, int line)
{
    if (!passed) {
        fprintf(stderr, "line %d: %s\n", line, condition);
        abort();
    }
}

struct run {
    mpiboot_job *job;
    char output[256];
    int started, ended, statuses;
    int pid; /* of rank 1 */
};

static void on_event(const mpiboot_event *event, void *data)
{
    struct run *run = data;
    run->started += event->kind == MPIBOOT_EVENT_RANK_STARTED;
    run->ended += event->kind == MPIBOOT_EVENT_RANK_ENDED;
    run->statuses += event->kind == MPIBOOT_EVENT_RANK_ENDED ? event->status : 0;
    if (event->kind == MPIBOOT_EVENT_RANK_STARTED && event->rank == 1)
        run->pid = event->pid;
    size_t used = strlen(run->output);
    if (event->kind == MPIBOOT_EVENT_STDOUT && event->rank == 1)
        snprintf(run->output + used, sizeof run->output - used, "%.*s", (int)event->size,
                 event->text);
}

static void start(struct run *run, const char *script)
{
    mpiboot_config *config;
    *run = (struct run){0};
    CHECK(mpiboot_config_new(&config, NULL) == MPIBOOT_OK);
    CHECK(mpiboot_config_set(config, "np", "2", NULL) == MPIBOOT_OK);
    CHECK(mpiboot_config_set(config, "wdir", "/usr", NULL) == MPIBOOT_OK);
    CHECK(mpiboot_config_set_program(config, (const char *[]){"sh", "-c", script, NULL}, NULL) ==
          MPIBOOT_OK);
    mpiboot_config_set_listener(config, on_event, run);
    mpiboot_config_set_sink(config, on_event, run);
    CHECK(mpiboot_job_start(&run->job, config, NULL) == MPIBOOT_OK);
    mpiboot_config_free(config);
}

static void start_idle(struct run *run)
{
    start(run, "exec sleep 9999");
    while (run->started < 2)
        CHECK(mpiboot_job_wait(run->job, 10, NULL) == MPIBOOT_PENDING);
    CHECK(mpiboot_job_outcome(run->job) == NULL);
}

static void finish(struct run *run, int status, const char *result)
{
    while (mpiboot_job_wait(run->job, -1, NULL) == MPIBOOT_PENDING)
        continue;
    const mpiboot_outcome *outcome = mpiboot_job_outcome(run->job);
    CHECK(outcome && outcome->status == status && strcmp(outcome->result, result) == 0);
    CHECK(strstr(outcome->report, outcome->cause) != NULL);
    mpiboot_job_free(run->job);
}

/* All about the process that a guest must leave alone, as text. */
static void describe_process(char *text, size_t size)
{
    FILE *out = fmemopen(text, size, "w");
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int signo = 1; signo < SIGSYS; signo++) {
        struct sigaction action = {0};
        sigaction(signo, NULL, &action);
        fprintf(out, "%d%d%d ", sigismember(&mask, signo), action.sa_handler == SIG_DFL,
                action.sa_handler == SIG_IGN);
    }
    DIR *fds = opendir("/proc/self/fd");
    CHECK(fds != NULL);
    for (struct dirent *entry; (entry = readdir(fds));)
        fprintf(out, "%s ", entry->d_name);
    closedir(fds);
    char directory[4096];
    fprintf(out, "%s ", getcwd(directory, sizeof directory));
    for (char **entry = environ; *entry; entry++)
        fprintf(out, "%s ", *entry);
    fclose(out);
}

static void *run_one_job(void *unused)
{
    struct run run;
    start(&run, "echo $RANK in $PWD");
    finish(&run, 0, "succeeded");
    CHECK(strcmp(run.output, "1 in /usr\n") == 0 && run.started == 2 && run.ended == 2);
    return unused;
}

static void wait_for_nobody(void)
{
    mpiboot_config *config;
    mpiboot_readiness *readiness;
    mpiboot_error *error = NULL;
    CHECK(mpiboot_config_new(&config, NULL) == MPIBOOT_OK);
    CHECK(mpiboot_config_set(config, "hosts", "127.0.0.1", NULL) == MPIBOOT_OK);
    CHECK(mpiboot_readiness_start(&readiness, config, NULL) == MPIBOOT_OK);
    mpiboot_config_free(config);
    CHECK(mpiboot_readiness_wait(readiness, 50, NULL) == MPIBOOT_PENDING);
    mpiboot_readiness_cancel(readiness);
    CHECK(mpiboot_readiness_wait(readiness, -1, &error) == MPIBOOT_E_CANCELLED);
    CHECK(mpiboot_error_code(error) == MPIBOOT_E_CANCELLED &&
          !mpiboot_readiness_probe(readiness, 0)->ready);
    mpiboot_error_free(error);
    mpiboot_readiness_free(readiness);
}

static void manners(void)
{
    static char before[1 << 16];
    static char after[sizeof before];
    pid_t own_child = fork();
    if (own_child == 0)
        _exit(42);
    describe_process(before, sizeof before);

    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, run_one_job, NULL);
    wait_for_nobody();
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);

    describe_process(after, sizeof after);
    CHECK(strcmp(before, after) == 0);
    int status;
    CHECK(wait(&status) == own_child && WEXITSTATUS(status) == 42 && wait(&status) == -1);
}

static void sigchld_ignored(void)
{
    struct run run;
    signal(SIGCHLD, SIG_IGN);
    start(&run, "exit 7");
    finish(&run, 7, "failed");
    run_one_job(NULL);
}

static struct run cancelled;

static void *cancel_it(void *unused)
{
    mpiboot_job_cancel(cancelled.job);
    return unused;
}

static void cancel_in_handler(int signo)
{
    (void)signo;
    mpiboot_job_cancel(cancelled.job);
}

static void cancel(void)
{
    pthread_t thread;
    start_idle(&cancelled);
    pthread_create(&thread, NULL, cancel_it, NULL);
    while (mpiboot_job_wait(cancelled.job, -1, NULL) == MPIBOOT_PENDING)
        continue;
    pthread_join(thread, NULL);
    finish(&cancelled, 143, "stopped");
    CHECK(cancelled.statuses == 2 * 143);

    start_idle(&cancelled);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = cancel_in_handler}, NULL);
    raise(SIGALRM);
    finish(&cancelled, 143, "stopped");

    start(&cancelled, "exec sleep 9999"); /* before it has begun */
    mpiboot_job_cancel(cancelled.job);
    finish(&cancelled, 143, "stopped");
}

static void *start_in_thread(void *run)
{
    start(run, "sleep 0.3; echo alive");
    return NULL;
}

static void own_loop(void)
{
    struct run run;
    pthread_t thread;
    pthread_create(&thread, NULL, start_in_thread, &run);
    pthread_join(thread, NULL); /* the job must outlive the thread */
    while (mpiboot_job_wait(run.job, 0, NULL) == MPIBOOT_PENDING)
        CHECK(poll(&(struct pollfd){.fd = mpiboot_job_fd(run.job), .events = POLLIN}, 1, -1) == 1);
    finish(&run, 0, "succeeded");
    CHECK(strcmp(run.output, "alive\n") == 0);
}

static void freed_early(void)
{
    struct run run;
    start_idle(&run);
    if (fork() == 0) {
        mpiboot_job_free(run.job);
        _exit(0);
    }
    wait(NULL);
    CHECK(mpiboot_job_wait(run.job, 200, NULL) == MPIBOOT_PENDING && run.ended == 0);
    mpiboot_job_free(run.job);

    start(&run, "yes"); /* with output that nobody took */
    while (!run.output[0])
        mpiboot_job_wait(run.job, 10, NULL);
    mpiboot_job_free(run.job);
}

static void closed_descriptors(void)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    run_one_job(NULL);
}

/* A forked worker keeps the job's descriptors open, until its standard input ends. */
static void killed(void)
{
    struct run run;
    start_idle(&run);
    if (fork() == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1);
        _exit(0);
    }
    raise(SIGKILL);
}

static void *ask_for_stacks(void *job)
{
    mpiboot_snapshot *snapshot;
    CHECK(mpiboot_job_stacks(&snapshot, job, 1, NULL) == MPIBOOT_OK);
    CHECK(strstr(mpiboot_snapshot_json(snapshot), "\"suspects\": [1]") != NULL);
    CHECK(strstr(mpiboot_snapshot_text(snapshot), "Suspect: rank 1. It is stopped.") != NULL);
    mpiboot_snapshot_free(snapshot);
    mpiboot_job_signal(job, SIGKILL);
    return NULL;
}

static void asked(void)
{
    struct run run;
    mpiboot_snapshot *snapshot;
    start(&run, "exec sleep 9999");
    CHECK(mpiboot_job_status(&snapshot, run.job, NULL) == MPIBOOT_OK); /* before any wait */
    mpiboot_snapshot_free(snapshot);
    while (run.started < 2)
        mpiboot_job_wait(run.job, 10, NULL);

    char rank[64];
    snprintf(rank, sizeof rank, "\"pid\": %d, \"state\": \"stopped\"", run.pid);
    CHECK(run.pid > 1 && kill(run.pid, SIGSTOP) == 0);
    CHECK(mpiboot_job_status(&snapshot, run.job, NULL) == MPIBOOT_OK);
    CHECK(strstr(mpiboot_snapshot_json(snapshot), rank) != NULL);
    mpiboot_snapshot_free(snapshot);

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, ask_for_stacks, run.job) == 0);
    while (mpiboot_job_wait(run.job, -1, NULL) == MPIBOOT_PENDING)
        continue;
    pthread_join(thread, NULL);
    CHECK(mpiboot_job_status(&snapshot, run.job, NULL) == MPIBOOT_E_INVALID && !snapshot);
    mpiboot_job_free(run.job);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {
        {"manners", manners},
        {"sigchld-ignored", sigchld_ignored},
        {"cancel", cancel},
        {"own-loop", own_loop},
        {"closed-descriptors", closed_descriptors},
        {"asked", asked},
        {"killed", killed},
        {"freed-early", freed_early},
    };
    for (size_t i = 0; argc == 2 && i < sizeof checks / sizeof *checks; i++) {
        if (strcmp(argv[1], checks[i].name) == 0) {
            checks[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
