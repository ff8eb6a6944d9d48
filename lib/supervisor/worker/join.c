/*
 * A joined worker's way in, and back in after it has lost its leader: dial the leader until it
 * answers, prove the secret, and say hello.
 */
#include "worker/worker.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "core/faults.h"
#include "hosts/job_size.h"
#include "hosts/progress.h"
#include "mpirun/direct.h"
#include "sys/dial.h"
#include "sys/file.h"
#include "tls/tls.h"
#include "worker/check.h"
#include "worker/program.h"
#include "worker/redial.h"
#include "worker/state.h"

enum {
    HANDSHAKE_LIMIT_MS = 30000,
    PAUSE_MS = 150,
    STRANGER_PAUSE_MS = 1000,
    SELF_CHECK_MS = 500,     /* a worker that has joined by then needs no check of its own */
    HOPELESS_WAIT_MS = 5000, /* for a leader to tell, when the job cannot run here anyway */
};

/* There is one in a process. */
static struct join {
    struct worker *worker;
    struct supervisor *sup;
    int64_t began;
    struct tls_context *tls;
    struct dial dial;
    struct stream *stream;
    struct link *link;
    const char *setback; /* why the last connection came to nothing */
    bool warned;
    union address leader_address;
    struct check check;
    struct outcome obstacle; /* why the job cannot run here, if the check found that */
    struct outcome loss;     /* of the last leader, while another is sought */
    int64_t rejoin_ms;
    struct redial redial;
    struct worker_dialler dialler;
    struct timer check_delay, handshake, progress, deadline;
} the_join;

static void hang_up(struct join *join)
{
    if (join->stream)
        join->stream->close(join->stream);
    join->stream = NULL;
    link_close(&join->link);
    dial_stop(&join->dial);
    timer_stop(&join->handshake);
}

static void stop(struct join *join)
{
    hang_up(join);
    check_abandon(&join->check);
    timer_stop(&join->check_delay);
    timer_stop(&join->progress);
    timer_stop(&join->deadline);
}

static void end(struct join *join, struct final final)
{
    stop(join);
    supervisor_end(join->sup, &final);
}

static void try_again_later(struct join *join, const char *setback, int64_t pause)
{
    hang_up(join);
    join->setback = setback;
    join->dial.error = NULL;
    dial_again(&join->dial, pause);
}

static void describe(const struct join *join, struct buf *out)
{
    const struct dial *dial = &join->dial;
    buf_printf(out, "the leader, %s, at port %d (", dial->host, dial->port);
    if (dial->error)
        buf_printf(out, "%s: %s)", dial->resolved ? "connecting" : "looking up its name",
                   dial->error);
    else
        buf_printf(out, "%s)",
                   join->setback     ? join->setback
                   : !dial->resolved ? "looking up its name: no answer"
                   : join->link      ? "checking in: no answer"
                   : join->stream    ? "shaking hands: no answer"
                                     : "connecting: no answer");
}

static void on_first_message(void *arg, const struct message *message)
{
    struct join *join = arg;
    struct link *link = join->link;
    join->link = NULL;
    stop(join);
    if (message->type == MSG_JOB_SPEC)
        say(&join->sup->logger, MPIBOOT_EVENT_INFO, "joined %s, which shows the job's output",
            join->dial.host);
    if (join->worker)
        worker_take_link(join->worker, link, &join->leader_address);
    else
        join->worker = worker_new(join->sup, link, false, &join->leader_address, &join->dialler);
    worker_on_message(join->worker, message);
}

static void on_cut_off(void *join, enum link_end how)
{
    (void)how;
    try_again_later(join, "checking in: the connection closed", PAUSE_MS);
}

static void on_handshake_overdue(void *join)
{
    try_again_later(join, "shaking hands: no answer", PAUSE_MS);
}

static void say_hello(struct join *join)
{
    static const struct link_owner owner = {on_first_message, on_cut_off};
    const mpiboot_hosts *hosts = join->sup->hosts;
    struct buf names = {0};
    hosts_summary(hosts, &names);

    join->link = xcheck(link_open(&join->sup->loop, join->stream, &owner, join));
    join->stream = NULL;
    struct digest digest = digest_of_hosts(hosts);
    link_send(join->link,
              MESSAGE(MSG_HELLO, .hello = {PROTOCOL_VERSION, MPIBOOT_VERSION, hosts->current->name,
                                           hosts->platform_hints[PLATFORM_JOB_ID], digest.text,
                                           buf_str(&names)}));
    buf_free(&names);
}

static void on_handshake(void *arg, enum tls_result result)
{
    struct join *join = arg;
    if (result == TLS_OK) {
        say_hello(join);
    } else if (result == TLS_WRONG_SECRET) {
        char *reason = xformat("the leader, %s, has a different secret from %s", join->dial.host,
                               join->sup->hosts->current->name);
        end(join, (struct final){STATUS_BAD_INPUT, CAUSE_INPUT, reason, HINT_SAME_SECRET});
        free(reason);
    } else if (result == TLS_CUT_OFF) {
        try_again_later(join, "shaking hands: the connection closed", PAUSE_MS);
    } else {
        if (!join->warned)
            say(&join->sup->logger, MPIBOOT_EVENT_WARNING,
                "refused what answers at %s port %d, since it cannot prove that it has the secret",
                join->dial.host, join->dial.port);
        join->warned = true;
        try_again_later(join, "shaking hands: what answers there is not this job's leader",
                        STRANGER_PAUSE_MS);
    }
}

static void on_connected(void *arg, int fd)
{
    struct join *join = arg;
    address_of_socket(&join->leader_address, fd, true);
    join->stream = xcheck(tls_start(join->tls, &join->sup->loop, fd, false, on_handshake, join));
    timer_start(&join->handshake, &join->sup->loop, HANDSHAKE_LIMIT_MS, on_handshake_overdue, join);
}

static void on_progress(void *arg)
{
    struct join *join = arg;
    struct buf text = {0};
    describe(join, &text);
    say(&join->sup->logger, MPIBOOT_EVENT_PROGRESS, "waiting for %s", buf_str(&text));
    timer_start(&join->progress, &join->sup->loop, PROGRESS_PERIOD_MS, on_progress, join);
    buf_free(&text);
}

static void on_deadline(void *arg)
{
    struct join *join = arg;
    struct buf text = {0};
    buf_printf(&text, "after %g s, %s could not join ",
               seconds(config_number(join->sup->config, OPT_TIMEOUT)),
               join->sup->hosts->current->name);
    describe(join, &text);
    const char *hint = hosts_are_open(join->sup->hosts)
                           ? "start the same command on the leader; if it has --current-host, that "
                             "must be the name in --leader"
                           : HINT_SAME_COMMAND;
    end(join, join->obstacle.storage
                  ? join->obstacle.final
                  : (struct final){STATUS_TIMEOUT, CAUSE_TIMEOUT, buf_str(&text), hint});
    buf_free(&text);
}

static void on_signal(void *arg, int signo)
{
    struct join *join = arg;
    struct buf text = {0};
    struct fault fault = fault_of_signal(signo, join->sup->hosts->current->name, &text);
    if (signo != SIGUSR1 && signo != SIGUSR2) {
        link_send(join->link, MESSAGE(MSG_FAULT, .fault = fault));
        end(join, final_of_fault(&fault));
    }
    buf_free(&text);
}

static void on_orphaned(void *arg, const char *who)
{
    struct join *join = arg;
    struct buf text = {0};
    struct fault fault = fault_of_orphaning(who, join->sup->hosts->current->name, &text);
    end(join, final_of_fault(&fault));
    buf_free(&text);
}

static void check_program(const struct supervisor *sup, struct findings *findings)
{
    const mpiboot_config *config = sup->config;
    bool other_path = config_has(config, OPT_MPI_OPTIONS) || config_has(config, OPT_SETUP) ||
                      config_has(config, OPT_SYNC) ||
                      sup->hosts->platform_hints[PLATFORM_MPI_OPTIONS];
    for (size_t i = 0; i < config->values[OPT_ENV].count; i++)
        other_path |= starts_with(config->values[OPT_ENV].items[i], "PATH");
    if (config->purpose != PURPOSE_RUN || other_path || config_flag(config, OPT_DRY_RUN))
        return;

    struct buf directory = {0};
    check_doing("waiting for its current directory to answer");
    working_directory(config_text(config, OPT_WDIR), &directory);
    program_find(config->program.items[0], getenv("PATH"), buf_str(&directory),
                 sup->hosts->current->name, &findings->found, &findings->fault, &findings->reason);
    buf_free(&directory);
}

/* The child exits next, so neither the path nor the error is freed. */
static void check_self(void *arg, struct findings *findings)
{
    const struct supervisor *sup = ((struct join *)arg)->sup;
    mpiboot_error *error = NULL;
    if (!launcher_is_needed(sup->config, sup->hosts) ||
        launcher_find(sup->config, &(struct buf){0}, &error) == MPIBOOT_OK) {
        check_program(sup, findings);
        return;
    }
    struct final final = final_of_error(error);
    findings->fault =
        (struct fault){final.cause, final.status, .reason = final.reason, .hint = final.hint};
}

/* A leader that lacks the same thing will be gone soon, and must not be awaited for an hour. */
static void on_obstacle(void *arg, const struct fault *fault)
{
    struct join *join = arg;
    struct supervisor *sup = join->sup;
    struct final final = final_of_fault(fault);
    int64_t wait = min(config_number(sup->config, OPT_TIMEOUT), HOPELESS_WAIT_MS);
    outcome_keep(&join->obstacle, &final);
    timer_start(&join->deadline, &sup->loop, join->began + wait - now_ms(), on_deadline, join);
}

static void start_check(void *arg)
{
    static const struct check_type type = {check_self, NULL, on_obstacle};
    struct join *join = arg;
    check_start(&join->check, &type, join);
}

static void start_dialling(struct join *join)
{
    static const struct role role = {on_signal, on_orphaned};
    supervisor_play(join->sup, &role, join);
    timer_start(&join->progress, &join->sup->loop, PROGRESS_PERIOD_MS, on_progress, join);
    dial_start(&join->dial);
}

static void resume(void *arg, struct link *link)
{
    struct join *join = arg;
    if (link)
        redial_start(&join->redial, link, &join->leader_address, join->dial.port);
    else
        redial_stop(&join->redial);
}

static void on_no_leader(void *arg)
{
    struct join *join = arg;
    struct buf text = {0};
    buf_printf(&text, "%s; after %g s, %s could not join ", join->loss.final.reason,
               seconds(join->rejoin_ms), join->sup->hosts->current->name);
    describe(join, &text);
    end(join, (struct final){STATUS_FAULT, CAUSE_HOST_LOST, buf_str(&text),
                             "check that host and the network; --rejoin-timeout sets the wait"});
    buf_free(&text);
}

static void on_job_over(void *arg)
{
    struct join *join = arg;
    end(join, join->loss.final);
}

/* Where no other leader is to come, a port on which nothing listens shows that the job is over. */
static void rejoin(void *arg, const struct final *loss, const mpiboot_config *config)
{
    struct join *join = arg;
    outcome_keep(&join->loss, loss);
    join->rejoin_ms = job_rejoin_ms(config);
    join->setback = NULL;
    join->dial.tries = 0;
    join->dial.on_refused = job_outlasts_leader(config, true) ? NULL : on_job_over;
    say(&join->sup->logger, MPIBOOT_EVENT_WARNING, "%s; trying for %g s to join the job again",
        loss->reason, seconds(join->rejoin_ms));
    timer_start(&join->deadline, &join->sup->loop, join->rejoin_ms, on_no_leader, join);
    start_dialling(join);
}

int worker_join(struct supervisor *sup, mpiboot_error **err)
{
    struct join *join = &the_join;
    *join = (struct join){
        .sup = sup, .began = now_ms(), .check = {sup, NULL, sup->hosts->current->name}};

    int rc = tls_context_new(&join->tls, sup->hosts, sup->config, &sup->logger, err);
    if (rc < 0)
        return rc;

    int64_t timeout = config_number(sup->config, OPT_TIMEOUT);
    join->dial = (struct dial){.loop = &sup->loop,
                               .host = hosts_leader_address(sup->hosts),
                               .port = job_port(sup->hosts, sup->config),
                               .on_connected = on_connected,
                               .arg = join};
    join->redial = (struct redial){&sup->loop, join->tls, sup->hosts->current->name};
    join->dialler = (struct worker_dialler){resume, rejoin, join};
    supervisor_introduce(sup, "");
    timer_start(&join->deadline, &sup->loop, sup->began + timeout - now_ms(), on_deadline, join);
    timer_start(&join->check_delay, &sup->loop, min(timeout / 4, SELF_CHECK_MS), start_check, join);
    start_dialling(join);
    return MPIBOOT_OK;
}
