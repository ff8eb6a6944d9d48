#include "worker/inspections.h"

#include "base/clock.h"
#include "core/offload.h"
#include "inspect/processes.h"

enum { CPU_WINDOW_MS = 200 };

/* One rank's part in an inspection. */
struct probe {
    struct inspection *inspection;
    struct target target; /* its texts are gone once the probe has started */
    pid_t main;
    struct usage before;
    struct offload offload;
};

struct inspection {
    struct inspection *next;
    struct inspections *all;
    int64_t id;
    struct query query;
    int64_t began;
    struct timer timer;
    json_t *answer;
    size_t count, running;
    struct probe probes[];
};

static void inspection_free(struct inspection *inspection)
{
    struct inspection **at = &inspection->all->first;
    while (*at != inspection)
        at = &(*at)->next;
    *at = inspection->next;
    for (size_t i = 0; i < inspection->count; i++)
        offload_abandon(&inspection->probes[i].offload);
    timer_stop(&inspection->timer);
    json_decref(inspection->answer);
    free(inspection);
}

static void answer(void *arg)
{
    struct inspection *inspection = arg;
    char *text = xcheck(js_finish(json_incref(inspection->answer), JSON_COMPACT));
    uplink_send(inspection->all->uplink,
                MESSAGE(MSG_INSPECTED, .request_id = inspection->id, .text = text));
    free(text);
    inspection_free(inspection);
}

/* ---- Figures ------------------------------------------------------------------------------- */

static void begin_measuring(struct probe *probe)
{
    struct members members = members_with_descendants(probe->target.pid);
    probe->main = members_main(&members, probe->target.pid);
    probe->before = procfs_usage(probe->main);
    free(members.list);
}

/* A healthy process is in disk sleep, or in a tracer's stop, for a moment now and then. */
static json_t *describe_figures(const struct probe *probe, int64_t window_ms)
{
    struct usage usage = procfs_usage(probe->main);
    char state = usage.state;
    if ((state == 'D' || state == 't') && state != probe->before.state)
        state = probe->before.state;
    if (probe->main != probe->target.pid && procfs_usage(probe->target.pid).state == 'T')
        state = 'T';
    json_t *figures = xcheck(json_pack("{sI si ss}", "rank", (json_int_t)probe->target.rank, "pid",
                                       (int)probe->target.pid, "state", process_state_name(state)));
    if (usage.state)
        json_object_set_new(figures, "memory_bytes", json_integer(usage.memory_bytes));
    if (usage.state && window_ms)
        json_object_set_new(figures, "cpu_percent",
                            json_integer(100 * (usage.cpu_ms - probe->before.cpu_ms) / window_ms));
    return figures;
}

static void on_measured(void *arg)
{
    struct inspection *inspection = arg;
    for (size_t i = 0; i < inspection->count; i++)
        json_array_append_new(inspection->answer, describe_figures(&inspection->probes[i],
                                                                   now_ms() - inspection->began));
    answer(inspection);
}

static void add_glance(void *list, const struct target *target)
{
    struct probe probe = {.target = *target};
    begin_measuring(&probe);
    json_array_append_new(list, describe_figures(&probe, 0));
}

json_t *inspections_glance(const struct ranks *ranks)
{
    json_t *list = xcheck(json_array());
    ranks_each_target(ranks, add_glance, list);
    return list;
}

/* ---- Stacks -------------------------------------------------------------------------------- */

static void work(void *arg, struct buf *result)
{
    const struct probe *probe = arg;
    char *text = xcheck(js_finish(observe(&probe->target, probe->inspection->query), JSON_COMPACT));
    buf_puts(result, text);
    free(text);
}

static void on_observed(void *arg, bool is_whole, struct span result)
{
    struct inspection *inspection = ((struct probe *)arg)->inspection;
    if (is_whole)
        json_array_append_new(inspection->answer, json_loadb(result.data, result.len, 0, NULL));
    if (--inspection->running == 0)
        answer(inspection);
}

/* ---- Requests ------------------------------------------------------------------------------ */

static void start_probe(void *arg, const struct target *target)
{
    struct inspection *inspection = arg;
    struct probe *probe = &inspection->probes[inspection->count++];
    *probe = (struct probe){inspection, *target};
    if (inspection->query.kind == QUERY_STATUS)
        begin_measuring(probe);
    else if (offload_start(&probe->offload, inspection->all->loop, work, on_observed, probe) == 0)
        inspection->running++;
}

static void cancel(struct inspections *inspections, int64_t id)
{
    struct inspection *inspection = inspections->first;
    while (inspection && inspection->id != id)
        inspection = inspection->next;
    if (inspection)
        inspection_free(inspection);
}

void inspections_take(struct inspections *inspections, const struct ranks *ranks,
                      const struct message *request)
{
    struct query query = {request->query.kind, max(min(request->query.samples, MAX_SAMPLES), 0)};
    if (query.kind == QUERY_CANCEL) {
        cancel(inspections, request->request_id);
        return;
    }
    uplink_tell_time(inspections->uplink); /* so that the leader knows that an answer will come */

    struct inspection *inspection =
        xcalloc(1, sizeof *inspection + ranks_count(ranks) * sizeof *inspection->probes);
    *inspection = (struct inspection){inspections->first,
                                      inspections,
                                      request->request_id,
                                      query,
                                      now_ms(),
                                      .answer = xcheck(json_array())};
    inspections->first = inspection;
    ranks_each_target(ranks, start_probe, inspection);
    if (query.kind == QUERY_STATUS && inspection->count)
        timer_start(&inspection->timer, inspections->loop, CPU_WINDOW_MS, on_measured, inspection);
    else if (inspection->running)
        timer_start(&inspection->timer, inspections->loop, observe_limit_ms(query), answer,
                    inspection);
    else
        answer(inspection);
}

void inspections_abandon(struct inspections *inspections)
{
    for (struct inspection *each = inspections->first, *next; each; each = next) {
        next = each->next;
        inspection_free(each);
    }
}
