#include "worker_rig.h"

#include "base/span.h"
#include "core/offload.h"
#include "fake_clock.h"

#include <unistd.h>

static struct rig *active; /* with none, the wrapped functions are the real ones */

// NOLINTBEGIN: the linker's names
typedef void work_fn(void *arg, struct buf *result);
typedef void done_fn(void *arg, bool is_whole, struct span result);
int __real_offload_start(struct offload *, struct loop *, work_fn *, done_fn *, void *);
int __wrap_offload_start(struct offload *, struct loop *, work_fn *, done_fn *, void *);
void __real_offload_abandon(struct offload *offload);
void __wrap_offload_abandon(struct offload *offload);
size_t __real_children_kill_strays(struct loop *loop);
size_t __wrap_children_kill_strays(struct loop *loop);

int __wrap_offload_start(struct offload *offload, struct loop *loop, work_fn *work, done_fn *done,
                         void *arg)
{
    if (!active)
        return __real_offload_start(offload, loop, work, done, arg);
    *offload = (struct offload){.done = done, .arg = arg};
    active->check = offload;
    active->work = work;
    return 0;
}

void __wrap_offload_abandon(struct offload *offload)
{
    if (!active)
        __real_offload_abandon(offload);
    else if (active->check == offload)
        active->check = NULL;
}

size_t __wrap_children_kill_strays(struct loop *loop)
{
    return active ? active->strays : __real_children_kill_strays(loop);
}
// NOLINTEND

static void log_word(struct buf *log, const char *word)
{
    buf_separate(log, " ");
    buf_puts(log, word);
}

static void *create(const struct engine_context *context, const struct job_spec *spec)
{
    (void)spec;
    active->engine = *context;
    return active->engine_refuses ? NULL : active;
}

static void destroy(void *self)
{
    ((struct rig *)self)->rank_count = 0;
}

static void examine(void *self, const char *directory, struct host_info *info, struct facts *facts,
                    struct buf *memo)
{
    (void)self, (void)directory, (void)info, (void)facts;
    buf_puts(memo, "examined");
}

static void recall(void *self, const char *memo)
{
    log_word(&((struct rig *)self)->engine_calls, memo);
}

static bool open_attempt(void *self)
{
    recall(self, "open");
    return !((struct rig *)self)->engine_cannot_open;
}

static void on_engine_message(void *self, const struct message *message)
{
    struct rig *rig = self;
    int64_t number = (int64_t)rig->rank_count;
    int fds[3];
    if (message->type != MSG_LAUNCH || rig->rank_count == RIG_MAX_RANKS)
        return;
    struct rank *rank =
        ranks_add(rig->engine.ranks, &(struct rank_place){number, number, 1}, NULL, fds);
    rig->ranks[rig->rank_count++] = xcheck(rank);
    for (size_t i = 0; i < COUNT(fds); i++)
        close(fds[i]);
}

static void begin(void *self)
{
    recall(self, "begin");
}

static void start_rank(void *self, void *handle, struct rank_command *command)
{
    (void)handle;
    recall(self, buf_str(&command->shared->path));
}

static void explain(void *self, struct span stderr_tail, struct fault *fault, struct buf *text)
{
    (void)stderr_tail, (void)fault, (void)text;
    recall(self, "explain");
}

static void stop(void *self)
{
    recall(self, "stop");
}

static void abandon(void *self)
{
    recall(self, "abandon");
}

static void clean_up_attempt(void *self)
{
    recall(self, "clean_up");
    ((struct rig *)self)->rank_count = 0;
}

static const enum message_type engine_messages[] = {MSG_LAUNCH, MSG_UNKNOWN};
static const struct worker_engine fake_engine = {
    false,   create,          destroy,         examine,
    recall,  open_attempt,    engine_messages, on_engine_message,
    begin,   start_rank,      explain,         stop,
    abandon, clean_up_attempt};

static const struct worker_engine *engine_for(const mpiboot_config *job)
{
    (void)job;
    return &fake_engine;
}

static void on_leader_hears(void *arg, const struct message *message)
{
    static const char *const names[UINT8_MAX + 1] = {
        [MSG_READY] = "ready",         [MSG_PLACED] = "placed",   [MSG_RANK_STARTED] = "started",
        [MSG_RANK_ENDED] = "ended",    [MSG_FAULT] = "fault",     [MSG_SIGNAL] = "signal",
        [MSG_INSPECTED] = "inspected", [MSG_STOPPED] = "stopped", [MSG_CLEANED_UP] = "cleaned_up"};
    struct rig *rig = arg;
    const struct fault *fault = &message->fault;
    if (message->type == MSG_FAULT)
        outcome_keep(&rig->fault, &(struct final){fault->status, fault->cause, fault->reason});
    if (message->type == MSG_BUSY) {
        buf_truncate(&rig->activity, 0);
        buf_puts(&rig->activity, message->text);
    }
    if (names[message->type]) {
        log_word(&rig->heard, names[message->type]);
        rig->last = *message;
    }
}

static void on_worker_hangs_up(void *arg, enum link_end how)
{
    (void)how;
    struct rig *rig = arg;
    log_word(&rig->heard, "closed");
    link_close(&rig->leader);
}

static void on_caller_hears(void *arg, const struct message *message)
{
    if (message->type == MSG_FINAL)
        outcome_keep(&((struct rig *)arg)->end, &message->final);
}

void rig_start(struct rig *rig, bool is_local)
{
    static const struct link_owner leader = {on_leader_hears, on_worker_hangs_up};
    static const struct link_owner caller = {on_caller_hears};
    struct supervisor *sup = &rig->sup;
    struct loop *loop = &sup->loop;
    /* With no private folder, the worker can write nothing. */
    *rig = (struct rig){.sup = {.scratch = {"/dev/null"}, .worker_engine_for = engine_for}};
    active = rig;
    fake_clock_start();
    signal(SIGPIPE, SIG_IGN);
    if (loop_init(loop) < 0)
        abort();

    fake_connect(&rig->to_caller, loop);
    rig->caller = link_open(loop, &rig->to_caller.ends[0].stream, &caller, rig);
    sup->caller = link_open(loop, &rig->to_caller.ends[1].stream, &caller, rig);
    fake_connect(&rig->to_leader, loop);
    rig->leader = link_open(loop, &rig->to_leader.ends[0].stream, &leader, rig);
    struct link *link = link_open(loop, &rig->to_leader.ends[1].stream, NULL, NULL);
    rig->worker = worker_new(sup, link, is_local, &(union address){0}, NULL);
}

void rig_stop(struct rig *rig)
{
    worker_free(rig->worker);
    link_close(&rig->leader);
    link_close(&rig->caller);
    link_close(&rig->sup.caller);
    fake_connection_free(&rig->to_leader);
    fake_connection_free(&rig->to_caller);
    loop_destroy(&rig->sup.loop);
    strv_free(&rig->sup.env);
    buf_free(&rig->heard);
    buf_free(&rig->activity);
    buf_free(&rig->engine_calls);
    outcome_free(&rig->fault);
    outcome_free(&rig->end);
    fake_clock_stop();
    active = NULL;
}

void rig_run(struct rig *rig, int64_t ms)
{
    for (; ms > RIG_PEER_TIMEOUT_MS / 2; ms -= RIG_PEER_TIMEOUT_MS / 2) {
        link_tell_time(rig->leader);
        fake_clock_run(&rig->sup.loop, RIG_PEER_TIMEOUT_MS / 2);
    }
    link_tell_time(rig->leader);
    fake_clock_run(&rig->sup.loop, ms);
}

void rig_queue(struct rig *rig, const struct message *message)
{
    link_set_attempt(rig->leader, rig->attempt_id);
    link_send(rig->leader, message);
}

void rig_send(struct rig *rig, const struct message *message)
{
    rig_queue(rig, message);
    rig_run(rig, 0);
}

struct message rig_job_spec(void)
{
    static const char settings[] = "grace\00010\0peer-timeout\00060\0wdir\0/";
    static const char program[] = "/bin/true";
    return (struct message){MSG_JOB_SPEC, .spec = {.name = "b",
                                                   .options = {settings, sizeof settings},
                                                   .program = {program, sizeof program},
                                                   .purpose = PURPOSE_RUN,
                                                   .has_ranks = true,
                                                   .slot_rule = "2"}};
}

void rig_finish_check(struct rig *rig)
{
    static struct buf examination; /* which is slow, and always finds the same */
    struct offload *check = rig->check;
    struct buf search = {0};
    struct buf *result =
        streq(worker_state_name(rig->worker), "preflight") ? &examination : &search;
    if (!check)
        return;
    rig->check = NULL;
    if (!result->len)
        rig->work(check->arg, result);
    check->done(check->arg, true, buf_span(result));
    buf_free(&search);
    rig_run(rig, 0);
}

void rig_signal(struct rig *rig, int signo)
{
    supervisor_act_on(&rig->sup, signo);
    rig_run(rig, 0);
}
