#include "worker/queries.h"

#include "base/clock.h"
#include "core/clients.h"
#include "worker/inspections.h"

/* For any sign of the leader, which gives one as soon as it has a query. */
enum { STATUS_SILENCE_MS = 700, SILENCE_MS = 3000 };

struct forwarded {
    struct forwarded *next;
    struct forwarder *forwarder;
    int64_t id, kind, asked_at;
    struct timer timer;
};

static void forget(struct forwarder *forwarder, int64_t id)
{
    struct forwarded **at = &forwarder->first;
    while (*at && (*at)->id != id)
        at = &(*at)->next;
    struct forwarded *found = *at;
    if (!found)
        return;
    *at = found->next;
    timer_stop(&found->timer);
    free(found);
}

static char *own_status(const struct forwarder *forwarder)
{
    const struct supervisor *sup = forwarder->sup;
    const struct worker_job *job = *forwarder->job;
    json_t *status = status_new(
        sup, "unknown", "The leader does not answer, so this is only what this host knows.");
    json_t *hosts = json_object_get(status, "hosts");
    if (job) {
        json_t *ranks = inspections_glance(*forwarder->ranks);
        for (size_t i = 0; i < json_array_size(ranks); i++)
            json_object_set_new(json_array_get(ranks, i), "host", js_text(job->name));
        json_array_append_new(
            hosts, json_pack("{so ss}", "name", js_text(job->leader_name), "state", "silent"));
        json_array_append_new(hosts, json_pack("{so ss}", "name", js_text(job->name), "state",
                                               json_array_size(ranks) ? "running" : "ready"));
        json_object_set_new(status, "ranks", ranks);
    }
    return xcheck(js_finish(status, JSON_COMPACT));
}

static void answer_alone(struct forwarded *query)
{
    struct forwarder *forwarder = query->forwarder;
    int64_t id = query->id;
    int64_t kind = query->kind;
    forget(forwarder, id);
    if (kind == QUERY_STATUS) {
        char *status = own_status(forwarder);
        clients_answer(id, &(struct answer){status});
        free(status);
    } else if (kind == QUERY_STACKS) {
        clients_answer(id, &(struct answer){.problem = "the job's leader does not answer",
                                            .hint = "check that host and the network"});
    } else {
        clients_answer(
            id, &(struct answer){.problem = "the job's leader does not answer, so only this host's "
                                            "part of the job was stopped",
                                 .hint = "run mpiboot stop on the leader too"});
        supervisor_act_on(forwarder->sup, SIGTERM);
    }
}

static void on_overdue(void *arg)
{
    struct forwarded *query = arg;
    const struct link *link = query->forwarder->uplink->link;
    if (!link || link_last_heard(link) < query->asked_at)
        answer_alone(query);
}

void forwarder_take_query(struct forwarder *forwarder, const struct message *query)
{
    uplink_send(forwarder->uplink, query);
    if (query->query.kind == QUERY_CANCEL) {
        forget(forwarder, query->request_id);
        return;
    }
    struct forwarded *open = xmalloc(sizeof *open);
    *open = (struct forwarded){forwarder->first, forwarder, query->request_id, query->query.kind,
                               now_ms()};
    forwarder->first = open;
    timer_start(&open->timer, &forwarder->sup->loop,
                open->kind == QUERY_STATUS ? STATUS_SILENCE_MS : SILENCE_MS, on_overdue, open);
}

void forwarder_take_answer(struct forwarder *forwarder, const struct message *answer)
{
    forget(forwarder, answer->request_id);
    clients_answer(answer->request_id, &answer->answer);
}

/* The answers come from the loop, since one of them acts as a signal does. */
void forwarder_give_up(struct forwarder *forwarder)
{
    for (struct forwarded *query = forwarder->first; query; query = query->next)
        timer_start(&query->timer, &forwarder->sup->loop, 0, on_overdue, query);
}
