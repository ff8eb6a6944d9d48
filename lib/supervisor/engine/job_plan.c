#include "engine/job_plan.h"

#include "base/error.h"
#include "hosts/job_size.h"
#include "leader/machines.h"
#include "mpirun/direct.h"
#include "mpirun/forward.h"
#include "sys/file.h"
#include "sys/helpers.h"

#include <errno.h>

static int check_user_settings(const struct launch *launch, mpiboot_error **err)
{
    static const struct {
        const char *meaning;
        const char *hint;
    } ours[] = {
        {"host", "give the hosts to mpiboot, with -H"},
        {"np", "give the number of ranks to mpiboot, with -n"},
        {"wdir", "give the directory to mpiboot, with --wdir"},
        {"plm_rsh_agent",
         "mpiboot starts the daemons itself; for a plain mpirun, see mpiboot argv"},
    };
    for (size_t i = 0; i < COUNT(ours); i++) {
        const struct setting *setting = settings_find(&launch->settings, ours[i].meaning);
        if (setting && setting->origin == ORIGIN_OPTION)
            return fail_invalid(err, ours[i].hint, "--mpi-options cannot hold %s",
                                setting->words.items[setting->kind == SETTING_PARAMETER]);
    }
    return MPIBOOT_OK;
}

static void warn_of_identities(const struct launch *launch)
{
    for (size_t i = 0; i < launch->settings.count; i++) {
        const struct setting *setting = &launch->settings.items[i];
        if (setting->kind == SETTING_VARIABLE && is_rank_identity(setting->meaning))
            say(launch->logger, MPIBOOT_EVENT_WARNING,
                "-x %s is left out, since mpiboot gives each rank its own", setting->meaning);
    }
}

int job_plan_early(struct job_plan *plan, const struct supervisor *sup,
                   const struct launcher *launcher, bool is_direct, mpiboot_error **err)
{
    plan->direct = direct_dialect(launcher->dialect);
    plan->given = (struct circumstances){.config = sup->config,
                                         .hosts = sup->hosts,
                                         .env = &sup->env,
                                         .dialect = is_direct ? &plan->direct : launcher->dialect,
                                         .mpirun = launcher->path,
                                         .supervised = true,
                                         .machine = machine_read(""),
                                         .has_smddprun = launcher->has_smddprun,
                                         .has_smddpmprun = launcher->has_smddpmprun};
    int rc = launch_plan(&plan->launch, &plan->given, &sup->logger, err);
    if (rc == MPIBOOT_OK)
        rc = check_user_settings(&plan->launch, err);
    if (rc == MPIBOOT_OK && hosts_slots_are_known(sup->hosts, sup->config))
        rc = launch_check_fit(&plan->launch, err);
    if (rc == MPIBOOT_OK)
        warn_of_identities(&plan->launch);
    return rc;
}

static const struct host_info *local_info(const struct leader_engine_context *context)
{
    return &context->reports[roster_local(context->roster)->index].info;
}

static const struct host_info *info_at(const struct leader_engine_context *context, size_t index)
{
    return &context->reports[context->lineup->members[index]->index].info;
}

/* The plan's warnings were given the first time. */
static int plan_again(struct job_plan *plan, const struct leader_engine_context *context,
                      mpiboot_error **err)
{
    static const struct logger nobody;
    struct launch *launch = &plan->launch;
    launch_free(launch);
    int rc = launch_plan(launch, &plan->given, &nobody, err);
    launch->logger = &context->sup->logger;
    if (rc == MPIBOOT_OK)
        launch_yield(launch, &local_info(context)->user.list, true);
    return rc < 0 ? rc : launch_check_fit(launch, err);
}

/* What every host that runs ranks has. The leader's own machine may be a mere login node. */
static struct machine common_machine(const struct job_plan *plan,
                                     const struct leader_engine_context *context)
{
    struct machine common = {0};
    bool is_first = true;
    for (size_t i = 0; i < plan->given.hosts->count; i++) {
        const struct machine *machine = &info_at(context, i)->machine;
        if (!plan->planned[i])
            continue;
        if (is_first)
            common = *machine;
        is_first = false;
        if (machine->fabric != common.fabric)
            common.fabric = FABRIC_NONE;
        if (!streq(machine->product, common.product))
            *common.product = '\0';
        common.efa_devices = (int)min(common.efa_devices, machine->efa_devices);
        common.allows_single_copy &= machine->allows_single_copy;
    }
    return common;
}

static int spell(struct job_plan *plan, const struct leader_engine_context *context,
                 mpiboot_error **err)
{
    const struct supervisor *sup = context->sup;
    char *hostfile = scratch_path(sup, "hosts");
    struct buf list = {0};
    struct supervision how = {HELPER_RSH,
                              hostfile,
                              &list,
                              host_info_ipv4(local_info(context)),
                              hosts_grace_ms(sup->hosts, sup->config),
                              HELPER_KEEPER};
    launch_spell_supervised(&plan->launch, &how, &plan->argv);
    int rc = file_write(hostfile, xspan(&list)) < 0
                 ? fail_system(err, "cannot write %s: %s", hostfile, strerror(errno))
                 : MPIBOOT_OK;
    buf_free(&list);
    free(hostfile);
    return rc;
}

int job_plan_finally(struct job_plan *plan, const struct leader_engine_context *context,
                     mpiboot_error **err)
{
    int expected = plan->launch.ranks;
    plan->given.hosts = context->lineup->hosts;
    strv_free(&plan->argv);
    free(plan->planned);
    plan->planned = xcalloc(context->lineup->count, sizeof *plan->planned);
    int rc = machines_check_all(context->sup->hosts, context->roster, context->reports, err);
    if (rc < 0 || (rc = plan_again(plan, context, err)) < 0)
        return rc;

    int64_t reader = config_number(plan->given.config, OPT_STDIN_RANK);
    if (reader >= plan->launch.ranks && !job_recovers(plan->given.config))
        return fail_invalid(err, "the ranks are numbered from 0",
                            "--stdin-rank %d is too high for %d rank%s", (int)reader,
                            plan->launch.ranks, plural(plan->launch.ranks));

    /* The settings follow from the hosts that run ranks, which follow from the mapping. */
    launch_place(&plan->launch, plan->planned);
    plan->given.machine = common_machine(plan, context);
    if ((rc = plan_again(plan, context, err)) < 0)
        return rc;
    for (size_t i = 0; i < plan->given.hosts->count; i++)
        if (plan->planned[i])
            launch_yield(&plan->launch, &info_at(context, i)->user.list, false);

    if (plan->launch.ranks != expected && !job_recovers(plan->given.config) &&
        !hosts_are_open(plan->given.hosts))
        say(&context->sup->logger, MPIBOOT_EVENT_INFO, "the hosts' own slots make it %d rank%s",
            plan->launch.ranks, plural(plan->launch.ranks));
    return plan->given.dialect->is_direct ? MPIBOOT_OK : spell(plan, context, err);
}
