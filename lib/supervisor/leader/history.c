#include "leader/history.h"

#include "base/clock.h"
#include "base/error.h"
#include "core/causes.h"
#include "hosts/job_size.h"

enum { HOSTS_SHOWN = 4, LONGEST_EVENT = 2000 };

static void announce(struct history *history, int kind, const char *host, int status,
                     const char *text)
{
    static const char *const names[] = {[MPIBOOT_EVENT_HOST_LOST] = "host-lost",
                                        [MPIBOOT_EVENT_HOST_JOINED] = "host-joined",
                                        [MPIBOOT_EVENT_HOST_SET_ASIDE] = "host-set-aside",
                                        [MPIBOOT_EVENT_ATTEMPT_STARTED] = "attempt-started"};
    char *clean = xcheck(text_clean(text, LONGEST_EVENT));
    notify(&history->sup->logger,
           &(mpiboot_event){kind, NO_RANK, history->attempt, status, host, clean, strlen(clean)});
    js_push(&history->events,
            json_pack("{so ss ss? si ss}", "at", js_seconds(now_ms() - history->sup->began), "kind",
                      names[kind], "host", *host ? host : NULL, "attempt", history->attempt,
                      "message", clean));
    free(clean);
}

void history_lost(struct history *history, const struct member *member, const struct fault *fault)
{
    bool is_preempted = streq(fault->cause, CAUSE_PREEMPTED);
    char *notice = xformat("%s got %s, and is leaving the job", member->name,
                           signal_name((int)fault->status - STATUS_SIGNAL));
    announce(history, MPIBOOT_EVENT_HOST_LOST, member->name, (int)fault->status,
             is_preempted ? notice : fault->reason);
    if (!member->is_idle)
        roll_add(&history->departures, is_preempted ? "%s was pre-empted" : "lost %s",
                 member->name);
    free(notice);
}

void history_joined(struct history *history, const struct member *member, const char *how)
{
    char *text = xformat("%s %s", member->name, how);
    announce(history, MPIBOOT_EVENT_HOST_JOINED, member->name, 0, text);
    free(text);
}

void history_set_aside(struct history *history, const struct member *member, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    char *text = xcheck(vformat(fmt, args));
    va_end(args);
    announce(history, MPIBOOT_EVENT_HOST_SET_ASIDE, member->name, 0, text);
    free(text);
}

static void go_down(struct history *history, int64_t at, const struct final *why)
{
    if (history->down_for.storage)
        return;
    history->down_at = at;
    outcome_keep(&history->down_for, why);
}

void history_succeed(struct history *history, int64_t heard_at)
{
    go_down(history, heard_at, &(struct final){STATUS_FAULT, CAUSE_HOST_LOST, "lost the leader"});
    roll_add(&history->departures, "the leader was restarted");
}

void history_end_attempt(struct history *history, const struct verdict *verdict, bool has_started)
{
    const struct final *final = &verdict->outcome.final;
    go_down(history, min(verdict->at_us / 1000, now_ms()), final);
    if (has_started)
        js_push(&history->earlier_attempts,
                json_pack("{si si ss ss so}", "attempt", history->attempt, "status",
                          (int) final->status, "cause", final->cause, "reason", final->reason,
                          "rank",
                          verdict->rank == NO_RANK ? json_null() : json_integer(verdict->rank)));
}

static void add_newcomer(struct roll *newcomers, const struct member *member,
                         const struct placement *placement)
{
    int count = placement_count_on(placement, member->index);
    int lowest = INT32_MAX;
    int highest = 0;
    for (int rank = placement_first_on(placement, member->index); rank != UNPLACED;
         rank = placement_next(placement, rank)) {
        lowest = (int)min(lowest, rank);
        highest = (int)max(highest, rank);
    }
    if (count == 1)
        roll_add(newcomers, "%s takes rank %d", member->name, lowest);
    else if (count && highest - lowest + 1 == count)
        roll_add(newcomers, "%s takes ranks %d to %d", member->name, lowest, highest);
    else if (count)
        roll_add(newcomers, "%s takes %d ranks", member->name, count);
}

static void add_clause(struct buf *line, struct roll *roll)
{
    if (roll->count)
        buf_printf(line, "%s; ", roll_finish(roll));
    buf_free(&roll->text);
    roll->count = 0;
}

static void announce_attempt(struct history *history, const struct lineup *lineup,
                             const struct placement *placement)
{
    size_t hosts = lineup->hosts->count;
    struct roll newcomers = {.shown = HOSTS_SHOWN};
    json_t *arrivals = xcheck(json_object());
    for (size_t i = 0; i < hosts; i++) {
        const struct member *member = lineup->members[i];
        if (history->arrivals && js_integer(history->arrivals, member->name) != member->arrival)
            add_newcomer(&newcomers, member, placement);
        json_object_set_new(arrivals, member->name, json_integer(member->arrival));
    }

    struct buf line = {0};
    int ranks = placement_placed(placement);
    add_clause(&line, &history->departures);
    add_clause(&line, &newcomers);
    buf_printf(&line, "attempt %d begins", history->attempt);
    if (hosts != json_object_size(history->arrivals))
        buf_printf(&line, " with %d rank%s on %zu host%s", ranks, plural(ranks), hosts,
                   plural((int64_t)hosts));
    announce(history, MPIBOOT_EVENT_ATTEMPT_STARTED, "", 0, buf_str(&line));
    buf_free(&line);
    json_decref(history->arrivals);
    history->arrivals = arrivals;
}

/* Attempts on the same hosts share one list, so that restarts of a large job cost little memory. */
static json_t *names_of(const struct history *history, const struct lineup *lineup)
{
    json_t *names = xcheck(json_array());
    for (size_t i = 0; i < lineup->hosts->count; i++)
        js_push(&names, json_string(lineup->members[i]->name));
    json_t *last = json_array_get(history->attempts, json_array_size(history->attempts) - 1);
    if (!json_equal(names, json_object_get(last, "hosts")))
        return names;
    json_decref(names);
    return json_incref(json_object_get(last, "hosts"));
}

void history_begin_attempt(struct history *history, const struct lineup *lineup,
                           const struct placement *placement)
{
    int64_t began = history->sup->began;
    js_push(&history->attempts,
            json_pack("{si so si so}", "attempt", history->attempt, "started_at",
                      js_seconds(now_ms() - began), "ranks", placement_placed(placement), "hosts",
                      names_of(history, lineup)));
    if (history->down_for.storage) {
        const struct final *why = &history->down_for.final;
        history->lost_ms += now_ms() - history->down_at;
        js_push(&history->recoveries,
                json_pack("{si ss ss so}", "attempt", history->attempt, "cause", why->cause,
                          "reason", why->reason, "seconds_lost",
                          js_seconds(now_ms() - history->down_at)));
        outcome_free(&history->down_for);
    }
    if (job_recovers(history->sup->config))
        announce_attempt(history, lineup, placement);
}

void history_init(struct history *history, struct supervisor *sup)
{
    *history = (struct history){.sup = sup,
                                .earlier_attempts = xcheck(json_array()),
                                .attempts = xcheck(json_array()),
                                .recoveries = xcheck(json_array()),
                                .events = xcheck(json_array()),
                                .departures = {.shown = HOSTS_SHOWN}};
}

void history_free(struct history *history)
{
    json_decref(history->earlier_attempts);
    json_decref(history->attempts);
    json_decref(history->recoveries);
    json_decref(history->events);
    json_decref(history->arrivals);
    outcome_free(&history->down_for);
    buf_free(&history->departures.text);
}
