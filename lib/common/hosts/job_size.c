#include "hosts/job_size.h"

#include "base/error.h"

enum { USUAL_REJOIN_MS = 300000, USUAL_HEALTH_CHECK_MS = 300000 };

static bool asks_for_recovery(const mpiboot_config *config)
{
    return config_has(config, OPT_SPARES) || config_has(config, OPT_MIN_HOSTS) ||
           config_has(config, OPT_REJOIN_TIMEOUT);
}

bool job_recovers(const mpiboot_config *config)
{
    return config->purpose == PURPOSE_RUN && asks_for_recovery(config);
}

bool job_outlasts_leader(const mpiboot_config *config, bool is_joined)
{
    return is_joined && job_recovers(config) && config_has(config, OPT_REJOIN_TIMEOUT) &&
           !config_flag(config, OPT_DRY_RUN);
}

int64_t job_rejoin_ms(const mpiboot_config *config)
{
    return config_has(config, OPT_REJOIN_TIMEOUT) ? config_number(config, OPT_REJOIN_TIMEOUT)
                                                  : USUAL_REJOIN_MS;
}

/* The usual --timeout of an hour would let one hung check idle the other hosts for that long. */
int64_t health_check_limit_ms(const mpiboot_config *config)
{
    return config_has(config, OPT_TIMEOUT) ? config_number(config, OPT_TIMEOUT)
                                           : USUAL_HEALTH_CHECK_MS;
}

static size_t count_of(const mpiboot_config *config, enum option_id id)
{
    return (size_t)config_number(config, id);
}

static struct job_size size_of(const mpiboot_hosts *hosts, const mpiboot_config *config,
                               bool recovers)
{
    size_t spares = count_of(config, OPT_SPARES);
    size_t all = hosts_are_open(hosts) ? count_of(config, OPT_MAX_HOSTS) + spares : hosts->count;
    if (!recovers)
        return (struct job_size){all, all, 1, all};
    size_t step = count_of(config, OPT_HOST_STEP);
    size_t full = spares < all ? (all - spares) / step * step : 0;
    size_t least = config_has(config, OPT_MIN_HOSTS) ? count_of(config, OPT_MIN_HOSTS) : full;
    return (struct job_size){full, (least + step - 1) / step * step, step, all};
}

struct job_size job_size_of(const mpiboot_hosts *hosts, const mpiboot_config *config)
{
    return size_of(hosts, config, job_recovers(config));
}

static int check_counts(const mpiboot_hosts *hosts, const mpiboot_config *config,
                        mpiboot_error **err)
{
    struct job_size size = size_of(hosts, config, true);
    size_t spares = count_of(config, OPT_SPARES);
    if (spares >= size.expected)
        return fail_invalid(err, "list the spares with the other hosts, after them",
                            "--spares %zu leaves none of the %zu host%s to run ranks", spares,
                            size.expected, plural((int64_t)size.expected));
    size_t usable = size.expected - spares;
    if (count_of(config, OPT_MIN_HOSTS) > usable)
        return fail_invalid(err, "lower it; spares do not count",
                            "--min-hosts %zu is more than the %zu host%s that can run ranks",
                            count_of(config, OPT_MIN_HOSTS), usable, plural((int64_t)usable));
    if (size.least > size.full)
        return fail_invalid(err, "lower --host-step or --min-hosts",
                            "no multiple of %zu lies between %zu and %zu hosts", size.step,
                            count_of(config, OPT_MIN_HOSTS), usable);
    return MPIBOOT_OK;
}

int job_size_check(const mpiboot_hosts *hosts, const mpiboot_config *config, enum purpose purpose,
                   mpiboot_error **err)
{
    if (config_has(config, OPT_MAX_HOSTS) && !hosts_are_open(hosts) &&
        hosts->source != &source_node_rank)
        return fail_invalid(err, "to keep some listed hosts in reserve, give --spares",
                            "--max-hosts is only for a job with --leader");
    if (count_of(config, OPT_HOST_STEP) > 1 && !config_has(config, OPT_MIN_HOSTS))
        return fail_invalid(err, "add --min-hosts N", "--host-step needs a job that can shrink");
    if (config_flag(config, OPT_PLAIN_SSH) &&
        (asks_for_recovery(config) || config_has(config, OPT_HEALTH_CHECK) ||
         hosts_are_open(hosts)))
        return fail_invalid(err, "install mpiboot on every host, and leave --plain-ssh out",
                            "--plain-ssh has no worker on each host, which --spares, --min-hosts, "
                            "--rejoin-timeout, --leader and --health-check need");
    if (config_flag(config, OPT_PLAIN_SSH) &&
        (config_has(config, OPT_SYNC) || config_number(config, OPT_STDIN_RANK)))
        return fail_invalid(err, "install mpiboot on every host, and leave --plain-ssh out",
                            "--plain-ssh has no worker on each host, which --sync and "
                            "--stdin-rank need");
    return purpose == PURPOSE_RUN && asks_for_recovery(config) ? check_counts(hosts, config, err)
                                                               : MPIBOOT_OK;
}
