#include "leader/attempt.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "leader/grace.h"
#include "leader/input.h"
#include "leader/stall.h"
#include "sys/process.h"

#include <assert.h>

enum { STRAGGLERS_MS = 30000, STRAGGLERS_SHOWN = 8 };

struct attempt {
    const struct attempt_context *context;
    int number;
    struct rank_states ranks;
    struct placement *placement;
    struct address_text master_address;
    int64_t free_port; /* on rank 0's host */

    int64_t started_at, stopped_at;
    int ended, last_ended;
    struct stall *stall;
    struct timer stragglers;
    struct grace grace;
};

static void take_place(struct attempt *attempt, struct member *member,
                       const struct message *message)
{
    const struct attempt_context *context = attempt->context;
    int64_t rank = message->placed.rank;
    if (!placement_put(attempt->placement, rank, member->index)) {
        raise_failure(
            context->faults, CAUSE_LAUNCHER, STATUS_FAULT,
            "every host needs the same MPI; --mpi-options must not change the number of ranks",
            "the launcher started a rank %d on %s that has no place among %d", (int)rank,
            member->name, attempt->ranks.count);
        return;
    }
    attempt->ranks.of[rank].member = member;
    feeds_place(context->feeds, (int)rank, member);
    if (rank == 0) {
        attempt->master_address = address_text_of(message->placed.address);
        attempt->free_port = message->placed.free_port;
    }
    context->on_placed(context->arg);
}

/* NULL in a job that has shrunk below --stdin-rank. */
static const struct member *reader_of_input(const struct attempt *attempt)
{
    int64_t rank = config_number(attempt->context->sup->config, OPT_STDIN_RANK);
    return rank < attempt->ranks.count ? attempt->ranks.of[rank].member : NULL;
}

/* Counts each role's ranks, by its name, and notes how many came before each host's block. */
static json_t *count_roles(const struct attempt *attempt, int64_t *firsts)
{
    json_t *counts = xcheck(json_object());
    for (int rank = 0; rank < attempt->ranks.count; rank++) {
        const struct member *member = attempt->ranks.of[rank].member;
        json_int_t before = json_integer_value(json_object_get(counts, member->role));
        if (!rank || attempt->ranks.of[rank - 1].member != member)
            firsts[member->index] = before;
        json_object_set_new_nocheck(counts, member->role, xcheck(json_integer(before + 1)));
    }
    return counts;
}

void attempt_go(struct attempt *attempt, struct go go)
{
    const struct attempt_context *context = attempt->context;
    assert(attempt_is_placed(attempt));
    int *groups = xcalloc(roster_size(context->roster), sizeof *groups);
    int64_t *firsts = xcalloc(roster_size(context->roster), sizeof *firsts);
    json_t *roles = count_roles(attempt, firsts);
    go.attempt = attempt->number;
    go.ranks = attempt->ranks.count;
    go.groups = placement_groups(attempt->placement, groups);
    go.master_address = attempt->master_address.text;
    go.master_port = go.master_port ? go.master_port : attempt->free_port;
    go.window = relay_window(context->relay);
    for (size_t i = 0; i < roster_size(context->roster); i++) {
        const struct member *member = roster_at(context->roster, i);
        go.group_rank = groups[i];
        if (json_object_size(roles) > 1 && member->role) {
            go.first_in_role = firsts[i];
            go.role_ranks = json_integer_value(json_object_get(roles, member->role));
        }
        if (!member->is_idle)
            link_send(member->link, MESSAGE(MSG_GO, .go = go));
    }
    json_decref(roles);
    free(firsts);
    free(groups);

    attempt->started_at = now_ms();
    input_start(context->input, reader_of_input(attempt));
    attempt->stall = stall_new(context->sup, context->inspections, context->relay, attempt->ranks,
                               context->faults);
}

static void announce(const struct attempt *attempt, int kind, int rank)
{
    const struct rank_state *state = &attempt->ranks.of[rank];
    notify(&attempt->context->sup->logger,
           &(mpiboot_event){kind, rank, attempt->number, shell_status(state->wait_status),
                            state->member->name, "", 0, state->pid});
}

static void take_start(struct attempt *attempt, int rank, int64_t pid)
{
    attempt->ranks.of[rank].pid = (pid_t)pid;
    announce(attempt, MPIBOOT_EVENT_RANK_STARTED, rank);
}

/* Ranks may end at any time, but peers wait for ever in MPI_Init for one that left before it. */
static void on_stragglers(void *arg)
{
    const struct attempt *attempt = arg;
    struct roll running = {.shown = STRAGGLERS_SHOWN};
    for (int rank = 0; rank < attempt->ranks.count; rank++)
        if (!attempt->ranks.of[rank].ended_at)
            roll_add(&running, "%d", rank);
    say(&attempt->context->sup->logger, MPIBOOT_EVENT_INFO,
        "%d of %d ranks have exited 0, the first %g s ago; still running: %s", attempt->ended,
        attempt->ranks.count, seconds(STRAGGLERS_MS), roll_finish(&running));
    buf_free(&running.text);
}

static void take_end(struct attempt *attempt, int rank, int wait_status)
{
    const struct attempt_context *context = attempt->context;
    struct rank_state *state = &attempt->ranks.of[rank];
    if (state->ended_at)
        return;
    state->ended_at = now_ms();
    state->wait_status = wait_status;
    attempt->last_ended = rank;
    announce(attempt, MPIBOOT_EVENT_RANK_ENDED, rank);
    if (++attempt->ended == attempt->ranks.count)
        context->on_all_ended(context->arg);
    else if (attempt->ended == 1 && !attempt->stopped_at)
        timer_start(&attempt->stragglers, &context->sup->loop, STRAGGLERS_MS, on_stragglers,
                    attempt);
}

static void take_output(struct attempt *attempt, int rank, int64_t stream, struct span bytes)
{
    const struct attempt_context *context = attempt->context;
    stall_take_output(attempt->stall, rank, stream, bytes);
    if (stream != STREAM_ERR)
        context->on_stdout(context->arg, rank, bytes);
    if (bytes.len)
        attempt->ranks.of[rank].spoke_at = now_ms();
    feeds_add_rank(context->feeds, rank, stream, bytes);
}

/* A member may speak only of its own ranks. */
static bool is_on(const struct attempt *attempt, int64_t rank, const struct member *member)
{
    return placement_host_of(attempt->placement, rank) == (int64_t)member->index;
}

void attempt_take_message(struct attempt *attempt, struct member *member,
                          const struct message *message)
{
    enum message_type type = message->type;
    if (type == MSG_PLACED)
        take_place(attempt, member, message);
    else if (type == MSG_RANK_STARTED && is_on(attempt, message->started.rank, member))
        take_start(attempt, (int)message->started.rank, message->started.pid);
    else if (type == MSG_RANK_ENDED && is_on(attempt, message->ended.rank, member))
        take_end(attempt, (int)message->ended.rank, (int)message->ended.wait_status);
    else if (type == MSG_DATA && is_on(attempt, message->data.rank, member))
        take_output(attempt, (int)message->data.rank, message->data.stream, message->data.bytes);
    else if (type == MSG_CREDIT && member == reader_of_input(attempt))
        input_credit(attempt->context->input, message->credit.bytes);
}

void attempt_take_fault(struct attempt *attempt, const struct fault *fault)
{
    grace_take_fault(&attempt->grace, fault);
}

void attempt_check_statuses(const struct attempt *attempt)
{
    for (int rank = 0; rank < attempt->ranks.count; rank++) {
        const struct rank_state *state = &attempt->ranks.of[rank];
        if (state->wait_status == 0)
            continue;
        struct buf reason = {0};
        buf_printf(&reason, "rank %d on %s ", rank, state->member->name);
        describe_end(&reason, state->wait_status);
        raise_fault(attempt->context->faults,
                    &(struct fault){CAUSE_RANK, max(shell_status(state->wait_status), 1), rank,
                                    now_us(), buf_str(&reason), "", CONFIDENCE_INFERRED});
        buf_free(&reason);
        return;
    }
}

void attempt_stop_watching(struct attempt *attempt)
{
    if (!attempt->stopped_at)
        attempt->stopped_at = now_ms();
    timer_stop(&attempt->stragglers);
    stall_free(attempt->stall);
    attempt->stall = NULL;
}

void attempt_end_output(struct attempt *attempt, const struct member *member)
{
    for (int rank = placement_first_on(attempt->placement, member->index); rank != UNPLACED;
         rank = placement_next(attempt->placement, rank))
        for (int stream = STREAM_OUT; stream <= STREAM_ERR; stream++)
            feeds_add_rank(attempt->context->feeds, rank, stream, span_of(""));
}

void attempt_explain_stop(const struct attempt *attempt, bool was_forced, struct verdict *verdict)
{
    grace_conclude(&attempt->grace, was_forced, verdict);
}

struct attempt *attempt_new(const struct attempt_context *context, int ranks, int number)
{
    struct attempt *attempt = xmalloc(sizeof *attempt);
    *attempt = (struct attempt){context, number, .last_ended = NO_RANK};
    attempt->ranks = (struct rank_states){xcalloc((size_t)ranks, sizeof(struct rank_state)), ranks};
    attempt->placement = placement_new(ranks, roster_size(context->roster));
    attempt->grace =
        (struct grace){attempt->ranks, (int)config_number(context->sup->config, OPT_STOP_SIGNAL)};
    return attempt;
}

void attempt_free(struct attempt *attempt)
{
    if (!attempt)
        return;
    attempt_stop_watching(attempt);
    for (int rank = 0; rank < attempt->ranks.count; rank++)
        json_decref(attempt->ranks.of[rank].at_stall);
    grace_free(&attempt->grace);
    placement_free(attempt->placement);
    free(attempt->ranks.of);
    free(attempt);
}

struct rank_states attempt_ranks(const struct attempt *attempt)
{
    return attempt->ranks;
}

const struct placement *attempt_placement(const struct attempt *attempt)
{
    return attempt->placement;
}

bool attempt_is_placed(const struct attempt *attempt)
{
    return placement_placed(attempt->placement) == attempt->ranks.count;
}

bool attempt_has_started(const struct attempt *attempt)
{
    return attempt->started_at != 0;
}

int attempt_last_ended(const struct attempt *attempt)
{
    return attempt->last_ended;
}

int64_t attempt_run_ms(const struct attempt *attempt)
{
    int64_t until = attempt->stopped_at ? attempt->stopped_at : now_ms();
    return attempt->started_at ? until - attempt->started_at : 0;
}
