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
    bool has_count, has_hostfile, has_mapping, has_rankfile;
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

static void note_mapping(struct line *line, const char *value)
{
    char *end = NULL;
    long count = strncmp(value, "ppr:", 4) == 0 ? strtol(value + 4, &end, 10) : 0;
    line->has_mapping = true;
    if (count > 0 && strncmp(end, ":node", 5) == 0)
        line->per_host = count;
    else if (count > 0)
        line->per_part = "--map-by ppr";
}

static int take_hostfile(struct line *line, const char *path)
{
    line->has_hostfile = true;
    return set_option(line->config, "hostfile", "%s", path);
}

static int take_parameter(struct line *line, const char *flag, const char *name, const char *value)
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

static int take_stdin(const struct line *line, const char *value)
{
    if (strcmp(value, "all") == 0)
        return complain(STATUS_BAD_INPUT, "give one rank, or none", "--stdin all is not supported");
    return strcmp(value, "none") == 0 ? set_option(line->config, "stdin", "false")
                                      : set_option(line->config, "stdin-rank", "%s", value);
}

static void note_other_mapping(struct line *line, const char *name)
{
    line->has_rankfile |= has_word("rankfile rf", " ", name);
    line->has_mapping |= has_word("npersocket ppr rankfile rf bynode byslot bycore", " ", name);
    if (has_word("npersocket ppr rankfile rf", " ", name))
        line->per_part = "that mapping";
}

/* `second` is NULL unless the flag has two values. */
static int apply(struct line *line, const struct mpirun_flag *flag, const char *name,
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

static int take_flag(struct line *line, char ***args)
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

/* What discovery makes of the line so far. */
struct census {
    size_t hosts;
    long slots;
    bool is_from_list, leader_is_later;
};

static int take_census(const struct line *line, struct census *census)
{
    mpiboot_hosts *hosts = NULL;
    mpiboot_error *error = NULL;
    if (mpiboot_hosts_discover(&hosts, line->config, &error) < 0)
        return complain_of(error);
    const char *current = mpiboot_hosts_current(hosts);
    *census = (struct census){
        .hosts = mpiboot_hosts_count(hosts),
        .is_from_list =
            has_word("hosts hostfile leader slurm pbs lsf grid-engine kubeflow default-hostfile",
                     " ", mpiboot_hosts_source(hosts)),
        .leader_is_later = current && strcmp(current, mpiboot_hosts_name(hosts, 0)) != 0};
    for (size_t i = 0; i < census->hosts; i++)
        census->slots += mpiboot_hosts_slots(hosts, i);
    mpiboot_hosts_free(hosts);
    return 0;
}

/*
 * To mpirun, a bare name in a file is a slot for each core, unless it is repeated. Each bare line
 * adds one slot when --slots goes from 1 to 2, so more such slots than hosts show a repeat.
 */
static int set_slots_of_file(const struct line *line)
{
    struct census once = {0};
    struct census twice = {0};
    if (set_default(line->config, "slots", "2") || take_census(line, &twice) ||
        set_default(line->config, "slots", "1") || take_census(line, &once))
        return STATUS_BAD_INPUT;
    return (size_t)(twice.slots - once.slots) > once.hosts
               ? 0
               : set_default(line->config, "slots", "cpu");
}

static int set_slots(const struct line *line, bool has_list, const struct census *census)
{
    mpiboot_config *config = line->config;
    if (line->per_host > 0) {
        int status = set_option(config, "slots", "%ld", line->per_host);
        return status || line->has_count
                   ? status
                   : set_option(config, "np", "%zu", census->hosts * (size_t)line->per_host);
    }
    if (has_list)
        return set_default(config, "slots", "1");
    if (line->has_hostfile)
        return set_slots_of_file(line);
    return census->is_from_list || line->has_count ? 0 : set_default(config, "slots", "cpu");
}

/* With a hostfile too, the list picks from that, and so says all that matters if it has counts. */
static int set_list(const struct line *line, const char *hosts)
{
    const char *at = hosts;
    for (int len; line->has_hostfile && (len = next_word(&at, ",")); at += len)
        if (!memchr(at, ':', (size_t)len))
            return complain(STATUS_BAD_INPUT, "give each host of -H its count, as in -H a:8",
                            "-H cannot take the slots of %.*s from a hostfile", len, at);
    mpiboot_config_set(line->config, "hostfile", NULL, NULL);
    return set_option(line->config, "hosts", "%s", hosts);
}

static int set_hosts(const struct line *line, const char *hosts)
{
    struct census census = {0};
    if (line->per_part && !line->has_count)
        return complain(STATUS_BAD_INPUT, "add -np N", "mpiboot cannot count the ranks of %s",
                        line->per_part);
    if ((*hosts && set_list(line, hosts)) || take_census(line, &census))
        return STATUS_BAD_INPUT;
    /* With no list, mpirun knows only the hosts of a scheduler or of a default hostfile. */
    if (!census.is_from_list &&
        (set_default(line->config, "source", "local") || take_census(line, &census)))
        return STATUS_BAD_INPUT;
    if (line->has_rankfile && !census.is_from_list)
        return complain(STATUS_BAD_INPUT, "name them with -H too, or with --hostfile",
                        "mpiboot does not take the hosts from a rankfile");
    /* Left to map, Open MPI begins at its own host. Otherwise mpiboot keeps the list's order. */
    if (census.leader_is_later && !line->has_mapping && !getenv("MPIBOOT_ENGINE") &&
        !getenv("OMPI_MCA_rmaps_base_mapping_policy"))
        fputs(" --map-by slot", line->passed);
    return set_slots(line, *hosts, &census);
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
    int status = line.passed && line.hosts ? take_flags(invocation, &line, &args)
                                           : complain(STATUS_FAULT, "", "out of memory");
    if (status == 0 && !invocation->help) {
        bool failed = fflush(line.hosts) || set_hosts(&line, texts[1]) || fflush(line.passed) ||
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
