/* Open MPI 4 and its runtime, ORTE. Defaults are written in its words already. */
#include "mpirun/openmpi.h"

#include "mpirun/recipe.h"

#include <inttypes.h>

static bool is_named(const char *real_path)
{
    return same(basename(real_path), "orterun");
}

static bool is_version(const char *text)
{
    return strstr(text, "(Open MPI) 4.") || strstr(text, "(OpenRTE) 4.");
}

static void spell(const struct launch *launch, struct strv *argv)
{
    for (size_t i = 0; i < launch->settings.count; i++) {
        const struct setting *setting = &launch->settings.items[i];
        if (setting_is(setting, "--host"))
            openmpi_spell_hosts(setting, argv);
        else if (setting_is(setting, "pmixmca") || setting_is(setting, "prtemca") ||
                 setting_is(setting, "output"))
            dialect_cannot_express(launch, setting);
        else
            strv_add_all(argv, setting->words.items);
    }
}

static void supervise(struct launch *launch, const struct supervision *how)
{
    openmpi_supervise(launch, how);
    /* Names are only labels here, and daemons need reach nobody but mpirun. */
    recipe_add(launch, "-mca if_base_do_not_resolve 1 -mca routed direct");
    /*
     * On an abort, ORTE sends SIGCONT to the keepers, sleeps this long, and only then leaves. The
     * sleep gives the ranks their grace, since a rank that loses its daemon kills itself.
     */
    add_parameter(&launch->settings, "odls_base_sigkill_timeout", "%" PRId64,
                  how->grace_ms / 1000 + 10);
}

static void set_daemon_variables(const struct host_setup *setup, struct strv *env)
{
    openmpi_set_daemon_variables(env, setup->alone ? "lo" : setup->interface,
                                 "OMPI_MCA_oob_tcp_if_include", "OMPI_MCA_oob_tcp_if_exclude");
}

const struct dialect dialect_openmpi4 = {
    .name = "openmpi-4",
    .daemon = "orted",
    .noise = OPENMPI_NOISE,
    .is_named = is_named,
    .is_version = is_version,
    .spell = spell,
    .supervise = supervise,
    .set_daemon_variables = set_daemon_variables,
    .set_rank_variables = openmpi_set_rank_variables,
};
