/* How many ranks a host takes when nobody gave it a number. */
#include "hosts/source.h"

#include "base/parse.h"
#include "sys/cpus.h"
#include "sys/devices.h"
#include "sys/resolve.h"

#include <unistd.h>

const char *hosts_slot_rule(const mpiboot_hosts *hosts, const mpiboot_config *config)
{
    const char *given = config_text(config, OPT_SLOTS);
    if (given)
        return streq(given, "auto") ? "accelerators-else-cpu" : given;
    return hosts->platform_hints[PLATFORM_SLOT_RULE] ? hosts->platform_hints[PLATFORM_SLOT_RULE]
                                                     : "accelerators-else-1";
}

int slots_count(const char *rule, mpiboot_error **err)
{
    bool needs_gpus = streq(rule, "gpu") || starts_with(rule, "accelerators");
    return slots_count_in(environ, needs_gpus ? devices_gpus("", NVML_LIBRARY) : 0, rule, err);
}

int slots_count_in(char *const *env, int gpus, const char *rule, mpiboot_error **err)
{
    int64_t number;
    if (parse_int(rule, 1, MAX_RANKS, &number))
        return (int)number;
    if (streq(rule, "cpu"))
        return cpus_usable("");
    if (streq(rule, "gpu"))
        return gpus ? gpus
                    : fail_invalid(err,
                                   "check the driver and CUDA_VISIBLE_DEVICES, or give --slots N",
                                   "there is to be a slot for each GPU, but %s has no usable GPU",
                                   system_host_name().text);

    bool else_cpu = streq(rule, "accelerators-else-cpu");
    if (!else_cpu && !streq(rule, "accelerators-else-1"))
        return fail_invalid(err, "use the same version of mpiboot on every host",
                            "'%s' is not a way to count slots", excerpt(rule).text);
    int count = gpus ? gpus : devices_neuron_cores_in(env, "");
    return count ? count : else_cpu ? cpus_usable("") : 1;
}

void hosts_recount(struct host *host, int count)
{
    host->slots = (int)min(host->stated + (int64_t)host->mentions * count, MAX_RANKS);
}

static bool has_mentions(const mpiboot_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (hosts->list[i]->mentions)
            return true;
    return false;
}

bool hosts_slots_are_known(const mpiboot_hosts *hosts, const mpiboot_config *config)
{
    int64_t number;
    return parse_int(hosts_slot_rule(hosts, config), 1, MAX_RANKS, &number) || !has_mentions(hosts);
}

/* Decides which of a host's slots are left to the rule. */
static void settle(struct host *host, bool has_option, bool from_user)
{
    if (has_option && !from_user) {
        host->stated = 0;
        host->mentions = 1;
    } else if (!has_option && host->stated + host->mentions > 1) {
        /* To repeat a name is the old way to count its slots, not to ask for its GPUs twice. */
        host->stated += host->mentions;
        host->mentions = 0;
    }
}

int hosts_apply_slots(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    for (size_t i = 0; i < hosts->count; i++)
        settle(hosts->list[i], config_has(config, OPT_SLOTS), hosts->source->from_user);

    /* A login node has no GPU, and needs none: it only has no estimate. */
    bool runs_ranks = hosts->current && hosts->current->mentions;
    int count = 1;
    if (has_mentions(hosts))
        count = slots_count(hosts_slot_rule(hosts, config), runs_ranks ? err : NULL);
    if (count < 0 && runs_ranks)
        return count;
    for (size_t i = 0; i < hosts->count; i++)
        hosts_recount(hosts->list[i], (int)max(count, 1));
    return MPIBOOT_OK;
}
