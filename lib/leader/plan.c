/*
 * Planning the launch. It is planned at once, to refuse bad options and to learn what the workers
 * must be told, and again when every host has counted its slots.
 */
#include "leader/internal.h"

#include "base/error.h"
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
        if (setting && setting->from_user)
            return fail_invalid(err, ours[i].hint, "--mpi-options cannot hold %s",
                                setting->words.items[setting->kind == SETTING_PARAMETER]);
    }
    return MPIBOOT_OK;
}

int plan_find_launcher(struct leader *leader, mpiboot_error **err)
{
    struct supervisor *sup = leader->sup;
    struct buf found = {0};
    int rc = launcher_find(sup->config, &found, err);
    working_directory(buf_str(&found), &leader->mpirun);
    buf_free(&found);
    leader->given = (struct circumstances){.config = sup->config,
                                           .hosts = sup->hosts,
                                           .env = &sup->env,
                                           .mpirun = must_span(&leader->mpirun).data,
                                           .supervised = true};
    return rc;
}

int plan_early(struct leader *leader, mpiboot_error **err)
{
    struct supervisor *sup = leader->sup;
    struct launch launch = {0};
    int rc = launch_survey(&leader->given, err);
    if (rc == MPIBOOT_OK)
        rc = launch_plan(&launch, &leader->given, &sup->listener, err);
    if (rc == MPIBOOT_OK)
        rc = check_user_settings(&launch, err);
    if (rc == MPIBOOT_OK && hosts_slots_are_known(sup->hosts, sup->config))
        rc = launch_check_fit(&launch, err);
    if (rc == MPIBOOT_OK) {
        leader->expected_ranks = launch.ranks;
        leader->terms = terms_new(leader, &launch);
    }
    launch_free(&launch);
    return rc;
}

static int spell(struct leader *leader, struct launch *launch, mpiboot_error **err)
{
    char *hostfile = scratch_path(leader->sup, "hosts");
    struct buf list = {0};
    struct supervision how = {HELPER_RSH,       hostfile,     &list, leader->home->address.text,
                              leader->grace_ms, HELPER_KEEPER};
    launch_spell_supervised(launch, &how, &leader->argv);
    int rc = file_write(hostfile, must_span(&list)) < 0
                 ? fail_system(err, "cannot write %s: %s", hostfile, strerror(errno))
                 : MPIBOOT_OK;
    buf_free(&list);
    free(hostfile);
    return rc;
}

int plan_finally(struct leader *leader, mpiboot_error **err)
{
    struct launch launch;
    /* The plan's warnings were given the first time. The dialect's are still to come. */
    int rc = launch_plan(&launch, &leader->given, &(struct listener){0}, err);
    launch.listener = &leader->sup->listener;
    if (rc == MPIBOOT_OK)
        rc = launch_check_fit(&launch, err);
    if (rc == MPIBOOT_OK)
        rc = spell(leader, &launch, err);
    if (rc == MPIBOOT_OK) {
        leader->ranks = launch.ranks;
        leader->records = must(calloc((size_t)leader->ranks, sizeof *leader->records));
        relay_share_among(leader->relay, leader->ranks);
        if (leader->ranks != leader->expected_ranks)
            say(&leader->sup->listener, MPIBOOT_EVENT_INFO,
                "the hosts' own slots make it %d rank%s", leader->ranks, plural(leader->ranks));
    }
    launch_free(&launch);
    return rc;
}
