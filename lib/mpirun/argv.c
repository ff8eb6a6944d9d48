/* The public face of a launch: a command that runs without mpiboot. */
#include "base/error.h"
#include "base/json.h"
#include "base/shell.h"
#include "mpirun/dialect.h"
#include "sys/machine.h"

#include <unistd.h>

struct mpiboot_argv {
    struct strv words;
    char *shell;
    char *json;
};

static int spell_stand_alone(const mpiboot_config *config, struct strv *words, mpiboot_error **err)
{
    struct strv env = {0};
    strv_add_all(&env, environ);
    mpiboot_hosts *hosts = NULL;
    struct launch launch = {.config = config, .env = &env};

    int rc = env.failed ? fail_nomem(err) : mpiboot_hosts_discover(&hosts, config, err);
    if (rc == MPIBOOT_OK)
        rc = dialect_choose(&launch.dialect, config, err);
    if (rc == MPIBOOT_OK) {
        launch.hosts = hosts;
        launch.mpirun = config_text(config, OPT_MPIRUN);
        launch.interface = config_has(config, OPT_INTERFACE) ? config_text(config, OPT_INTERFACE)
                                                             : hosts->facts[FACT_INTERFACE];
        launch.fabric = machine_has_fabric();
        launch.single_copy = machine_allows_single_copy();
        rc = launch_plan(&launch, err);
    }
    if (rc == MPIBOOT_OK)
        launch_spell(&launch, config->program.items, words);

    launch_free(&launch);
    mpiboot_hosts_free(hosts);
    strv_free(&env);
    return rc;
}

static int render(mpiboot_argv *argv, mpiboot_error **err)
{
    struct buf line = {.failed = argv->words.failed};
    shell_join(&line, strv_items(&argv->words));
    if (!(argv->shell = buf_take(&line)))
        return fail_nomem(err);

    json_t *array = json_array();
    for (size_t i = 0; i < argv->words.count; i++)
        json_push(&array, json_string(argv->words.items[i]));
    argv->json = json_finish(array, 0);
    return MPIBOOT_OK;
}

int mpiboot_argv_build(mpiboot_argv **out, const mpiboot_config *config, mpiboot_error **err)
{
    *out = NULL;
    int rc = config_need_program(config, err);
    if (rc < 0)
        return rc;
    if (strv_has(&config->program, ":"))
        return fail_invalid(err, "start the job with mpiboot run, which passes any argument",
                            "mpirun would take the argument ':' as the start of another program");

    mpiboot_argv *argv = calloc(1, sizeof *argv);
    rc = argv ? spell_stand_alone(config, &argv->words, err) : fail_nomem(err);
    if (rc == MPIBOOT_OK)
        rc = render(argv, err);
    if (rc == MPIBOOT_OK)
        *out = argv;
    else
        mpiboot_argv_free(argv);
    return rc;
}

const char *const *mpiboot_argv_words(const mpiboot_argv *argv)
{
    return (const char *const *)argv->words.items;
}

const char *mpiboot_argv_shell(const mpiboot_argv *argv)
{
    return argv->shell;
}

const char *mpiboot_argv_json(const mpiboot_argv *argv)
{
    return argv->json;
}

void mpiboot_argv_free(mpiboot_argv *argv)
{
    if (argv) {
        strv_free(&argv->words);
        free(argv->shell);
        free(argv->json);
        free(argv);
    }
}
