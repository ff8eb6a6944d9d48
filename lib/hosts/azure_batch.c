/* Azure Batch multi-instance tasks. The task's command runs on the primary node alone. */
#include "hosts/source.h"

#include "base/env.h"

#define HINT "pass on all of Azure Batch's AZ_BATCH_* variables" OTHERWISE

static int read_primary(mpiboot_hosts *hosts, const char *list_name, mpiboot_error **err)
{
    const char *address = getenv_nonblank("AZ_BATCH_MASTER_NODE");
    if (!address)
        return MPIBOOT_OK;
    const struct host *primary = hosts_find(hosts, endpoint_of(address).host);
    if (!primary)
        return fail_invalid(err, HINT, "AZ_BATCH_MASTER_NODE, %s, is not in %s",
                            excerpt(address).text, list_name);

    const char *is_primary = getenv("AZ_BATCH_IS_CURRENT_NODE_MASTER");
    if (is_primary && same(is_primary, "true"))
        hosts->current = primary;
    if (hosts->joined)
        hosts->leader = primary;
    return MPIBOOT_OK;
}

static int read_azure(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    (void)config;
    const char *name = FIRST_SET("AZ_BATCH_HOST_LIST", "AZ_BATCH_NODE_LIST");
    const char *list;
    struct strv addresses = {0};
    int rc = need_variable(&list, name, HINT, err);
    if (rc < 0)
        return rc;
    strv_split(&addresses, list, ",; ");
    if (addresses.failed)
        rc = fail_nomem(err);
    else if (addresses.count == 0)
        rc = fail_invalid(err, HINT, "%s names no host", name);
    for (size_t i = 0; rc == MPIBOOT_OK && i < addresses.count; i++)
        rc = hosts_add(hosts, addresses.items[i], 0, name, err);
    strv_free(&addresses);

    if (rc == MPIBOOT_OK)
        rc = read_primary(hosts, name, err);
    return rc < 0 ? rc : JOB_ID_FROM(hosts, err, "AZ_BATCH_JOB_ID", "AZ_BATCH_TASK_ID");
}

const struct source source_azure_batch = {
    .name = "azure-batch",
    .description = "Azure Batch",
    .signs = {"AZ_BATCH_HOST_LIST", "AZ_BATCH_NODE_LIST"},
    .read = read_azure,
};
