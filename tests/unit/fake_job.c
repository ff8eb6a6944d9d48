#include "fake_job.h"

#include "base/clock.h"
#include "base/error.h"
#include "fake_clock.h"
#include "hosts/job_size.h"

#include <signal.h>
#include <sys/wait.h>

enum { LONGEST_JOB_MS = 600000, IDLE_STEP_MS = 250 };

static struct fake_job fake;
static struct relay *relay;
static const struct leader_engine_context *context;
static bool engine_has_ended;

/* ---- Workers ------------------------------------------------------------------------------- */

static void on_message(void *arg, const struct message *message)
{
    struct fake_worker *worker = arg;
    if (message->type == MSG_FINAL)
        worker->told = message->final.status;
    message_encode(message, &worker->inbox);
}

void fake_worker_die(struct fake_worker *worker)
{
    link_close(&worker->link);
    buf_free(&worker->inbox);
    worker->running = 0;
    worker->was_out_of_touch |= worker->told == NOT_TOLD;
}

static void on_leader_lost(void *worker, enum link_end how)
{
    (void)how;
    fake_worker_die(worker);
}

static void come(struct fake_worker *worker)
{
    static const struct link_owner owner = {on_message, on_leader_lost};
    struct loop *loop = &fake.sup.loop;
    worker->has_come = true;
    fake_connect(&worker->connection, loop);
    member_connect(roster_at(context->roster, worker->index), &worker->connection.ends[0].stream);
    worker->link = xcheck(link_open(loop, &worker->connection.ends[1].stream, &owner, worker));
    fake_worker_send(worker, MESSAGE(MSG_HELLO, .hello = {PROTOCOL_VERSION, MPIBOOT_VERSION}));
}

void fake_worker_send(struct fake_worker *worker, const struct message *message)
{
    link_send(worker->link, message);
}

static int next_rank(const struct fake_worker *worker)
{
    return worker->first_rank + worker->running - 1;
}

static void end_rank(struct fake_worker *worker, int wait_status)
{
    fake_worker_send(worker,
                     MESSAGE(MSG_DATA, .data = {next_rank(worker), STREAM_OUT, {"a\n", 2}}));
    fake_worker_send(worker,
                     MESSAGE(MSG_RANK_ENDED, .ended = {next_rank(worker), wait_status, now_us()}));
    worker->running--;
}

static void finish_rank(struct fake_worker *worker)
{
    end_rank(worker, 0);
    if (++fake.successes == fake.ranks && !fake.engine_hangs)
        fake_worker_send(&fake.workers[0], MESSAGE(MSG_MPI_ENDED));
}

static void stop_ranks(struct fake_worker *worker)
{
    while (worker->running)
        end_rank(worker, fake.ranks_save ? 0 : W_EXITCODE(0, SIGTERM));
}

void fake_worker_preempt(struct fake_worker *worker)
{
    fake_worker_send(worker, MESSAGE(MSG_FAULT, .fault = {CAUSE_SIGNAL, STATUS_SIGNAL + SIGTERM,
                                                          NO_RANK, now_us(), "stopped", ""}));
    worker->has_given_notice = true;
    stop_ranks(worker);
}

void fake_worker_return(struct fake_worker *worker)
{
    if (!worker->has_come || worker->link || fake.state >= JOB_DRAINING ||
        roster_at(context->roster, worker->index)->presence != MEMBER_ABSENT)
        return;
    fake_connection_free(&worker->connection);
    buf_free(&worker->inbox);
    *worker = (struct fake_worker){worker->index, .told = NOT_TOLD};
}

void fake_worker_fail_rank(struct fake_worker *worker, bool is_explained,
                           enum confidence confidence)
{
    if (!worker->running)
        return;
    if (is_explained)
        fake_worker_send(worker,
                         MESSAGE(MSG_FAULT, .fault = {CAUSE_RANK, 3, next_rank(worker), now_us(),
                                                      "a rank failed", "", confidence}));
    end_rank(worker, W_EXITCODE(3, 0));
}

static void send_ready(struct fake_worker *worker)
{
    fake_worker_send(worker, MESSAGE(MSG_READY, .ready = {"10.0.0.1", FAKE_RANKS_EACH, "{}"}));
}

static void obey(struct fake_worker *worker, const struct message *message)
{
    int64_t id = message->request_id;
    if (message->attempt_id)
        link_set_attempt(worker->link, worker->attempt_id = message->attempt_id);
    switch (message->type) {
    case MSG_JOB_SPEC:
        if (worker->index)
            link_keep_alive(worker->link, config_number(fake.sup.config, OPT_PEER_TIMEOUT));
        if (worker->index && job_recovers(fake.sup.config))
            link_use_lease(worker->link);
        if (worker->index)
            send_ready(worker);
        break;
    case MSG_PEER:
        send_ready(worker);
        break;
    case MSG_TRY_PEERS:
        fake_worker_send(worker, MESSAGE(MSG_PEERS_TRIED, .request_id = id));
        break;
    case MSG_CHECK_HEALTH:
        fake_worker_send(
            worker, MESSAGE(MSG_HEALTH, .request_id = id, .text = worker->is_ill ? "ill" : ""));
        break;
    case MSG_LAUNCH:
        for (int64_t i = 0; i < FAKE_RANKS_EACH; i++)
            fake_worker_send(worker, MESSAGE(MSG_PLACED, .placed = {worker->first_rank + i}));
        break;
    case MSG_GO:
        worker->running = worker->first_rank == NO_RANK ? 0 : FAKE_RANKS_EACH;
        break;
    case MSG_STOP:
        stop_ranks(worker);
        fake_worker_send(worker, MESSAGE(MSG_STOPPED, .request_id = id));
        break;
    case MSG_CLEAN_UP:
        fake_worker_send(worker, MESSAGE(MSG_CLEANED_UP, .request_id = id));
        break;
    case MSG_AWAIT_LEADER:
        fake_worker_die(worker);
        break;
    case MSG_FINAL:
        worker->running = 0;
        link_close(&worker->link);
        break;
    default:
        break;
    }
}

bool fake_worker_obey(struct fake_worker *worker)
{
    struct message message;
    if (!worker->has_come && worker->index && fake.state < JOB_DRAINING && !worker->is_frozen) {
        come(worker);
        return true;
    }
    ssize_t size = message_decode(&message, buf_span(&worker->inbox));
    if (size <= 0 || !worker->link || worker->is_frozen)
        return false;
    obey(worker, &message);
    buf_drop(&worker->inbox, (size_t)min(size, (int64_t)worker->inbox.len));
    return true;
}

bool fake_worker_step(struct fake_worker *worker)
{
    if (fake_worker_obey(worker))
        return true;
    if (!worker->running || worker->is_frozen)
        return false;
    finish_rank(worker);
    return true;
}

void fake_worker_cut(struct fake_worker *worker, bool is_cut)
{
    if (worker->has_come)
        fake_cut(&worker->connection, is_cut);
}

/* ---- Transports and the engine ------------------------------------------------------------- */

static void start_local(struct link_transport *transport)
{
    (void)transport;
    come(&fake.workers[0]);
}

static struct link_transport *open_local(struct supervisor *sup, struct roster *roster,
                                         struct fault_sink faults, mpiboot_error **err)
{
    static struct link_transport local = {start_local};
    (void)sup, (void)roster, (void)faults, (void)err;
    return &local;
}

static struct link_transport *open_remote(struct supervisor *sup, struct roster *roster,
                                          struct fault_sink faults, mpiboot_error **err)
{
    static struct link_transport remote = {.hint = "", .is_dialled = true};
    (void)sup, (void)roster, (void)faults, (void)err;
    return &remote;
}

static void *create(const struct leader_engine_context *given)
{
    context = given;
    return NULL;
}

static void abandon(void *engine, struct buf *waiting_for)
{
    (void)engine;
    buf_puts(waiting_for, fake.engine_hangs ? "hanging" : "");
}

static struct job_spec job_spec(void *engine, const struct member *member)
{
    (void)engine;
    return (struct job_spec){member->name};
}

static void complete_facts(void *engine)
{
    (void)engine;
}

static void plan(void *engine)
{
    (void)engine;
    if (!fake.engine_hangs)
        context->on_planned(context->arg, (int)context->lineup->hosts->count * FAKE_RANKS_EACH);
}

static struct span prefix(void *engine)
{
    (void)engine;
    return (struct span){"", 0};
}

static void launch(void *engine, const struct attempt *attempt)
{
    (void)engine, (void)attempt;
    const struct lineup *lineup = context->lineup;
    for (size_t i = 0; i < FAKE_HOSTS; i++) {
        fake.ran_two_attempts_at_once |= fake.workers[i].running > 0;
        fake.workers[i].first_rank = NO_RANK;
    }
    fake.ranks = (int)lineup->hosts->count * FAKE_RANKS_EACH;
    fake.attempts++;
    fake.successes = 0;
    engine_has_ended = false;
    for (size_t i = 0; i < lineup->hosts->count; i++) {
        fake.workers[lineup->members[i]->index].first_rank = (int)i * FAKE_RANKS_EACH;
        link_send(lineup->members[i]->link, MESSAGE(MSG_LAUNCH));
    }
}

static void take_message(void *engine, struct member *member, const struct message *message)
{
    (void)engine, (void)member;
    if (message->type == MSG_MPI_ENDED) {
        engine_has_ended = true;
        context->on_ended(context->arg);
    } else if (message->type == MSG_ABORTING) {
        raise_fault(context->faults, &(struct fault){CAUSE_LAUNCHER, STATUS_FAULT, NO_RANK,
                                                     now_us(), "aborted", "", CONFIDENCE_NONE});
    }
}

static bool has_ended(void *engine)
{
    (void)engine;
    return engine_has_ended;
}

static void *create_engine(const struct leader_engine_context *given, const struct job_plan *unused)
{
    (void)given, (void)unused;
    return NULL;
}

static const struct leader_engine fake_engine = {"fake", "the engine", "",       create_engine,
                                                 launch, take_message, has_ended};

static void prepare(void *planner)
{
    (void)planner;
    if (fake.engine_hangs)
        return;
    context->on_chosen(context->arg, &fake_engine, NULL);
    context->on_prepared(context->arg);
}

static int before_go(void *planner, const struct attempt *attempt)
{
    (void)planner, (void)attempt;
    return 0;
}

static void serve_code(void *planner, const struct member *member, const struct message *message,
                       int64_t began)
{
    (void)planner, (void)member, (void)message, (void)began;
}

static const struct planner fake_planner = {create, prepare, abandon,   job_spec,  complete_facts,
                                            plan,   prefix,  before_go, serve_code};

/* ---- The outside --------------------------------------------------------------------------- */

static bool finish_output(struct relay *unused, bool more_to_say)
{
    (void)unused, (void)more_to_say;
    return !fake.reader_is_blocked;
}

static void publish(struct supervisor *sup, struct outcome *outcome, json_t *report)
{
    (void)sup;
    if (fake.status_sent == NOT_TOLD)
        fake.status_sent = outcome->final.status;
    json_decref(report);
}

static void finish(struct supervisor *sup, const struct outcome *outcome)
{
    (void)sup;
    outcome_keep(&fake.outcome, &outcome->final);
}

static void introduce(const struct supervisor *sup, const char *remark)
{
    (void)sup, (void)remark;
}

static void on_change(int from, int to)
{
    fake.has_been[from][to] = true;
    fake.state = (enum job_state)to;
}

static void ignore(void *arg)
{
    (void)arg;
}

struct fake_job *fake_job_new(mpiboot_config *config, mpiboot_hosts *hosts,
                              const struct task_type *task)
{
    static const struct relay_owner owner = {ignore, ignore};
    fake_clock_start();
    fake.sup =
        (struct supervisor){.began = now_ms(), .config = config, .hosts = hosts, .has_sink = true};
    relay = relay ? relay : relay_new(&fake.sup, &owner, NULL);
    for (size_t i = 0; i < FAKE_HOSTS; i++)
        fake.workers[i] = (struct fake_worker){i, .told = NOT_TOLD};
    fake.attempts = fake.ranks = fake.successes = 0;
    fake.ran_two_attempts_at_once = false;
    fake.status_sent = NOT_TOLD;
    struct job_parts parts = {
        &fake.sup, open_local, open_remote,   &fake_planner, task ? task : &task_run,
        relay,     NULL,       finish_output, publish,       finish,
        introduce, on_change};
    fake.job = job_new(&parts, NULL);
    return &fake;
}

void fake_job_free(void)
{
    job_free(fake.job);
    for (size_t i = 0; i < FAKE_HOSTS; i++) {
        fake_worker_die(&fake.workers[i]);
        fake_connection_free(&fake.workers[i].connection);
    }
    outcome_free(&fake.outcome);
    fake.engine_hangs = fake.reader_is_blocked = fake.ranks_save = false;
    fake_clock_stop();
}

void fake_job_wait(int64_t ms)
{
    fake_clock_run(&fake.sup.loop, ms);
}

bool fake_job_run_until(enum job_state state)
{
    while (fake.state != state && fake.state != JOB_DONE &&
           now_ms() < fake.sup.began + LONGEST_JOB_MS) {
        bool stepped = false;
        for (size_t i = 0; i < FAKE_HOSTS; i++)
            stepped |= fake_worker_step(&fake.workers[i]);
        fake_job_wait(stepped ? 0 : IDLE_STEP_MS);
    }
    return fake.state == state;
}
