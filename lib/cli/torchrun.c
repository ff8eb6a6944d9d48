/* mpiboot torchrun: torchrun's command line, turned into our options. */
#include "cli/torchrun_hosts.h"

#include <stdlib.h>
#include <string.h>

static int refuse_variables(void)
{
    static const char *const unserved[][2] = {
        {"TORCHELASTIC_ENABLE_FILE_TIMER", "unset it; MPIBOOT_STALL_TIMEOUT ends a job that hangs"},
        {"TORCHELASTIC_HEALTH_CHECK_PORT", "unset it; mpiboot status can serve as a probe"},
    };
    for (size_t i = 0; i < sizeof unserved / sizeof *unserved; i++) {
        const char *value = getenv(unserved[i][0]);
        if (value && *value && strcmp(value, "0") != 0)
            return complain(STATUS_BAD_INPUT, unserved[i][1], "%s is not supported",
                            unserved[i][0]);
    }
    return 0;
}

static int set_signals(mpiboot_config *config, const char *given)
{
    const char *names = given ? given : "SIGTERM,SIGINT,SIGHUP,SIGQUIT";
    const char *at = names;
    for (int len; (len = next_word(&at, ", ")); at += len) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", len, at);
        if (!has_word("SIGTERM SIGINT SIGHUP SIGQUIT SIGUSR1 SIGUSR2", " ", name))
            return complain(STATUS_BAD_INPUT, torchrun_flags[TR_SIGNALS_TO_HANDLE].help,
                            "--signals-to-handle %s is not supported", name);
    }
    return set_option(config, "env", "TORCHELASTIC_SIGNALS_TO_HANDLE=%s", names);
}

static int set_slots(mpiboot_config *config, const char *given)
{
    if (given && mpiboot_config_set(config, "slots", given, NULL) < 0)
        return complain(STATUS_BAD_INPUT, "give a number of ranks, gpu, cpu or auto",
                        "--nproc-per-node %s is not supported", given);
    return given ? 0 : set_default(config, "slots", "1");
}

static int set_options(mpiboot_config *config, const struct torchrun_line *line)
{
    const char *grace = getenv("TORCH_ELASTIC_SHUTDOWN_TIMEOUT");
    bool failed =
        refuse_variables() || set_option(config, "as-torchrun", "true") ||
        set_default(config, "engine", "direct") || set_default(config, "tag-output", "false") ||
        set_default(config, "grace", grace && *grace ? grace : "30") ||
        set_slots(config, line->values[TR_NPROC_PER_NODE]) ||
        set_signals(config, line->values[TR_SIGNALS_TO_HANDLE]) || torchrun_set_hosts(config, line);
    for (size_t id = 0; !failed && id < TORCHRUN_FLAGS; id++)
        if (torchrun_flags[id].option && line->values[id])
            failed = set_option(config, torchrun_flags[id].option, "%s", line->values[id]);
    /* torchrun replaces it, and scripts often use it for the endpoint, where the leader listens. */
    unsetenv("MASTER_PORT");
    return failed ? STATUS_BAD_INPUT : 0;
}

static int set_program(struct invocation *invocation, const struct torchrun_line *line)
{
    const char *const *values = line->values;
    bool is_module = values[TR_MODULE] && !values[TR_RUN_PATH];
    if (!*line->script)
        return complain(STATUS_BAD_INPUT, "as in: mpiboot torchrun --nproc-per-node 2 train.py",
                        "there is no script to run");
    if (values[TR_NO_PYTHON] && is_module)
        return complain(STATUS_BAD_INPUT, "leave one of them out",
                        "--no-python cannot go with --module");
    if (values[TR_NO_PYTHON] && !values[TR_RUN_PATH])
        return take_program(invocation, line->script);

    size_t count = 0;
    while (line->script[count])
        count++;
    char **words = calloc(count + 4, sizeof *words);
    if (!words)
        return complain(STATUS_FAULT, "", "out of memory");
    char *python = getenv("PYTHON_EXEC");
    words[0] = python && *python ? python : "python3";
    words[1] = "-u";
    words[2] = "-m";
    memcpy(words + 2 + is_module, line->script, count * sizeof *words);
    int status = take_program(invocation, words);
    free(words);
    return status;
}

static int parse(struct invocation *invocation, char **args)
{
    struct torchrun_line line = {0};
    int status = torchrun_read(&line, args, &invocation->help);
    if (status || invocation->help || (status = set_options(invocation->config, &line)))
        return status;
    return set_program(invocation, &line);
}

const struct command command_torchrun = {
    .name = "torchrun",
    .summary = "run a job from torchrun's own command line",
    .example = "mpiboot torchrun --standalone --nproc-per-node 2 train.py",
    .details = "Takes torchrun's flags, with dashes or underscores, and its PET_* variables. It "
               "runs the job as mpiboot run does, with no mpirun. Several hosts need the same "
               "MPIBOOT_SECRET; make one with: openssl rand -hex 32. " OURS_ARE_VARIABLES,
    .usual = "--nproc-per-node --nnodes --standalone --rdzv-backend --rdzv-endpoint --max-restarts",
    .program = NEEDS_PROGRAM,
    .reads_terminal = true,
    .parse = parse,
    .flag_at = torchrun_flag_at,
    .run = run_job,
};
