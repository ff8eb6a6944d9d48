#include "leader/stacks.h"

#include "base/text.h"
#include "inspect/suspects.h"

static enum condition condition_of(const char *state, const json_t *seen,
                                   const struct finding *finding)
{
    static const char *const states[] = {[RANK_SILENT] = "silent",
                                         [RANK_EXITED] = "exited",
                                         [RANK_STOPPED] = "stopped",
                                         [RANK_IN_DISK_SLEEP] = "disk-sleep"};
    for (size_t condition = RANK_SILENT; condition < COUNT(states); condition++)
        if (streq(state, states[condition]))
            return (enum condition)condition;
    if (streq(state, "starting"))
        return RANK_OUTSIDE;
    if (!finding->looks[0] && !finding->looks[1])
        return RANK_UNSEEN;
    if (json_is_true(json_object_get(seen, "has_moved")))
        return RANK_MOVING;
    return *finding->waits_in ? RANK_WAITING : RANK_OUTSIDE;
}

static int count_in(const json_t *seen, const char *key, size_t half)
{
    json_int_t count = json_integer_value(json_array_get(json_object_get(seen, key), half));
    return (int)max(min(count, INT32_MAX / 2), 0);
}

static struct finding finding_of(const char *state, const json_t *seen)
{
    struct finding finding = {.waits_in = js_field(json_object_get(seen, "place"), "waits_in")};
    finding.entries = (int)json_integer_value(json_object_get(seen, "entries"));
    for (size_t half = 0; half < 2; half++) {
        finding.looks[half] = count_in(seen, "looks", half);
        finding.waits[half] = count_in(seen, "waits", half);
    }
    finding.condition = condition_of(state, seen, &finding);
    return finding;
}

/* Groups of processes that are at one place, in the order of their first members. */
struct grouping {
    json_t *list, *by_key;
};

/* A rank that computes is asleep at one look and running at the next, and that parts no group. */
static json_t *join_group(struct grouping *grouping, const char *prefix, const char *state,
                          const json_t *place, int rank)
{
    char *key =
        xformat("%s %s %s %s", prefix, word_is_among(state, "running sleeping") ? "" : state,
                js_field(place, "key"), js_field(place, "waits_in"));
    json_t *group = json_object_get(grouping->by_key, key);
    if (!group) {
        group = xcheck(json_pack("{s[] ss sn sn sn s[] s[]}", "ranks", "state", state, "activity",
                                 "waits_in", "source", "stack", "own_frames"));
        json_object_update(group, (json_t *)place);
        json_object_del(group, "key");
        json_object_set(grouping->by_key, key, group);
        json_array_append_new(grouping->list, group);
    }
    json_t *ranks = json_object_get(group, "ranks");
    size_t count = json_array_size(ranks);
    if (!count || json_integer_value(json_array_get(ranks, count - 1)) != rank)
        json_array_append_new(ranks, json_integer(rank));
    free(key);
    return group;
}

static json_t *list_in(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    return xcheck(json_object_get(object, key));
}

static void add_host(json_t *group, const struct member *member, json_t *listed)
{
    json_t *hosts = list_in(group, "hosts");
    char *key = xformat("%p %p", (void *)group, (const void *)member);
    if (member && !json_object_get(listed, key))
        json_array_append_new(hosts, js_text(member->name));
    json_object_set_new(listed, key, json_true());
    free(key);
}

static void add_loaders(json_t *group, const json_t *seen, int rank, json_t *by_key)
{
    struct grouping grouping = {list_in(group, "loaders"), by_key};
    const json_t *loaders = json_object_get(seen, "loaders");
    char *prefix = xformat("%p", (void *)group);
    for (size_t i = 0; i < json_array_size(loaders); i++) {
        const json_t *loader = json_array_get(loaders, i);
        json_t *kind = join_group(&grouping, prefix, js_field(loader, "state"),
                                  json_object_get(loader, "place"), rank);
        json_object_set_new(kind, "processes", json_integer(js_integer(kind, "processes") + 1));
    }
    free(prefix);
}

static json_t *groups_of(const struct inspection *inspection, struct rank_states ranks,
                         const struct finding *findings)
{
    struct grouping grouping = {xcheck(json_array()), xcheck(json_object())};
    json_t *listed_hosts = xcheck(json_object());
    for (int suspects = 1; suspects >= 0; suspects--) {
        for (int rank = 0; rank < ranks.count; rank++) {
            if (findings[rank].is_suspect != suspects)
                continue;
            const char *state = inspection_state_of_rank(inspection, ranks, rank);
            const json_t *seen =
                streq(state, "exited") ? NULL : inspection_of_rank(inspection, ranks, rank);
            json_t *group = join_group(&grouping, suspects ? "suspect" : "", state,
                                       json_object_get(seen, "place"), rank);
            json_object_set_new(group, "is_suspect", json_boolean(suspects));
            add_host(group, ranks.of[rank].member, listed_hosts);
            add_loaders(group, seen, rank, grouping.by_key);
        }
    }
    json_decref(listed_hosts);
    json_decref(grouping.by_key);
    return grouping.list;
}

static json_t *shares_of(struct rank_states ranks, const struct finding *findings)
{
    json_t *shares = json_array();
    for (int rank = 0; rank < ranks.count; rank++) {
        const struct finding *finding = &findings[rank];
        int looks = finding->looks[0] + finding->looks[1];
        if (looks)
            js_push(&shares, json_pack("{si so sf si sb}", "rank", rank, "host",
                                       js_text(ranks.of[rank].member->name), "share",
                                       (double)(int64_t)(1000 * finding_share(finding)) / 1000,
                                       "looks", looks, "is_suspect", finding->is_suspect));
    }
    return xcheck(shares);
}

json_t *stacks_of_ranks(const struct inspection *inspection, struct rank_states ranks,
                        int64_t samples)
{
    struct finding *findings = xcalloc((size_t)ranks.count + 1, sizeof *findings);
    for (int rank = 0; rank < ranks.count; rank++)
        findings[rank] = finding_of(inspection_state_of_rank(inspection, ranks, rank),
                                    inspection_of_rank(inspection, ranks, rank));
    struct buf verdict = {0};
    if (ranks.count)
        suspects_judge(findings, ranks.count, samples > 0, &verdict);
    else
        buf_puts(&verdict, "No rank is running now; mpiboot status says why.");

    json_t *suspects = json_array();
    for (int rank = 0; rank < ranks.count; rank++)
        if (findings[rank].is_suspect)
            js_push(&suspects, json_integer(rank));
    json_t *stacks = xcheck(json_pack("{si so so so}", "version", SNAPSHOT_VERSION, "groups",
                                      groups_of(inspection, ranks, findings), "suspects", suspects,
                                      "verdict", js_text(buf_str(&verdict))));
    if (samples)
        json_object_set_new(stacks, "waiting", shares_of(ranks, findings));
    buf_free(&verdict);
    free(findings);
    return stacks;
}
