/* mpiboot mpirun: mpirun's command line, split into our options and those that mpirun still gets.
 */
#include "cli/mpirun_flags.h"

#include <stdlib.h>
#include <string.h>

#define HINT "mpiboot mpirun --help lists the flags; any other can go in MPIBOOT_MPI_OPTIONS"
#define HINT_SSH "put that in ~/.ssh/config, which mpiboot reads"

struct line {
    mpiboot_config *config;
    FILE *passed; /* for mpirun, as a shell would split it */
    FILE *hosts;
    bool has_count, has_hostfile;
    long per_host;        /* or 0 */
    const char *per_part; /* a flag that counts ranks by a part of a host, or NULL */
};

static void pass(const struct line *line, const char *word)
{
    fputs(" '", line->passed);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", line->passed);
        else
            fputc(*word, line->passed);
    fputc('\'', line->passed);
}

static int take_ssh_setting(const struct line *line, char letter, const char *value)
{
    static const char *const meanings[][3] = {
        {"p", "Port", "ssh-port"}, {"i", "IdentityFile", "ssh-key"}, {"l", "User", "ssh-user"}};
    char key[64];
    snprintf(key, sizeof key, "%.*s", letter == 'o' ? (int)strcspn(value, "=") : 0, value);
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++)
        if (letter == *meanings[i][0] || (strcmp(key, meanings[i][1]) == 0 && value[strlen(key)]))
            return set_option(line->config, meanings[i][2], "%s",
                              *key ? value + strlen(key) + 1 : value);
    /* These keep ssh from asking, chatting or giving up, none of which mpiboot does. */
    if (has_word("StrictHostKeyChecking UserKnownHostsFile BatchMode LogLevel ConnectionAttempts "
                 "ConnectTimeout PasswordAuthentication ServerAliveInterval ServerAliveCountMax",
                 " ", key))
        return 0;
    return complain(STATUS_BAD_INPUT, HINT_SSH, "ssh's -%c %s is not supported here", letter,
                    value);
}

static int take_ssh_words(const struct line *line, const char *text)
{
    int status = 0;
    for (int len; status == 0 && (len = next_word(&text, " \t")); text += len) {
        if (len == 2 && *text == '-' && strchr("qxT", text[1]))
            continue;
        if (len < 2 || *text != '-')
            return complain(STATUS_BAD_INPUT, HINT_SSH, "'%.*s' is no option of ssh's", len, text);
        char letter = text[1];
        text += 2;
        len = next_word(&text, " \t");
        char *value = strndup(text, (size_t)len);
        status = value ? take_ssh_setting(line, letter, value)
                       : complain(STATUS_FAULT, "", "out of memory");
        free(value);
    }
    return status;
}

static int take_parameter(const struct line *line, const char *flag, const char *name,
                          const char *value)
{
    if (has_word("plm_rsh_args plm_ssh_args", " ", name))
        return take_ssh_words(line, value);
    if (has_word("plm_rsh_agent plm_ssh_agent orte_rsh_agent", " ", name)) {
        size_t len = strcspn(value, " \t");
        if (len < 3 || strncmp(value + len - 3, "ssh", 3) != 0 ||
            (len > 3 && value[len - 4] != '/'))
            return complain(STATUS_BAD_INPUT,
                            "leave it out to use ssh, or start mpiboot run --join on every host",
                            "%s %s is not supported", name, value);
        return take_ssh_words(line, value + len);
    }
    pass(line, flag);
    pass(line, name);
    pass(line, value);
    return 0;
}

static void note_mapping(struct line *line, const char *arg, const char *value)
{
    char *end = NULL;
    long count = strncmp(value, "ppr:", 4) == 0 ? strtol(value + 4, &end, 10) : 0;
    if (count > 0 && strncmp(end, ":node", 5) == 0)
        line->per_host = count;
    else if (count > 0)
        line->per_part = arg;
}

static int take_stdin(const struct line *line, const char *value)
{
    if (strcmp(value, "all") == 0)
        return complain(STATUS_BAD_INPUT, "give one rank, or none", "--stdin all is not supported");
    return strcmp(value, "none") == 0 ? set_option(line->config, "stdin", "false")
                                      : set_option(line->config, "stdin-rank", "%s", value);
}

/* `second` is NULL unless the flag has two values. */
static int apply(struct line *line, const struct mpirun_flag *flag, const char *name,
                 const char *value, const char *second)
{
    switch (flag->kind) {
    case MPIRUN_OPTION:
        line->has_count |= strcmp(flag->target, "np") == 0;
        line->has_hostfile |= strcmp(flag->target, "hostfile") == 0;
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
        break;
    case MPIRUN_MAPPING:
        note_mapping(line, "--map-by ppr", value);
        break;
    default:
        if (has_word("npersocket ppr rankfile rf", " ", name + strspn(name, "-")))
            line->per_part = "that mapping";
    }
    pass(line, name);
    if (flag->value_name)
        pass(line, value);
    return 0;
}

static int take_flag(struct line *line, char ***args)
{
    const char *arg = *(*args)++;
    const struct mpirun_flag *flag = mpirun_find_flag(arg);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(arg, "="), arg);
    if (!flag)
        return complain(STATUS_BAD_INPUT, HINT, "unknown flag %s", name);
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

/* With no list, mpirun knows only the hosts of a scheduler or of a default hostfile. */
static int choose_source(const struct line *line, bool *is_local)
{
    mpiboot_hosts *hosts = NULL;
    mpiboot_error *error = NULL;
    if (mpiboot_hosts_discover(&hosts, line->config, &error) < 0)
        return complain_of(error);
    *is_local =
        !getenv("MPIBOOT_SOURCE") &&
        !has_word("hosts hostfile leader slurm pbs lsf grid-engine kubeflow default-hostfile", " ",
                  mpiboot_hosts_source(hosts));
    mpiboot_hosts_free(hosts);
    return *is_local ? set_option(line->config, "source", "local") : 0;
}

static int count_by_host(const struct line *line)
{
    mpiboot_hosts *hosts = NULL;
    mpiboot_error *error = NULL;
    if (mpiboot_hosts_discover(&hosts, line->config, &error) < 0)
        return complain_of(error);
    size_t ranks = mpiboot_hosts_count(hosts) * (size_t)line->per_host;
    mpiboot_hosts_free(hosts);
    return set_option(line->config, "np", "%zu", ranks);
}

/* To mpirun, a bare name is one slot in a list, and a slot for each core in a file. */
static int set_size(const struct line *line, const char *hosts)
{
    mpiboot_config *config = line->config;
    bool is_local = false;
    int status = *hosts               ? set_option(config, "hosts", "%s", hosts)
                 : line->has_hostfile ? 0
                                      : choose_source(line, &is_local);
    if (status)
        return status;
    if (line->per_part && !line->has_count)
        return complain(STATUS_BAD_INPUT, "add -np N", "mpiboot cannot count the ranks of %s",
                        line->per_part);
    if (line->per_host > 0) {
        status = set_option(config, "slots", "%ld", line->per_host);
        return status || line->has_count ? status : count_by_host(line);
    }
    if (*hosts)
        return set_default(config, "slots", "1");
    return line->has_hostfile || (is_local && !line->has_count)
               ? set_default(config, "slots", "cpu")
               : 0;
}

static int take_flags(struct invocation *invocation, struct line *line, char ***args)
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
    struct line line = {invocation->config, open_memstream(&texts[0], &sizes[0]),
                        open_memstream(&texts[1], &sizes[1])};
    int status = line.passed && line.hosts ? take_flags(invocation, &line, &args) : STATUS_FAULT;
    bool is_whole = line.passed && fclose(line.passed) == 0;
    is_whole &= line.hosts && fclose(line.hosts) == 0;
    if (!is_whole)
        status = complain(STATUS_FAULT, "", "out of memory");
    else if (status == 0 && !invocation->help)
        status = set_option(line.config, "mpi-options", "%s", texts[0]) ||
                         set_size(&line, texts[1]) || take_program(invocation, args)
                     ? STATUS_BAD_INPUT
                     : 0;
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
        "job as mpiboot run does. Every host needs mpiboot. " OURS_ARE_VARIABLES_SENTENCE,
    .usual = "-np -H --hostfile -N -x --mca",
    .program = NEEDS_PROGRAM,
    .reads_terminal = true,
    .parse = parse,
    .flag_at = mpirun_flag_at,
    .run = run_job,
};
