#include "leader/inspection.h"

#include "base/clock.h"
#include "base/text.h"
#include "inspect/observe.h"

/* A worker gives a sign as soon as it is asked, so these are for the network alone. */
enum { STATUS_SILENCE_MS = 600, SILENCE_MS = 1500 };
enum { STATUS_LIMIT_MS = 3000, MARGIN_MS = 1000 };

struct inspections {
    struct supervisor *sup;
    const struct roster *roster;
    struct inspection *first;
    int64_t last_id;
};

struct reply {
    enum { REPLY_NONE, REPLY_OWED, REPLY_SILENT } state;
    json_t *ranks;
};

struct inspection {
    struct inspection *next;
    struct inspections *all;
    int64_t id;
    struct query query;
    int64_t began;
    loop_fn *on_done;
    void *arg;
    struct timer timer;
    json_t *places; /* by key, so that thousands of ranks at one place share one stack */
    size_t owed;
    struct reply replies[]; /* for each member */
};

static void settle(struct inspection *inspection, struct reply *reply, bool is_silent)
{
    reply->state = is_silent ? REPLY_SILENT : REPLY_NONE;
    if (--inspection->owed == 0)
        timer_start(&inspection->timer, &inspection->all->sup->loop, 0, inspection->on_done,
                    inspection->arg);
}

static void give_up(struct inspection *inspection, bool only_unheard)
{
    const struct roster *roster = inspection->all->roster;
    for (size_t i = 0; i < roster_size(roster); i++) {
        const struct member *member = roster_at(roster, i);
        if (inspection->replies[i].state == REPLY_OWED &&
            (!only_unheard || link_last_heard(member->link) < inspection->began))
            settle(inspection, &inspection->replies[i], true);
    }
}

static void on_limit(void *inspection)
{
    give_up(inspection, false);
}

static void on_silence(void *arg)
{
    struct inspection *inspection = arg;
    int64_t limit = inspection->query.kind == QUERY_STATUS
                        ? STATUS_LIMIT_MS
                        : observe_limit_ms(inspection->query) + MARGIN_MS;
    timer_start(&inspection->timer, &inspection->all->sup->loop,
                inspection->began + limit - now_ms(), on_limit, inspection);
    give_up(inspection, true);
}

struct inspection *inspection_start(struct inspections *inspections, struct query query,
                                    loop_fn *on_done, void *arg)
{
    const struct roster *roster = inspections->roster;
    struct inspection *inspection =
        xcalloc(1, sizeof *inspection + roster_size(roster) * sizeof *inspection->replies);
    *inspection = (struct inspection){inspections->first,
                                      inspections,
                                      ++inspections->last_id,
                                      query,
                                      now_ms(),
                                      on_done,
                                      arg,
                                      .places = xcheck(json_object())};
    inspections->first = inspection;
    for (size_t i = 0; i < roster_size(roster); i++) {
        const struct member *member = roster_at(roster, i);
        if (!member->link || member->presence < MEMBER_ADMITTED)
            continue;
        inspection->replies[i].state = REPLY_OWED;
        inspection->owed++;
        link_send(member->link, MESSAGE(MSG_INSPECT, .request_id = inspection->id, .query = query));
    }
    if (inspection->owed)
        timer_start(&inspection->timer, &inspections->sup->loop,
                    query.kind == QUERY_STATUS ? STATUS_SILENCE_MS : SILENCE_MS, on_silence,
                    inspection);
    else
        timer_start(&inspection->timer, &inspections->sup->loop, 0, on_done, arg);
    return inspection;
}

void inspection_free(struct inspection *inspection)
{
    if (!inspection)
        return;
    const struct roster *roster = inspection->all->roster;
    for (size_t i = 0; i < roster_size(roster); i++) {
        if (inspection->replies[i].state != REPLY_NONE)
            link_send(roster_at(roster, i)->link,
                      MESSAGE(MSG_INSPECT, .request_id = inspection->id, .query = {QUERY_CANCEL}));
        json_decref(inspection->replies[i].ranks);
    }
    struct inspection **at = &inspection->all->first;
    while (*at != inspection)
        at = &(*at)->next;
    *at = inspection->next;
    timer_stop(&inspection->timer);
    json_decref(inspection->places);
    free(inspection);
}

/* Ranks in one call of mpi4py's can be in different ones of MPI's, so the first name stands. */
static void share_place(struct inspection *inspection, json_t *process)
{
    json_t *place = json_object_get(process, "place");
    const char *state = js_field(process, "state");
    if (!place)
        return;
    char *key = xformat("%s %d %s", js_field(place, "key"), *js_field(place, "waits_in") != '\0',
                        word_is_among(state, "running sleeping") ? "" : state);
    if (json_object_get(inspection->places, key))
        json_object_set(process, "place", json_object_get(inspection->places, key));
    else
        json_object_set(inspection->places, key, place);
    free(key);
}

void inspections_take_answer(struct inspections *inspections, const struct member *member,
                             const struct message *message)
{
    struct inspection *inspection = inspections->first;
    while (inspection && inspection->id != message->request_id)
        inspection = inspection->next;
    struct reply *reply = inspection ? &inspection->replies[member->index] : NULL;
    if (!reply || reply->state != REPLY_OWED)
        return;
    reply->ranks = json_loads(message->text, 0, NULL);
    for (size_t i = 0; i < json_array_size(reply->ranks); i++) {
        json_t *rank = json_array_get(reply->ranks, i);
        const json_t *loaders = json_object_get(rank, "loaders");
        share_place(inspection, rank);
        for (size_t j = 0; j < json_array_size(loaders); j++)
            share_place(inspection, json_array_get(loaders, j));
    }
    settle(inspection, reply, false);
}

void inspections_drop(struct inspections *inspections, const struct member *member)
{
    for (struct inspection *each = inspections->first; each; each = each->next)
        if (each->replies[member->index].state == REPLY_OWED)
            settle(each, &each->replies[member->index], false);
}

bool inspection_found_silent(const struct inspection *inspection, const struct member *member)
{
    return member->link && inspection->replies[member->index].state == REPLY_SILENT;
}

const json_t *inspection_of_rank(const struct inspection *inspection, struct rank_states ranks,
                                 int rank)
{
    const struct member *member = ranks.of[rank].member;
    const json_t *reported = member ? inspection->replies[member->index].ranks : NULL;
    for (size_t i = 0; i < json_array_size(reported); i++)
        if (js_integer(json_array_get(reported, i), "rank") == rank)
            return json_array_get(reported, i);
    return NULL;
}

const char *inspection_state_of_rank(const struct inspection *inspection, struct rank_states ranks,
                                     int rank)
{
    const struct rank_state *state = &ranks.of[rank];
    const json_t *seen = inspection_of_rank(inspection, ranks, rank);
    if (state->ended_at)
        return "exited";
    if (state->member &&
        (!state->member->link || inspection_found_silent(inspection, state->member)))
        return "silent";
    return seen ? js_field(seen, "state") : state->pid ? "unknown" : "starting";
}

struct inspections *inspections_new(struct supervisor *sup, const struct roster *roster)
{
    struct inspections *inspections = xmalloc(sizeof *inspections);
    *inspections = (struct inspections){sup, roster};
    return inspections;
}

void inspections_free(struct inspections *inspections)
{
    free(inspections);
}
