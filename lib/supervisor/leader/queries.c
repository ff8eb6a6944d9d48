#include "leader/queries.h"

#include "core/clients.h"
#include "leader/stacks.h"

struct asker {
    struct asker *next;
    const struct member *member; /* or NULL */
    int64_t arrival;             /* the member's, since its next link has other clients */
    int64_t id;
};

/* Those who ask the same at the same time share one inspection. */
struct open_query {
    struct open_query *next;
    struct queries *all;
    struct query query;
    int64_t attempt_id;
    struct inspection *inspection;
    struct asker *askers;
};

static void reply(const struct asker *asker, const struct answer *answer)
{
    if (!asker->member)
        clients_answer(asker->id, answer);
    else if (asker->member->arrival == asker->arrival)
        link_send(asker->member->link,
                  MESSAGE(MSG_ANSWER, .request_id = asker->id, .answer = *answer));
}

static void close_query(struct open_query *open)
{
    struct open_query **at = &open->all->first;
    while (*at != open)
        at = &(*at)->next;
    *at = open->next;
    for (struct asker *asker; (asker = open->askers); free(asker))
        open->askers = asker->next;
    inspection_free(open->inspection);
    free(open);
}

static json_t *stacks_of_job(const struct open_query *open, const struct job_view *view)
{
    json_t *stacks = stacks_of_ranks(open->inspection, view->ranks, open->query.samples);
    json_object_set_new(stacks, "id", js_text(view->sup->job_id));
    return stacks;
}

static void on_inspected(void *arg)
{
    struct open_query *open = arg;
    struct job_view view = job_view(open->all->job);
    bool is_status = open->query.kind == QUERY_STATUS;
    char *json = xcheck(
        js_finish(is_status ? status_of_job(&view, open->inspection) : stacks_of_job(open, &view),
                  JSON_COMPACT));
    struct answer answer = {json};
    if (!is_status && view.attempt_id != open->attempt_id)
        answer = (struct answer){NULL, "the ranks were started again meanwhile", "ask again"};
    else if (!is_status && strlen(json) > MAX_MESSAGE / 4 * 3)
        answer = (struct answer){NULL, "the ranks are at too many different places to list",
                                 "ask again when the job is stuck, or use py-spy on one rank"};
    for (const struct asker *asker = open->askers; asker; asker = asker->next)
        reply(asker, &answer);
    free(json);
    close_query(open);
}

static void cancel(struct queries *queries, const struct asker *gone)
{
    for (struct open_query *open = queries->first; open; open = open->next) {
        struct asker **at = &open->askers;
        while (*at && ((*at)->member != gone->member || (*at)->id != gone->id))
            at = &(*at)->next;
        struct asker *asker = *at;
        if (!asker)
            continue;
        *at = asker->next;
        free(asker);
        if (!open->askers)
            close_query(open);
        return;
    }
}

static void enlist(struct queries *queries, struct asker asker, struct query query)
{
    struct open_query *open = queries->first;
    while (open && (open->query.kind != query.kind || open->query.samples != query.samples))
        open = open->next;
    if (!open) {
        struct job_view view = job_view(queries->job);
        open = xmalloc(sizeof *open);
        *open = (struct open_query){queries->first, queries, query, view.attempt_id,
                                    inspection_start(view.inspections, query, on_inspected, open)};
        queries->first = open;
    }
    asker.next = open->askers;
    open->askers = xmalloc(sizeof asker);
    *open->askers = asker;
}

void queries_take(struct queries *queries, const struct member *from, const struct message *message)
{
    struct asker asker = {NULL, from, from ? from->arrival : 0, message->request_id};
    struct query query = {message->query.kind, max(min(message->query.samples, MAX_SAMPLES), 0)};
    if (from)
        link_tell_time(from->link); /* so that the worker knows that an answer will come */
    if (query.kind == QUERY_CANCEL) {
        cancel(queries, &asker);
    } else if (query.kind == QUERY_STOP) {
        reply(&asker, &(struct answer){0});
        job_take_stop(queries->job, from);
    } else if (query.kind == QUERY_STATUS || query.kind == QUERY_STACKS) {
        enlist(queries, asker, query);
    }
}
