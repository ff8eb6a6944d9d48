#include "leader/report.h"

#include "base/clock.h"
#include "base/text.h"
#include "sys/process.h"

#include <sys/wait.h>

static json_t *rank_or_null(int64_t rank)
{
    return rank == NO_RANK ? json_null() : json_integer(rank);
}

/* Seconds since mpiboot started, or null for never. */
static json_t *instant(const struct supervisor *sup, int64_t at)
{
    return at ? js_seconds(at - sup->began) : json_null();
}

static json_t *report_of_rank(const struct supervisor *sup, int rank,
                              const struct rank_state *state)
{
    bool signalled = state->ended_at && WIFSIGNALED(state->wait_status);
    json_t *report = json_pack(
        "{si ss? so ss? so so}", "rank", rank, "host", state->member ? state->member->name : NULL,
        "status", state->ended_at ? json_integer(shell_status(state->wait_status)) : json_null(),
        "signal", signalled ? signal_name(WTERMSIG(state->wait_status)) : NULL, "last_output_at",
        instant(sup, state->spoke_at), "ended_at", instant(sup, state->ended_at));
    if (state->is_suspect)
        json_object_set_new(report, "is_suspect", json_true());
    if (state->at_stall)
        json_object_update(report, state->at_stall);
    return report;
}

static json_t *report_of_phases(const struct history *history)
{
    static const char *const names[PHASES] = {NULL,   "wait",  "launch",  "run",
                                              "stop", "pause", "clean_up"};
    json_t *phases = json_object();
    for (int phase = PHASE_WAIT; phase < PHASES; phase++)
        json_object_set_new(phases, names[phase], js_seconds(history->spent_ms[phase]));
    return phases;
}

json_t *report_of_job(const struct history *history, const char *engine,
                      const struct verdict *verdict, struct rank_states ranks)
{
    const struct supervisor *sup = history->sup;
    json_t *hosts = json_array();
    for (size_t i = 0; i < sup->hosts->count; i++)
        if (!sup->hosts->list[i]->is_vacant)
            js_push(&hosts, json_pack("{ss si}", "name", sup->hosts->list[i]->name, "slots",
                                      sup->hosts->list[i]->slots));
    json_t *each = json_array();
    for (int rank = 0; rank < ranks.count; rank++)
        js_push(&each,
                report_of_rank(sup, rank, ranks.of ? &ranks.of[rank] : &(struct rank_state){0}));

    json_t *report = report_new(&verdict->outcome.final);
    json_t *more = xcheck(json_pack(
        "{so si sO so so so so ss? sO sO so sO}", "rank", rank_or_null(verdict->rank), "attempt",
        history->attempt, "earlier_attempts", history->earlier_attempts, "seconds",
        instant(sup, now_ms()), "phases", report_of_phases(history), "hosts", hosts, "ranks", each,
        "engine", engine, "attempts", history->attempts, "recoveries", history->recoveries,
        "seconds_lost", js_seconds(history->lost_ms), "events", history->events));
    json_object_update(report, more);
    json_decref(more);
    return report;
}
