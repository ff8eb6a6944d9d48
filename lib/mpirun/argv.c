/* The public face of a launch: a command that runs without mpiboot. */
#include "base/error.h"
#include "base/json.h"
#include "base/shell.h"
#include "mpirun/dialect.h"
#include "sys/helpers.h"

#include <unistd.h>

enum { LONGEST_ARGUMENT = 128 << 10 };

struct mpiboot_argv {
    struct strv words;
    char *shell;
    char *json;
};

/* A shell's environment counts against the same limit. */
static int check_size(const struct strv *words, const struct strv *env, mpiboot_error **err)
{
    const char *hint =
        "start the job with mpiboot run, which has no such limit; or forward variables by name, "
        "and write the hosts to a file with mpiboot hosts --format";
    size_t total = 0;
    for (size_t i = 0; i < words->count + env->count; i++) {
        size_t size = strlen(i < words->count ? words->items[i] : env->items[i - words->count]) + 1;
        if (size > LONGEST_ARGUMENT)
            return fail_invalid(err, hint,
                                "an argument of %zu bytes is too long for a command line", size);
        total += size + sizeof(char *);
    }
    if (total > (size_t)sysconf(_SC_ARG_MAX))
        return fail_invalid(
            err, hint, "the command and the environment, %zu bytes, are too long to run", total);
    return MPIBOOT_OK;
}

static int plan_and_spell(struct circumstances *given, struct strv *words, mpiboot_error **err)
{
    const mpiboot_config *config = given->config;
    struct buf ours = {0};
    if (!(given->shim = config_text(config, OPT_HOSTNAME_SHIM)) &&
        helpers_find(config_text(config, OPT_HELPER_DIR), &ours, NULL) == MPIBOOT_OK) {
        buf_puts(&ours, "/" HELPER_SHIM);
        given->shim = buf_str(&ours);
    }

    struct launch launch = {0};
    int rc = ours.failed ? fail_nomem(err) : launch_survey(given, err);
    if (rc == MPIBOOT_OK)
        rc = launch_plan(&launch, given, &config->listener, err);
    if (rc == MPIBOOT_OK)
        rc = launch_check_fit(&launch, err);
    if (rc == MPIBOOT_OK) {
        launch_spell(&launch, config->program.items, words);
        rc = check_size(words, given->env, err);
    }
    launch_free(&launch);
    buf_free(&ours);
    return rc;
}

static int spell_stand_alone(const mpiboot_config *config, struct strv *words, mpiboot_error **err)
{
    struct strv env = {0};
    strv_add_all(&env, environ);
    mpiboot_hosts *hosts = NULL;
    int rc = env.failed ? fail_nomem(err) : mpiboot_hosts_discover(&hosts, config, err);
    if (rc == MPIBOOT_OK)
        rc = hosts_need_real_names(hosts, "a stand-alone command", err);
    struct circumstances given = {config, hosts, &env, .mpirun = config_text(config, OPT_MPIRUN)};
    if (rc == MPIBOOT_OK)
        rc = plan_and_spell(&given, words, err);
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
