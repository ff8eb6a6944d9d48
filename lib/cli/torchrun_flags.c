#include "cli/torchrun_flags.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HINT "mpiboot torchrun --help lists the flags"

/* clang-format off */
const struct torchrun_flag torchrun_flags[TORCHRUN_FLAGS] = {
    [TR_NNODES] = {"--nnodes", NULL, "N[:MAX]",
        "how many hosts; with MAX, the job goes on with as few as N"},
    [TR_NPROC_PER_NODE] = {"--nproc-per-node", NULL, "N|gpu|cpu|auto",
        "ranks on this host"},
    [TR_STANDALONE] = {"--standalone", NULL, NULL,
        "run on this machine alone"},
    [TR_RDZV_BACKEND] = {"--rdzv-backend", NULL, "static|c10d",
        "with static, each host is told its --node-rank; with c10d, any host may join"},
    [TR_RDZV_ENDPOINT] = {"--rdzv-endpoint", NULL, "HOST[:PORT]",
        "the host that leads the job"},
    [TR_RDZV_ID] = {"--rdzv-id", NULL, "ID",
        "the job's id, which must be the same on every host"},
    [TR_RDZV_CONF] = {"--rdzv-conf", NULL, "KEY=VALUE,...",
        "join_timeout, last_call_timeout, keep_alive_interval, keep_alive_max_attempt or is_host"},
    [TR_NODE_RANK] = {"--node-rank", NULL, "N",
        "this host's number, for static"},
    [TR_MASTER_ADDR] = {"--master-addr", NULL, "HOST",
        "host 0, for static"},
    [TR_MASTER_PORT] = {"--master-port", NULL, "N",
        "the port of rank 0's store, for static"},
    [TR_LOCAL_ADDR] = {"--local-addr", NULL, "HOST",
        "on the leader of a c10d job, the ranks' MASTER_ADDR"},
    [TR_MAX_RESTARTS] = {"--max-restarts", NULL, "N",
        "how often to start all ranks again after a failure", "max-restarts"},
    [TR_MODULE] = {"--module", "-m", NULL,
        "PROGRAM is a Python module"},
    [TR_NO_PYTHON] = {"--no-python", NULL, NULL,
        "PROGRAM is no Python script, and is run as it is"},
    [TR_RUN_PATH] = {"--run-path", NULL, NULL,
        "PROGRAM is a Python script, whatever the last two say"},
    [TR_ROLE] = {"--role", NULL, "NAME",
        "the ROLE_NAME of this host's ranks; ROLE_RANK counts within a role", "role"},
    [TR_VIRTUAL_LOCAL_RANK] = {"--virtual-local-rank", NULL, NULL,
        "each rank sees only its own GPU, and has LOCAL_RANK=0", "virtual-local-rank"},
    [TR_NUMA_BINDING] = {"--numa-binding", NULL, "none|node",
        "with node, bind each rank to the CPUs of its GPU's NUMA node", "numa-binding"},
    [TR_LOG_DIR] = {"--log-dir", NULL, "DIR",
        "where this host keeps its ranks' logs and error files", "log-dir"},
    [TR_REDIRECTS] = {"--redirects", "-r", "STREAMS",
        "what goes only to the logs: 1 for stdout, 2 for stderr, 3 for both, or 0:1,1:3 by local rank",
        "redirects"},
    [TR_TEE] = {"--tee", "-t", "STREAMS",
        "what goes to the logs and is shown too", "tee"},
    [TR_LOCAL_RANKS_FILTER] = {"--local-ranks-filter", NULL, "0,1",
        "show only these local ranks' output", "local-ranks-filter"},
    [TR_STDOUT_FILTERS] = {"--duplicate-stdout-filters", NULL, "A,B",
        "copy the lines of --tee's stdout that hold one of these texts to filtered_stdout.log",
        "duplicate-stdout-filters"},
    [TR_STDERR_FILTERS] = {"--duplicate-stderr-filters", NULL, "A,B",
        "the same for stderr and filtered_stderr.log", "duplicate-stderr-filters"},
    [TR_SHUTDOWN_TIMEOUT] = {"--shutdown-timeout", NULL, "S",
        "the ranks' time from the stop signal to SIGKILL", "grace"},
    [TR_SIGNALS_TO_HANDLE] = {"--signals-to-handle", NULL, "SIGTERM,...",
        "any of SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2, which are always handled"},
    [TR_LOGS_SPECS] = {"--logs-specs", NULL, "default",
        "the layout of the logs"},
    [TR_EVENT_LOG_HANDLER] = {"--event-log-handler", NULL, "null",
        "no events are logged; see MPIBOOT_REPORT and MPIBOOT_METRICS_FILE"},
    [TR_MONITOR_INTERVAL] = {"--monitor-interval", NULL, "S",
        "has no effect, since a rank's end is seen at once"},
    [TR_START_METHOD] = {"--start-method", NULL, "spawn|fork|forkserver",
        "has no effect, since each rank is a new program"},
};
/* clang-format on */

/* As in argparse, a long flag may be cut short if that leaves only one meaning. */
static const struct torchrun_flag *find_flag(const char *arg, bool may_be_cut)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", arg[1] == '-' ? (int)strcspn(arg, "=") : 2, arg);
    for (char *c = name; (c = strchr(c, '_'));)
        *c = '-';
    const struct torchrun_flag *found = NULL;
    int fits = 0;
    for (size_t id = 0; id < TORCHRUN_FLAGS; id++) {
        const struct torchrun_flag *flag = &torchrun_flags[id];
        if (strcmp(flag->name, name) == 0 || (flag->letter && strcmp(flag->letter, name) == 0))
            return flag;
        if (may_be_cut && strncmp(flag->name, name, strlen(name)) == 0) {
            found = flag;
            fits++;
        }
    }
    return fits == 1 ? found : NULL;
}

bool is_torchrun_flag(const char *arg)
{
    const struct torchrun_flag *flag = find_flag(arg, false);
    return flag && (arg[1] == '-' || !isalpha((unsigned char)arg[2]));
}

static int take_flag(struct torchrun_line *line, char ***args)
{
    const char *arg = *(*args)++;
    const struct torchrun_flag *flag = find_flag(arg, true);
    if (!flag)
        return refuse_flag(arg, HINT, "unknown or ambiguous");

    const char *rest = arg + (arg[1] == '-' ? strcspn(arg, "=") : 2);
    const char *value = *rest ? rest + (*rest == '=') : NULL;
    bool follows = **args && strncmp(**args, "--", 2) != 0;
    if (flag->value_name ? !value && !follows : value != NULL)
        return complain(STATUS_BAD_INPUT, HINT, "%s %s", flag->name,
                        flag->value_name ? "needs a value" : "takes no value");
    if (!value)
        value = flag->value_name ? *(*args)++ : "true";
    line->values[flag - torchrun_flags] = *value ? value : NULL;
    return 0;
}

static int take_variable(struct torchrun_line *line, size_t id)
{
    const struct torchrun_flag *flag = &torchrun_flags[id];
    struct variable variable = variable_named("PET_", flag->name + 2);
    const char *value = getenv(variable.name);
    if (!value || !*value || id == TR_LOGS_SPECS || id == TR_NUMA_BINDING) /* as in torchrun */
        return 0;
    if (!flag->value_name && value[strspn(value, "0123456789")])
        return complain(STATUS_BAD_INPUT, "give 1 or 0", "%s cannot be '%s'", variable.name, value);
    line->values[id] = flag->value_name ? value : value[strspn(value, "0")] ? "true" : NULL;
    return 0;
}

/* A flag whose value is described in small letters takes only those words. */
static int check_choice(const struct torchrun_flag *flag, const char *value)
{
    if (!value || !flag->value_name || !islower((unsigned char)*flag->value_name) ||
        has_word(flag->value_name, "|", value))
        return 0;
    char hint[80];
    snprintf(hint, sizeof hint, "mpiboot takes only %s here", flag->value_name);
    return complain(STATUS_BAD_INPUT, hint, "%s %s is not supported", flag->name, value);
}

int torchrun_read(struct torchrun_line *line, char **args, bool *wants_help)
{
    int status = 0;
    for (size_t id = 0; status == 0 && id < TORCHRUN_FLAGS; id++)
        status = take_variable(line, id);
    while (status == 0 && *args && **args == '-' && (*args)[1] && strcmp(*args, "--") != 0) {
        if ((*wants_help = has_word("-h --help", " ", *args)))
            return 0;
        status = take_flag(line, &args);
    }
    for (size_t id = 0; status == 0 && id < TORCHRUN_FLAGS; id++)
        status = check_choice(&torchrun_flags[id], line->values[id]);
    line->script = args + (*args && strcmp(*args, "--") == 0);
    return status;
}

bool torchrun_flag_at(size_t index, struct own_flag *out)
{
    for (size_t id = 0; id < TORCHRUN_FLAGS; id++) {
        const struct torchrun_flag *flag = &torchrun_flags[id];
        for (const char *const *name = (const char *[]){flag->name, flag->letter, NULL}; *name;
             name++) {
            if (index-- > 0)
                continue;
            *out = (struct own_flag){*name, flag->value_name};
            snprintf(out->help, sizeof out->help, "%s", flag->help);
            return true;
        }
    }
    return false;
}
