/*
 * The variables that platforms set for torchrun (PET_*) or for PyTorch itself. They tell the
 * count, this host's index, and the address of host 0.
 */
#include "hosts/source.h"

#include "base/env.h"
#include "base/parse.h"

#define HINT "set PET_NNODES, PET_NODE_RANK and PET_MASTER_ADDR on every host" OTHERWISE

/* Operators that start one process in each pod count the pods in WORLD_SIZE and RANK. */
#define COUNT_NAME FIRST_SET("PET_NNODES", "NNODES", "GROUP_WORLD_SIZE", "WORLD_SIZE")
#define INDEX_NAME FIRST_SET("PET_NODE_RANK", "NODE_RANK", "GROUP_RANK", "RANK")
#define ADDRESS_NAME FIRST_SET("PET_MASTER_ADDR", "MASTER_ADDR", "PET_RDZV_ENDPOINT")

/* An address alone is no sign, since people set it for the ranks. */
static bool is_present(const mpiboot_config *config)
{
    (void)config;
    return getenv_nonblank(COUNT_NAME) &&
           (getenv_nonblank(INDEX_NAME) || getenv_nonblank(ADDRESS_NAME));
}

/* An elastic job gives MIN:MAX. */
static int read_count(int64_t *count, mpiboot_error **err)
{
    const char *name = COUNT_NAME;
    const char *text = getenv_nonblank(name);
    const char *colon = text ? strchr(text, ':') : NULL;
    if (!colon)
        return need_number(count, name, 1, MAX_HOSTS, HINT, err);
    size_t len = (size_t)(colon - text);
    if (parse_int(colon + 1, 1, MAX_HOSTS, count) && strlen(colon + 1) == len &&
        strncmp(text, colon + 1, len) == 0)
        return MPIBOOT_OK;
    return fail_invalid(err, "use mpiboot torchrun, which takes MIN:MAX",
                        "%s is '%s', but these variables must give one number of hosts", name,
                        excerpt(text).text);
}

static int read_slot_rule(mpiboot_hosts *hosts, mpiboot_error **err)
{
    const char *rule = getenv_nonblank("PET_NPROC_PER_NODE");
    if (!rule)
        return MPIBOOT_OK;
    if (streq(rule, "auto"))
        return hosts_set_platform_hint(hosts, PLATFORM_SLOT_RULE, "accelerators-else-cpu", err);
    int rc = option_check(&options[OPT_SLOTS], "PET_NPROC_PER_NODE", rule, err);
    return rc < 0 ? rc : hosts_set_platform_hint(hosts, PLATFORM_SLOT_RULE, rule, err);
}

static int read_torch(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    (void)config;
    bool by_size = variable_is_above("LOCAL_WORLD_SIZE", 1);
    if (by_size || variable_is_above("LOCAL_RANK", 0))
        return fail_invalid(err,
                            "start it once on each host, and set the ranks with --slots" OTHERWISE,
                            "mpiboot was started as one of several ranks on this host, as %s shows",
                            by_size ? "LOCAL_WORLD_SIZE" : "LOCAL_RANK");
    int64_t count;
    int64_t own = 0;
    const char *address = "";
    int rc = read_count(&count, err);
    if (rc == MPIBOOT_OK && count > 1)
        rc = need_number(&own, INDEX_NAME, 0, count - 1, HINT, err);
    if (rc == MPIBOOT_OK && count > 1)
        rc = need_variable(&address, ADDRESS_NAME, HINT, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_add_numbered(hosts, "node", "", count, own, err);
    if (rc != MPIBOOT_OK)
        return rc;

    hosts->leader = hosts->list[0];
    rc = hosts_set_platform_hint(hosts, PLATFORM_LEADER_ADDRESS, endpoint_of(address).host, err);
    if (rc == MPIBOOT_OK)
        rc = read_slot_rule(hosts, err);
    if (rc < 0)
        return rc;
    /* The job's id leaves out the address, which host 0 may be given as "localhost". */
    return JOB_ID_FROM(hosts, err, "PET_RDZV_ID", FIRST_SET("PET_MASTER_PORT", "MASTER_PORT"));
}

const struct source source_torch = {
    .name = "torch",
    .description = "PyTorch's environment",
    .signs = {"PET_NNODES"},
    .joined = true,
    .made_up_names = true,
    .is_present = is_present,
    .read = read_torch,
};

static bool has_node_rank(const mpiboot_config *config)
{
    return config_has(config, OPT_NODE_RANK) && config_has(config, OPT_LEADER) &&
           config_has(config, OPT_MAX_HOSTS);
}

/* torchrun's static rendezvous. */
static int read_node_rank(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    int count = (int)config_number(config, OPT_MAX_HOSTS);
    int own = (int)config_number(config, OPT_NODE_RANK);
    if (own >= count)
        return fail_invalid(err, "the hosts are numbered from 0",
                            "--node-rank %d is too high for %d host%s", own, count, plural(count));
    int rc = hosts_add_numbered(hosts, "node", "", count, own, err);
    if (rc != MPIBOOT_OK)
        return rc;
    hosts->leader = hosts->list[0];
    return hosts_set_platform_hint(hosts, PLATFORM_LEADER_ADDRESS,
                                   endpoint_of(config_text(config, OPT_LEADER)).host, err);
}

const struct source source_node_rank = {
    .name = "node-rank",
    .description = "--node-rank",
    .needs = "--node-rank, with --leader and --max-hosts",
    .joined = true,
    .made_up_names = true,
    .from_user = true,
    .is_present = has_node_rank,
    .read = read_node_rank,
};
