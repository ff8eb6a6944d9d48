/* Comparing the hosts' facts, to find bad values and hosts that differ from the rest. */
#include "preflight/preflight.h"

#include "core/supervisor.h"
#include "mpirun/installation.h"

enum { GROUPS_SHOWN = 3 };

static const char *const level_names[] = {"ok", "warning", "failure"};

void preflight_add_finding(struct preflight *preflight, const char *key, enum level level,
                           json_t *names, const char *message, const char *fix)
{
    js_push(&preflight->findings,
            json_pack("{ss ss so so so}", "check", key, "level", level_names[level], "hosts", names,
                      "message", js_text(message), "fix", js_text(fix)));
    xcheck(preflight->findings);
}

static bool is_finding(const json_t *finding, const char *key, enum level level)
{
    return (!key || streq(js_field(finding, "check"), key)) &&
           streq(js_field(finding, "level"), level_names[level]);
}

const json_t *preflight_finding(const struct preflight *preflight, const char *key,
                                enum level level)
{
    for (size_t i = 0; i < json_array_size(preflight->findings); i++)
        if (is_finding(json_array_get(preflight->findings, i), key, level))
            return json_array_get(preflight->findings, i);
    return NULL;
}

size_t preflight_count(const struct preflight *preflight, enum level level)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(preflight->findings); i++)
        count += is_finding(json_array_get(preflight->findings, i), NULL, level);
    return count;
}

/* Adds "9000 on c; 1400 on d" for the groups from `first` on, and returns their hosts. */
static json_t *spell_groups(const json_t *groups, size_t first, struct buf *out)
{
    json_t *all = xcheck(json_array());
    for (size_t i = first; i < json_array_size(groups); i++) {
        json_t *names = json_object_get(json_array_get(groups, i), "hosts");
        json_array_extend(all, names);
        if (i >= first + GROUPS_SHOWN)
            continue;
        buf_printf(out, "%s%s on ", i > first ? "; " : "",
                   js_field(json_array_get(groups, i), "value"));
        names_spell(names, out);
    }
    if (json_array_size(groups) > first + GROUPS_SHOWN)
        buf_printf(out, "; and %zu more", json_array_size(groups) - first - GROUPS_SHOWN);
    return all;
}

/*
 * Another series of MPI is a failure, since its daemons cannot talk to mpirun. Any other difference
 * may be intended.
 */
static enum level level_of_difference(const struct fact_check *check, const json_t *groups)
{
    const char *first = NULL;
    for (size_t i = 0; streq(check->key, "mpi") && i < json_array_size(groups); i++) {
        const char *version = js_field(json_array_get(groups, i), "value");
        if (streq(version, UNKNOWN))
            continue;
        first = first ? first : version;
        if (!versions_are_akin(first, version))
            return LEVEL_FAILURE;
    }
    return LEVEL_WARNING;
}

static void judge_difference(struct preflight *preflight, const struct fact_check *check)
{
    json_t *groups = xcheck(check_groups(check, preflight->hosts, false));
    if (json_array_size(groups) > 1) {
        const json_t *usual = json_array_get(groups, 0);
        struct buf text = {0};
        buf_printf(&text, "the hosts differ in %s: ", check->label);
        json_t *odd = spell_groups(groups, 1, &text);
        buf_printf(&text, ", but %s on ", js_field(usual, "value"));
        names_spell(json_object_get(usual, "hosts"), &text);
        preflight_add_finding(preflight, check->key,
                              preflight->is_direct ? LEVEL_WARNING
                                                   : level_of_difference(check, groups),
                              odd, buf_str(&text), check->fix_if_different);
        buf_free(&text);
    }
    json_decref(groups);
}

static void judge_values(struct preflight *preflight, const struct fact_check *check)
{
    json_t *groups = xcheck(check_groups(check, preflight->hosts, true));
    if (json_array_size(groups)) {
        struct buf text = {0};
        buf_printf(&text, "%s %s: ", check->label, check->what_is_bad);
        json_t *bad = spell_groups(groups, 0, &text);
        preflight_add_finding(preflight, check->key, LEVEL_WARNING, bad, buf_str(&text),
                              check->fix_if_bad);
        buf_free(&text);
    }
    json_decref(groups);
}

/* Hosts that share an address are one machine, or each behind a bridge of its own. */
static void judge_addresses(struct preflight *preflight, const struct fact_check *check)
{
    json_t *groups = xcheck(check_groups(check, preflight->hosts, false));
    const json_t *largest = json_array_get(groups, 0);
    json_t *names = json_object_get(largest, "hosts");
    if (json_array_size(names) > 1) {
        struct buf text = {0};
        names_spell(names, &text);
        buf_printf(&text, " have the same address, %s", js_field(largest, "value"));
        preflight_add_finding(preflight, check->key, LEVEL_WARNING, json_incref(names),
                              buf_str(&text),
                              "choose a network that the hosts share with --interface, or run the "
                              "containers on the host's own (docker run --network host)");
        buf_free(&text);
    }
    json_decref(groups);
}

/* Reports the troubles that workers found themselves, in the first such host's words. */
static void judge_troubles(struct preflight *preflight, const struct fact_check *check)
{
    const json_t *first = NULL;
    json_t *names = xcheck(json_array());
    for (size_t i = 0; i < json_array_size(preflight->hosts); i++) {
        const json_t *host = json_array_get(preflight->hosts, i);
        const json_t *trouble = json_object_get(json_object_get(host, "troubles"), check->key);
        if (trouble)
            json_array_append(names, json_object_get(host, "name"));
        first = first ? first : trouble;
    }
    if (first) {
        struct buf text = {0};
        buf_puts(&text, js_field(first, "message"));
        names_spell_count(names, &text);
        preflight_add_finding(preflight, check->key, LEVEL_FAILURE, json_incref(names),
                              buf_str(&text), js_field(first, "fix"));
        buf_free(&text);
    }
    json_decref(names);
}

void preflight_judge_hosts(struct preflight *preflight, bool thorough)
{
    bool has_peers = json_array_size(preflight->hosts) > 1;
    for (const struct fact_check *check = checks; check->key; check++) {
        judge_troubles(preflight, check);
        if (check->fix_if_different)
            judge_difference(preflight, check);
        bool matters = thorough || (check->when == WITH_PEERS && has_peers) ||
                       (check->when == WITH_GPUS && preflight->uses_gpus);
        if (check->is_bad && matters)
            judge_values(preflight, check);
        if (thorough && streq(check->key, "address"))
            judge_addresses(preflight, check);
    }
}
