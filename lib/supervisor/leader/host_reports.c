#include "leader/host_reports.h"

#include "base/median.h"

struct host_report *host_reports_new(const struct roster *roster)
{
    return xcalloc(roster_size(roster), sizeof(struct host_report));
}

static void clear(struct host_report *report)
{
    host_info_free(&report->info);
    json_decref(report->facts);
}

void host_reports_free(struct host_report *reports, const struct roster *roster)
{
    for (size_t i = 0; i < roster_size(roster); i++)
        clear(&reports[i]);
    free(reports);
}

void host_reports_take(struct host_report *reports, const struct member *member,
                       const struct message *ready)
{
    struct host_report *report = &reports[member->index];
    clear(report);
    xcheck(host_info_unpack(&report->info, ready->ready.host_info) ? report : NULL);
    report->echo_port = (int)ready->ready.echo_port;
    report->facts = xcheck(json_pack("{so sI}", "name", js_text(member->name), "skew_ms",
                                     (json_int_t)(link_skew_us(member->link) / 1000)));
    json_t *facts = json_loads(ready->ready.facts, 0, NULL);
    json_object_update_missing(report->facts, facts);
    json_decref(facts);
}

/* Skews are counted from the median clock, since the leader's may be the one that is off. */
static void centre_skews(const json_t *hosts)
{
    size_t count = json_array_size(hosts);
    if (count < 3)
        return;
    double *skews = xcalloc(count, sizeof *skews);
    for (size_t i = 0; i < count; i++)
        skews[i] = js_number(json_array_get(hosts, i), "skew_ms");
    json_int_t centre = (json_int_t)median(skews, count);
    for (size_t i = 0; i < count; i++) {
        json_t *skew = json_object_get(json_array_get(hosts, i), "skew_ms");
        json_integer_set(skew, json_integer_value(skew) - centre);
    }
    free(skews);
}

void host_reports_collect(const struct host_report *reports, const struct roster *roster,
                          struct preflight *preflight)
{
    json_array_clear(preflight->hosts);
    json_array_clear(preflight->findings);
    for (size_t i = 0; i < roster_size(roster); i++) {
        const struct member *member = roster_at(roster, i);
        /* The leader's own worker may be choosing its interface again. */
        if (member == roster_local(roster)
                ? reports[i].facts != NULL
                : member->presence == MEMBER_READY && !member_is_leaving(member))
            json_array_append(preflight->hosts, reports[i].facts);
    }
    centre_skews(preflight->hosts);
}
