#include "leader/gathering.h"

#include "base/clock.h"
#include "base/error.h"
#include "hosts/progress.h"

enum {
    BUSY_HOSTS_SHOWN = 4,
    MISSING_HOSTS_SHOWN = 8,
    RECHECK_MS = 100,
    DIALLING_MS = 1500, /* for a worker to come, once it has given up its leader */
};

struct gathering {
    struct gathering_parts parts;
    struct job_size size;
    struct timer progress; /* it runs for as long as the wait does */
    struct timer review;
    int64_t began;
    bool is_recovery;     /* lost hosts are awaited, and not ones that have yet to start */
    int64_t enough_since; /* or 0 */
    bool has_reached_all; /* every host had a link by sup->reach_ms */
    bool has_given_up;
};

static int64_t option(const struct gathering *gathering, enum option_id id)
{
    return config_number(gathering->parts.sup->config, id);
}

/* ---- When to start ------------------------------------------------------------------------- */

static size_t count_usable(const struct gathering *gathering, bool or_ill)
{
    const struct gathering_parts *parts = &gathering->parts;
    size_t count = 0;
    for (size_t i = 0; i < parts->sup->hosts->count; i++) {
        const struct member *member = roster_at(parts->roster, i);
        count += standing_of(parts->standings, member) != UNAVAILABLE ||
                 (or_ill && standing_illness(parts->standings, member));
    }
    return count;
}

/*
 * A leader cannot tell its own restart from a new job until a worker of the old one comes. So with
 * few hosts, it waits until such workers would have given up their leader.
 */
static int64_t end_of_last_call(const struct gathering *gathering)
{
    const struct gathering_parts *parts = &gathering->parts;
    const struct supervisor *sup = parts->sup;
    size_t present = count_usable(gathering, true);
    if (roster_is_established(parts->roster) || present >= gathering->size.expected)
        return 0;
    size_t inherited = succession_inherited_size(parts->succession);
    size_t linked = roster_size(parts->roster) - roster_count(parts->roster, MEMBER_ABSENT);
    if (inherited && present >= inherited && present >= linked)
        return 0;
    int64_t end = gathering->enough_since + option(gathering, OPT_LAST_CALL);
    bool may_be_restarted = job_outlasts_leader(sup->config, sup->hosts->joined) &&
                            !gathering->is_recovery && 2 * present <= gathering->size.full;
    return may_be_restarted
               ? max(end, sup->began + option(gathering, OPT_PEER_TIMEOUT) + DIALLING_MS)
               : end;
}

static bool has_enough(const struct gathering *gathering)
{
    const struct gathering_parts *parts = &gathering->parts;
    return roster_count(parts->roster, MEMBER_READY) >= gathering->size.least &&
           roster_local(parts->roster)->presence == MEMBER_READY &&
           succession_may_lead(parts->succession, NULL) && seating_propose(parts->seating);
}

static void succeed(struct gathering *gathering)
{
    const struct gathering_parts *parts = &gathering->parts;
    int64_t waited = now_ms() - gathering->began;
    timer_stop(&gathering->progress);
    if (waited >= PROGRESS_PERIOD_MS && !job_recovers(parts->sup->config))
        say(&parts->sup->logger, MPIBOOT_EVENT_INFO, "every host is ready, after %.1f s",
            seconds(waited));
    bool has_changed = seating_commit(parts->seating);
    roster_establish(parts->roster);
    parts->on_gathered(parts->arg, has_changed);
}

static void review(void *arg)
{
    struct gathering *gathering = arg;
    const struct gathering_parts *parts = &gathering->parts;
    timer_stop(&gathering->review);
    if (!has_enough(gathering)) {
        gathering->enough_since = 0;
        return;
    }
    gathering->enough_since = gathering->enough_since ? gathering->enough_since : now_ms();
    int64_t start_at = max(end_of_last_call(gathering), succession_safe_at(parts->succession));
    if (now_ms() < start_at)
        timer_start(&gathering->review, &parts->sup->loop, start_at - now_ms(), review, gathering);
    else if (!seating_awaits_check(parts->seating))
        succeed(gathering);
}

void gathering_review(struct gathering *gathering)
{
    if (timer_is_running(&gathering->progress))
        timer_start(&gathering->review, &gathering->parts.sup->loop, 0, review, gathering);
}

/* ---- What to say --------------------------------------------------------------------------- */

static bool is_ready(void *arg, size_t index, struct buf *why)
{
    const struct gathering *gathering = arg;
    const struct gathering_parts *parts = &gathering->parts;
    const struct member *member = roster_at(parts->roster, index);
    bool is_local = member == roster_local(parts->roster);
    const char *illness = standing_illness(parts->standings, member);
    bool ready = standing_of(parts->standings, member) != UNAVAILABLE ||
                 (is_local && roster_local_awaits_peer(parts->roster));
    if (ready || !why)
        return ready;
    if (illness || member->busy_with)
        buf_puts(why, illness ? illness : member->busy_with);
    else if (member->presence != MEMBER_ABSENT)
        buf_puts(why, "connected, but did not get ready");
    else if (parts->transport->explain && !is_local)
        parts->transport->explain(parts->transport, member, why);
    else
        buf_puts(why, member->arrival ? "did not come back" : "never checked in");
    return false;
}

/* For a job that does not need each of its hosts, or does not know their names. */
static void describe_shortage(struct gathering *gathering, bool with_reasons, struct buf *out)
{
    const struct gathering_parts *parts = &gathering->parts;
    const mpiboot_hosts *hosts = parts->sup->hosts;
    struct roll missing = {.shown = MISSING_HOSTS_SHOWN};
    size_t usable = 0;
    for (size_t i = 0; i < hosts->count; i++) {
        const struct member *member = roster_at(parts->roster, i);
        struct buf why = {0};
        bool ready = is_ready(gathering, i, &why);
        if (ready && seating_is_too_small(parts->seating, member))
            roll_add(&missing, "%s (has too few slots)", member->name);
        else if (ready)
            usable++;
        else if (!member->host->is_vacant)
            roll_add(&missing, with_reasons ? "%s (%s)" : "%s", member->name, buf_str(&why));
        buf_free(&why);
    }
    buf_printf(out, "the job has %zu host%s, and needs %zu", usable, plural((int64_t)usable),
               gathering->size.least);
    if (missing.count)
        buf_printf(out, "; it lacks %s", roll_finish(&missing));
    buf_free(&missing.text);
}

static bool needs_every_host(const struct gathering *gathering)
{
    return !gathering->is_recovery && !hosts_are_open(gathering->parts.sup->hosts) &&
           gathering->size.least == gathering->size.expected;
}

static void on_progress(void *arg)
{
    struct gathering *gathering = arg;
    const struct gathering_parts *parts = &gathering->parts;
    struct supervisor *sup = parts->sup;
    struct buf text = {0};
    if (gathering->enough_since && now_ms() < succession_safe_at(parts->succession))
        buf_puts(&text, "waiting until a lost host must have killed its ranks");
    else if (gathering->enough_since && seating_awaits_check(parts->seating))
        buf_puts(&text, "waiting for the health checks");
    else if (gathering->enough_since)
        buf_printf(&text, "%zu of %zu hosts ready; the job starts after --last-call",
                   count_usable(gathering, false), gathering->size.expected);
    else if (needs_every_host(gathering))
        say_progress(&sup->logger, sup->hosts, is_ready, gathering);
    else if (succession_may_lead(parts->succession, &text))
        describe_shortage(gathering, false, &text);
    if (text.len)
        say(&sup->logger, MPIBOOT_EVENT_PROGRESS, "%s", buf_str(&text));
    buf_free(&text);
    timer_start(&gathering->progress, &sup->loop, PROGRESS_PERIOD_MS, on_progress, gathering);
}

void gathering_start(struct gathering *gathering)
{
    struct supervisor *sup = gathering->parts.sup;
    gathering->is_recovery = roster_is_established(gathering->parts.roster);
    gathering->began = gathering->is_recovery ? now_ms() : sup->began;
    gathering->enough_since = 0;
    timer_start(&gathering->progress, &sup->loop, PROGRESS_PERIOD_MS, on_progress, gathering);
    gathering_review(gathering);
}

void gathering_succeed_leader(struct gathering *gathering)
{
    gathering->is_recovery = true;
    gathering->began = now_ms();
}

void gathering_abandon(struct gathering *gathering)
{
    const struct roster *roster = gathering->parts.roster;
    bool has_news = timer_is_running(&gathering->progress) && !gathering->has_given_up &&
                    now_ms() - gathering->began >= PROGRESS_PERIOD_MS;
    timer_stop(&gathering->progress);
    timer_stop(&gathering->review);
    for (size_t i = 0, shown = 0; has_news && i < roster_size(roster); i++) {
        const struct member *member = roster_at(roster, i);
        if (member->busy_with && shown++ < BUSY_HOSTS_SHOWN)
            say(&gathering->parts.sup->logger, MPIBOOT_EVENT_INFO, "%s was still %s", member->name,
                member->busy_with);
    }
}

/* ---- When to give up ----------------------------------------------------------------------- */

static int64_t limit_ms(const struct gathering *gathering)
{
    const struct supervisor *sup = gathering->parts.sup;
    if (gathering->is_recovery)
        return job_rejoin_ms(sup->config);
    return sup->reach_ms && !gathering->has_reached_all ? sup->reach_ms
                                                        : option(gathering, OPT_TIMEOUT);
}

int64_t gathering_time_left(const struct gathering *gathering)
{
    int64_t left = gathering->began + limit_ms(gathering) - now_ms();
    return gathering->enough_since ? max(left, RECHECK_MS) : left;
}

static void give_up_recovering(struct gathering *gathering)
{
    const struct gathering_parts *parts = &gathering->parts;
    const struct outcome *why = &parts->history->down_for;
    struct buf text = {0};
    if (why->storage && policy_is_free(why->final.cause))
        buf_printf(&text, "%s; ", why->final.reason);
    buf_printf(&text, "after %g s, ", seconds(limit_ms(gathering)));
    const char *hint = "check the missing hosts and the network, and start the job again once it "
                       "has ended on all of them";
    if (succession_may_lead(parts->succession, &text)) {
        describe_shortage(gathering, true, &text);
        hint = "add --spares, lower --min-hosts, or raise --rejoin-timeout";
    }
    raise_failure(parts->fatal_faults, CAUSE_HOST_LOST, STATUS_FAULT, hint, "%s", buf_str(&text));
    buf_free(&text);
}

static void give_up_starting(struct gathering *gathering, bool lacks_links)
{
    const struct gathering_parts *parts = &gathering->parts;
    const struct member *local = roster_local(parts->roster);
    struct buf text = {0};
    if (needs_every_host(gathering)) {
        describe_missing(&text, parts->sup->hosts, limit_ms(gathering), is_ready, gathering);
    } else {
        buf_printf(&text, "after %g s, ", seconds(limit_ms(gathering)));
        describe_shortage(gathering, true, &text);
    }
    if (!local->host && local->busy_with && !roster_local_awaits_peer(parts->roster))
        buf_printf(&text, "; the leader, %s, was still %s", local->name, local->busy_with);
    if (parts->transport->last_refusal.len)
        buf_printf(&text, "; %s", buf_str(&parts->transport->last_refusal));
    raise_failure(parts->fatal_faults, CAUSE_TIMEOUT, STATUS_TIMEOUT,
                  lacks_links
                      ? parts->transport->hint
                      : "see what holds that step up there; if it is only slow, raise --timeout",
                  "%s", buf_str(&text));
    buf_free(&text);
}

bool gathering_give_up(struct gathering *gathering)
{
    size_t absent = roster_count(gathering->parts.roster, MEMBER_ABSENT);
    if (gathering->parts.sup->reach_ms && !gathering->has_reached_all && !absent) {
        gathering->has_reached_all = true;
        return false;
    }
    if (timer_is_running(&gathering->progress))
        review(gathering);
    if (gathering->enough_since)
        return false;

    gathering->has_given_up = true;
    if (gathering->is_recovery)
        give_up_recovering(gathering);
    else
        give_up_starting(gathering, absent > 0);
    return true;
}

struct gathering *gathering_new(const struct gathering_parts *parts)
{
    struct gathering *gathering = xmalloc(sizeof *gathering);
    *gathering = (struct gathering){*parts, job_size_of(parts->sup->hosts, parts->sup->config)};
    return gathering;
}

void gathering_free(struct gathering *gathering)
{
    timer_stop(&gathering->progress);
    timer_stop(&gathering->review);
    free(gathering);
}

bool gathering_awaits(const struct gathering *gathering, const struct member *member,
                      struct buf *why)
{
    return !is_ready((void *)gathering, member->index, why);
}
