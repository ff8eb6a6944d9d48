/* mpiboot mpirun: mpirun's command line, split into our options and those that mpirun still gets.
 */
#include "cli/mpirun_flags.h"
#include "cli/mpirun_line.h"

#include <stdlib.h>
#include <string.h>

#define HINT "mpiboot mpirun --help lists the flags; any other can go in MPIBOOT_MPI_OPTIONS"

static void pass(const struct mpirun_line *line, const char *word)
{
    fputs(" '", line->passed);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", line->passed);
        else
            fputc(*word, line->passed);
    fputc('\'', line->passed);
}

static void note_mapping(struct mpirun_line *line, const char *value)
{
    char *end = NULL;
    long count = strncmp(value, "ppr:", 4) == 0 ? strtol(value + 4, &end, 10) : 0;
    line->has_mapping = true;
    if (count > 0 && strncmp(end, ":node", 5) == 0)
        line->per_host = count;
    else if (count > 0)
        line->per_part = "--map-by ppr";
}

static int take_hostfile(struct mpirun_line *line, const char *path)
{
    line->has_hostfile = true;
    return set_option(line->config, "hostfile", "%s", path);
}

static int take_parameter(struct mpirun_line *line, const char *flag, const char *name,
                          const char *value)
{
    if (has_word("plm_rsh_args plm_ssh_args", " ", name))
        return mpirun_take_ssh_words(line->config, value);
    if (has_word("plm_rsh_agent plm_ssh_agent orte_rsh_agent", " ", name)) {
        size_t len = strcspn(value, " \t");
        if (len < 3 || strncmp(value + len - 3, "ssh", 3) != 0 ||
            (len > 3 && value[len - 4] != '/'))
            return complain(STATUS_BAD_INPUT,
                            "leave it out to use ssh, or start mpiboot run --join on every host",
                            "%s %s is not supported", name, value);
        return mpirun_take_ssh_words(line->config, value + len);
    }
    if (has_word("orte_default_hostfile prte_default_hostfile", " ", name))
        return take_hostfile(line, value);
    if (has_word("rmaps_base_mapping_policy rmaps_default_mapping_policy", " ", name)) {
        note_mapping(line, value);
        pass(line, "--map-by");
        pass(line, value);
        return 0;
    }
    pass(line, flag);
    pass(line, name);
    pass(line, value);
    return 0;
}

static int take_stdin(const struct mpirun_line *line, const char *value)
{
    if (strcmp(value, "all") == 0)
        return complain(STATUS_BAD_INPUT, "give one rank, or none", "--stdin all is not supported");
    return strcmp(value, "none") == 0 ? set_option(line->config, "stdin", "false")
                                      : set_option(line->config, "stdin-rank", "%s", value);
}

static void note_other_mapping(struct mpirun_line *line, const char *name)
{
    line->has_rankfile |= has_word("rankfile rf", " ", name);
    line->has_mapping |= has_word("npersocket ppr rankfile rf bynode byslot bycore", " ", name);
    if (has_word("npersocket ppr rankfile rf", " ", name))
        line->per_part = "that mapping";
}

/* `second` is NULL unless the flag has two values. */
static int apply(struct mpirun_line *line, const struct mpirun_flag *flag, const char *name,
                 const char *value, const char *second)
{
    switch (flag->kind) {
    case MPIRUN_OPTION:
        if (strcmp(flag->target, "hostfile") == 0)
            return take_hostfile(line, value);
        if (strcmp(flag->target, "np") == 0 && !(line->has_count = strcmp(value, "0") != 0))
            return 0;
        return set_option(line->config, flag->target, "%s", flag->value_name ? value : "true");
    case MPIRUN_HOSTS:
        fprintf(line->hosts, "%s%s", ftell(line->hosts) ? "," : "", value);
        return 0;
    case MPIRUN_VARIABLE:
        return set_option(line->config, "env", "%s%s%s", value, second ? "=" : "",
                          second ? second : "");
    case MPIRUN_PARAMETER:
        return take_parameter(line, name, value, second);
    case MPIRUN_STDIN:
        return take_stdin(line, value);
    case MPIRUN_PREFIX:
        return set_option(line->config, "mpirun", "%s/bin/mpirun", value);
    case MPIRUN_IGNORED:
        return 0;
    case MPIRUN_PER_HOST:
        line->per_host = flag->value_name ? strtol(value, NULL, 10) : 1;
        line->has_mapping = true;
        break;
    case MPIRUN_MAPPING:
        note_mapping(line, value);
        break;
    default:
        note_other_mapping(line, name + strspn(name, "-"));
    }
    pass(line, name);
    if (flag->value_name)
        pass(line, value);
    return 0;
}

static int take_flag(struct mpirun_line *line, char ***args)
{
    const char *arg = *(*args)++;
    const struct mpirun_flag *flag = mpirun_find_flag(arg);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(arg, "="), arg);
    if (!flag)
        return refuse_flag(arg, HINT, "unknown");
    if (flag->kind == MPIRUN_REFUSED)
        return complain(STATUS_BAD_INPUT, flag->target, "%s is not supported", name);

    const char *value = strchr(arg, '=') ? strchr(arg, '=') + 1 : "";
    if (flag->value_name && !strchr(arg, '=') && (value = **args))
        ++*args;
    bool has_two =
        flag->kind == MPIRUN_PARAMETER ||
        (flag->kind == MPIRUN_VARIABLE && strstr(name, "env") && value && !strchr(value, '='));
    if (!value || (has_two && !**args))
        return complain(STATUS_BAD_INPUT, HINT, "%s needs a value: %s", name, flag->value_name);
    return apply(line, flag, name, value, has_two ? *(*args)++ : NULL);
}

static int take_flags(struct invocation *invocation, struct mpirun_line *line, char ***args)
{
    const char *more = getenv("MPIBOOT_MPI_OPTIONS");
    fputs(more ? more : "", line->passed);
    int status = set_default(line->config, "engine", "mpirun");
    status = status ? status : set_default(line->config, "tag-output", "false");
    while (status == 0 && **args && ***args == '-' && strcmp(**args, "--") != 0) {
        if ((invocation->help = has_word("-h --help", " ", **args)))
            return 0;
        status = take_flag(line, args);
    }
    *args += **args && strcmp(**args, "--") == 0;
    for (char **word = *args; status == 0 && *word; word++)
        if (strcmp(*word, ":") == 0)
            status = complain(STATUS_BAD_INPUT, "run one script that chooses its program by $RANK",
                              "several programs, with ':' between, are not supported");
    return status;
}

static int parse(struct invocation *invocation, char **args)
{
    char *texts[2] = {NULL, NULL};
    size_t sizes[2];
    struct mpirun_line line = {invocation->config, open_memstream(&texts[0], &sizes[0]),
                               open_memstream(&texts[1], &sizes[1])};
    int status = line.passed && line.hosts ? take_flags(invocation, &line, &args)
                                           : complain(STATUS_FAULT, "", "out of memory");
    if (status == 0 && !invocation->help) {
        bool failed = fflush(line.hosts) || mpirun_set_hosts(&line, texts[1]) ||
                      fflush(line.passed) ||
                      set_option(line.config, "mpi-options", "%s", texts[0]) ||
                      take_program(invocation, args);
        status = failed ? STATUS_BAD_INPUT : 0;
    }
    if (line.passed)
        fclose(line.passed);
    if (line.hosts)
        fclose(line.hosts);
    free(texts[0]);
    free(texts[1]);
    return status;
}

const struct command command_mpirun = {
    .name = "mpirun",
    .summary = "run a job from mpirun's own command line",
    .example = "mpiboot mpirun -np 4 -H a:2,b:2 -x NCCL_DEBUG=INFO python3 train.py",
    .details =
        "Takes the flags of Open MPI's or MPICH's mpirun, with one dash or two, and runs the "
        "job as mpiboot run does. Every host needs mpiboot. " OURS_ARE_VARIABLES,
    .usual = "-np -H --hostfile -N -x --mca",
    .program = NEEDS_PROGRAM,
    .reads_terminal = true,
    .parse = parse,
    .flag_at = mpirun_flag_at,
    .run = run_job,
};
