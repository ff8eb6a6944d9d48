#include "leader/status.h"

#include "base/clock.h"
#include "core/clients.h"
#include "sys/process.h"

const char *status_of_host(const struct job_view *view, const struct member *member, bool is_silent)
{
    const struct standings *standings = view->membership->standings;
    if (member->presence < MEMBER_ADMITTED || member->presence == MEMBER_GONE)
        return member->arrival ? "lost" : "awaited";
    if (is_silent)
        return "silent";
    if (member_is_leaving(member))
        return "leaving";
    if (view->ranks.count && !member->is_idle)
        return "running";
    if (standing_illness(standings, member) || standing_of(standings, member) == LAST_RESORT)
        return "set-aside";
    if (member->presence != MEMBER_READY)
        return "preparing";
    return view->ranks.count ? "spare" : "ready";
}

static json_t *describe_host(const struct job_view *view, const struct inspection *inspection,
                             const struct member *member, json_t **awaited)
{
    struct buf detail = {0};
    bool is_silent = inspection_found_silent(inspection, member);
    if (gathering_awaits(view->membership->gathering, member, &detail) &&
        streq(view->state, "waiting"))
        js_push(awaited, js_text(member->name));
    else if (!member->link || !standing_illness(view->membership->standings, member))
        buf_truncate(&detail, 0);
    if (is_silent) {
        buf_truncate(&detail, 0);
        buf_printf(&detail, "nothing has been heard from it for %.1f s",
                   seconds(now_ms() - link_last_heard(member->link)));
    }
    json_t *host = json_pack("{so ss so}", "name", js_text(member->name), "state",
                             status_of_host(view, member, is_silent), "detail",
                             detail.len ? js_text(buf_str(&detail)) : json_null());
    buf_free(&detail);
    return host;
}

static json_t *describe_rank(const struct job_view *view, const struct inspection *inspection,
                             int rank)
{
    const struct rank_state *state = &view->ranks.of[rank];
    const json_t *seen = state->ended_at ? NULL : inspection_of_rank(inspection, view->ranks, rank);
    return json_pack("{si so so ss so sO? sO? so}", "rank", rank, "host",
                     state->member ? js_text(state->member->name) : json_null(), "pid",
                     state->pid ? json_integer(state->pid) : json_null(), "state",
                     inspection_state_of_rank(inspection, view->ranks, rank), "status",
                     state->ended_at ? json_integer(shell_status(state->wait_status)) : json_null(),
                     "cpu_percent", json_object_get(seen, "cpu_percent"), "memory_bytes",
                     json_object_get(seen, "memory_bytes"), "seconds_since_output",
                     state->spoke_at ? js_seconds(now_ms() - state->spoke_at) : json_null());
}

json_t *status_of_job(const struct job_view *view, const struct inspection *inspection)
{
    const struct membership_parts *parts = &view->membership->parts;
    json_t *hosts = json_array();
    json_t *awaited = json_array();
    /* The links of a job that is ending close one by one, and none of them is a loss. */
    for (size_t i = 0; !streq(view->state, "ending") && i < view->sup->hosts->count; i++)
        if (!roster_at(parts->roster, i)->host->is_vacant)
            js_push(&hosts, describe_host(view, inspection, roster_at(parts->roster, i), &awaited));
    json_t *ranks = json_array();
    for (int rank = 0; rank < view->ranks.count; rank++)
        js_push(&ranks, describe_rank(view, inspection, rank));

    json_t *status = status_new(view->sup, view->state, NULL);
    json_t *more =
        xcheck(json_pack("{si so ss? so so so}", "attempt",
                         view->ranks.count ? parts->history->attempt : parts->tally->next_attempt,
                         "leader", js_text(mpiboot_hosts_leader(view->sup->hosts)), "engine",
                         view->engine, "hosts", hosts, "awaited", awaited, "ranks", ranks));
    json_object_update(status, more);
    json_decref(more);
    return status;
}
