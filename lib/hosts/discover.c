/* Choosing the source of the hosts, and completing what it gives. */
#include "hosts/hosts.h"

#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"
#include "sys/resolve.h"

/* The first that is present is used. If it is broken, that is an error, not a reason to go on. */
static const struct source *const sources[] = {&source_list, &source_sagemaker, &source_local};

static int create(mpiboot_hosts **hosts, const struct source *source, mpiboot_error **err)
{
    if (!(*hosts = calloc(1, sizeof **hosts)))
        return fail_nomem(err);
    (*hosts)->source = source;
    (*hosts)->outsider = text_clean(system_host_name().text, MAX_HOST_NAME);
    return (*hosts)->outsider ? MPIBOOT_OK : fail_nomem(err);
}

static int deliver(mpiboot_hosts **out, int rc)
{
    if (rc < 0) {
        mpiboot_hosts_free(*out);
        *out = NULL;
    }
    return rc;
}

static void apply_default_slots(mpiboot_hosts *hosts, const mpiboot_config *config)
{
    int64_t slots = config_has(config, OPT_SLOTS) ? config_number(config, OPT_SLOTS) : 1;
    for (size_t i = 0; i < hosts->count; i++) {
        struct host *host = hosts->list[i];
        host->slots = (int)least(host->slots + host->mentions * slots, MAX_RANKS);
    }
}

static int find_current(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    const char *given = config_text(config, OPT_CURRENT_HOST);
    if (given && !(hosts->current = hosts_find(hosts, given)))
        return fail_invalid(err, "give a name that mpiboot hosts lists",
                            "--current-host %s is not one of the hosts", given);
    if (hosts->current)
        return MPIBOOT_OK;

    struct strv own = {0};
    local_names(&own);
    for (size_t i = 0; !hosts->current && i < own.count; i++)
        hosts->current = hosts_find(hosts, own.items[i]);
    /* A short host name fits several full ones, so it counts only if it fits just one. */
    struct host_name system = system_host_name();
    const struct host *similar = NULL;
    size_t matches = 0;
    for (size_t i = 0; !hosts->current && i < hosts->count; i++) {
        if (names_match(hosts->list[i]->name, system.text)) {
            similar = hosts->list[i];
            matches++;
        }
    }
    if (matches == 1)
        hosts->current = similar;

    int rc = own.failed ? fail_nomem(err) : MPIBOOT_OK;
    strv_free(&own);
    return rc;
}

int mpiboot_hosts_discover(mpiboot_hosts **out, const mpiboot_config *config, mpiboot_error **err)
{
    const struct source *const *source = sources;
    while (!(*source)->is_present(config))
        source++;

    int rc = create(out, *source, err);
    if (rc == MPIBOOT_OK)
        rc = (*source)->read(*out, config, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_set_fact(*out, FACT_JOB_ID, config_text(config, OPT_JOB_ID), err);
    if (rc == MPIBOOT_OK)
        rc = find_current(*out, config, err);
    if (rc == MPIBOOT_OK) {
        (*out)->joined = (*source)->joined || config_flag(config, OPT_JOIN);
        apply_default_slots(*out, config);
    }
    return deliver(out, rc);
}

/* The packed list is these fields, then a name and a count for each host. */
enum { AT_SOURCE, AT_JOINED, AT_CURRENT, AT_FACTS, AT_HOSTS = AT_FACTS + FACT_COUNT };

void hosts_pack(const mpiboot_hosts *hosts, struct buf *out)
{
    buf_printf(out, "%s%c%s%c%s%c", hosts->source->name, 0, hosts->joined ? "joined" : "", 0,
               hosts->current ? hosts->current->name : "", 0);
    for (int fact = 0; fact < FACT_COUNT; fact++)
        buf_printf(out, "%s%c", hosts->facts[fact] ? hosts->facts[fact] : "", 0);
    for (size_t i = 0; i < hosts->count; i++)
        buf_printf(out, "%s%c%d%c", hosts->list[i]->name, 0, hosts->list[i]->slots, 0);
}

static int unpack_fields(mpiboot_hosts **out, const struct strv *fields, mpiboot_error **err)
{
    const struct source *source = NULL;
    for (size_t i = 0; fields->count > AT_HOSTS && i < COUNT(sources); i++)
        if (same(sources[i]->name, fields->items[AT_SOURCE]))
            source = sources[i];
    if (!source)
        return fail_system(err, "the host list was damaged on its way to the supervisor");

    int rc = create(out, source, err);
    for (int fact = 0; rc == MPIBOOT_OK && fact < FACT_COUNT; fact++)
        rc = hosts_set_fact(*out, fact, fields->items[AT_FACTS + fact], err);
    for (size_t i = AT_HOSTS; rc == MPIBOOT_OK && i + 1 < fields->count; i += 2) {
        int64_t slots = 0;
        parse_int(fields->items[i + 1], 0, MAX_RANKS, &slots);
        rc = hosts_add(*out, fields->items[i], (int)slots, source->name, err);
    }
    if (rc == MPIBOOT_OK) {
        (*out)->joined = !is_blank(fields->items[AT_JOINED]);
        (*out)->current = hosts_find(*out, fields->items[AT_CURRENT]);
    }
    return rc;
}

int hosts_unpack(mpiboot_hosts **out, struct span packed, mpiboot_error **err)
{
    *out = NULL;
    struct strv fields = {0};
    strv_unpack(&fields, packed);
    int rc = fields.failed ? fail_nomem(err) : unpack_fields(out, &fields, err);
    strv_free(&fields);
    return deliver(out, rc);
}
