/* mpiboot horovodrun: horovodrun's command line, turned into our options and its variables. */
#include "cli/cli.h"
#include "cli/horovod_flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The value given for each target, kept at the index of the first flag that has that target. */
struct given {
    char *values[MAX_HOROVOD_FLAGS];
    const char *config_file;
    const char *python;
};

static char **value_of(struct given *given, const char *target)
{
    size_t row = 0;
    for (const char *its; horovod_flags[row].name; row++)
        if ((its = horovod_flags[row].target) && target && strcmp(its, target) == 0)
            break;
    return &given->values[row];
}

/* Finds a flag. As in argparse, a long flag may be cut short if that leaves only one meaning. */
static const struct horovod_flag *find_flag(const char *arg)
{
    size_t len = strcspn(arg, "=");
    const struct horovod_flag *found = NULL;
    int fits = 0;
    for (const struct horovod_flag *flag = horovod_flags; flag->name; flag++) {
        if (strncmp(flag->name, arg, len) != 0)
            continue;
        if (!flag->name[len])
            return flag;
        found = flag;
        fits += arg[1] == '-';
    }
    return fits == 1 ? found : NULL;
}

/* Formats a number as Python would print it. */
static bool spell_number(enum horovod_kind kind, const char *value, char *text, size_t size)
{
    char *end;
    errno = 0;
    if (kind == HVD_INTEGER || kind == HVD_MEGABYTES) {
        long long number = strtoll(value, &end, 10);
        snprintf(text, size, "%llu",
                 (unsigned long long)number << (kind == HVD_MEGABYTES ? 20 : 0));
        return *value && !*end && !errno && number >= 0 && number <= 1LL << 40;
    }
    double number = strtod(value, &end);
    for (int digits = 1; digits <= 30; digits++) {
        snprintf(text, size, "%.*f", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    return *value && !*end && number >= 0 && number <= (kind == HVD_FRACTION ? 1 : 1e15);
}

static int store(struct given *given, const struct horovod_flag *flag, const char *value)
{
    char text[64];
    if (flag->kind == HVD_LOG_LEVEL && !has_word(LOG_LEVELS, "|", value))
        return complain(STATUS_BAD_INPUT, "give TRACE, DEBUG, INFO, WARNING, ERROR or FATAL",
                        "%s cannot be '%s'", flag->name, value);
    if (flag->kind >= HVD_INTEGER && flag->kind <= HVD_FRACTION) {
        if (!spell_number(flag->kind, value, text, sizeof text))
            return complain(STATUS_BAD_INPUT,
                            flag->kind == HVD_FRACTION ? "give a number from 0 to 1"
                            : flag->kind == HVD_NUMBER ? "give a number, 0 or more"
                                                       : "give a whole number, 0 or more",
                            "%s cannot be '%s'", flag->name, value);
        value = text;
    }

    char **held = value_of(given, flag->target);
    bool adds = *held && (flag->kind == HVD_OPTION_LIST || flag->kind == HVD_OPTION_WORDS);
    const char *separator = flag->kind == HVD_OPTION_LIST ? "," : " ";
    char *joined;
    if (asprintf(&joined, "%s%s%s", adds ? *held : "", adds ? separator : "", value) < 0)
        return complain(STATUS_FAULT, "", "out of memory");
    free(*held);
    *held = joined;
    return 0;
}

/* Takes one flag, and its value if that is the next word. */
static int take_flag(struct given *given, char ***args)
{
    const char *arg = *(*args)++;
    const struct horovod_flag *flag = find_flag(arg);
    if (!flag)
        return refuse_flag(arg, "mpiboot horovodrun --help lists the flags",
                           "unknown or ambiguous");
    if (flag->kind == HVD_REFUSED)
        return complain(STATUS_BAD_INPUT, flag->target, "%s is not supported", flag->name);

    const char *attached = strchr(arg, '=');
    bool takes_value = horovod_takes_value(flag->kind);
    if (takes_value ? !attached && !**args : attached != NULL)
        return complain(STATUS_BAD_INPUT, "mpiboot horovodrun --help lists the flags", "%s %s",
                        flag->name, takes_value ? "needs a value" : "takes no value");

    const char *value = flag->kind == HVD_OFF ? "0" : "1";
    if (takes_value)
        value = attached ? attached + 1 : *(*args)++;
    if (flag->kind == HVD_CONFIG_FILE)
        given->config_file = value;
    else if (flag->kind == HVD_PYTHON)
        given->python = flag->target;
    else if (flag->target)
        return store(given, flag, value);
    return 0;
}

static int run_python(const char *code, const char *arg)
{
    execlp(PYTHON, PYTHON, "-c", code, arg, (char *)NULL);
    return complain(STATUS_NOT_FOUND, "activate the environment that has Horovod",
                    PYTHON " is not on PATH");
}

/* The file's settings go in `from_file`, since the command line beats them. */
static int read_config_file(struct given *from_file, const char *path)
{
    int ends[2];
    pid_t pid = pipe(ends) == 0 ? fork() : -1;
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        _exit(run_python(horovod_config_reader, path));
    }
    FILE *flags = pid > 0 && close(ends[1]) == 0 ? fdopen(ends[0], "r") : NULL;
    if (!flags)
        return complain(STATUS_FAULT, "", "cannot start " PYTHON ": %s", strerror(errno));

    char *words[] = {NULL, NULL};
    size_t size = 0;
    int status = 0;
    while (status == 0 && getdelim(&words[0], &size, '\0', flags) > 1)
        status = take_flag(from_file, &(char **){words});
    free(words[0]);
    fclose(flags);

    int wait_status = 0;
    waitpid(pid, &wait_status, 0);
    if (status == 0 && wait_status != 0)
        status = complain(STATUS_BAD_INPUT, "it must be YAML, and " PYTHON " must have PyYAML",
                          "cannot read %s", path);
    return status;
}

static int apply_flag(mpiboot_config *config, struct given *given, size_t row)
{
    const struct horovod_flag *flag = &horovod_flags[row];
    const char *enabler = flag->needs ? *value_of(given, flag->needs) : "1";
    if (!flag->target || !given->values[row] || !enabler || !*enabler || strcmp(enabler, "0") == 0)
        return 0;
    if (flag->kind >= HVD_OPTION)
        return set_option(config, flag->target, "%s", given->values[row]);
    return set_option(config, "env", "%s=%s", flag->target, given->values[row]);
}

static int apply(mpiboot_config *config, struct given *given)
{
    if (!*value_of(given, "np") && !getenv("LSB_JOBID"))
        return complain(STATUS_BAD_INPUT,
                        "as in: mpiboot horovodrun -np 4 -H a:2,b:2 python train.py",
                        "-np is required");

    /* As horovodrun does: every variable is passed on, and with no hosts the job is local. */
    const char *timeout = getenv("HOROVOD_START_TIMEOUT");
    bool has_hosts = *value_of(given, "hosts") || *value_of(given, "hostfile") ||
                     getenv("LSB_JOBID") || getenv("MPIBOOT_HOSTS") || getenv("MPIBOOT_HOSTFILE") ||
                     getenv("MPIBOOT_SOURCE");
    if (set_option(config, "profile", "horovod") || set_option(config, "env", "*") ||
        (timeout && set_option(config, "timeout", "%s", timeout)) ||
        (!has_hosts && set_option(config, "source", "local")))
        return STATUS_BAD_INPUT;

    /*
     * The profile's interface must not replace one that the user chose, since horovodrun's does
     * not.
     */
    bool has_interface = *value_of(given, "interface");
    static const char *const names[] = {"NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", NULL};
    int status = 0;
    for (const char *const *name = names; status == 0 && !has_interface && *name; name++)
        status = getenv(*name) ? set_option(config, "env", "%s", *name) : 0;
    for (size_t row = 0; status == 0 && horovod_flags[row].name; row++)
        status = apply_flag(config, given, row);
    return status;
}

static int parse(struct invocation *invocation, char **args)
{
    struct given given = {0};
    struct given from_file = {0};
    int status = 0;
    while (status == 0 && *args && **args == '-' && strcmp(*args, "--") != 0) {
        if ((invocation->help = strcmp(*args, "-h") == 0 || strcmp(*args, "--help") == 0))
            break;
        status = take_flag(&given, &args);
    }
    if (status == 0 && given.python)
        status = run_python(given.python, *value_of(&given, "verbose"));
    if (status == 0 && given.config_file)
        status = read_config_file(&from_file, given.config_file);

    for (size_t row = 0; row < MAX_HOROVOD_FLAGS; row++) {
        if (given.values[row])
            free(from_file.values[row]);
        else
            given.values[row] = from_file.values[row];
    }
    if (status == 0 && !invocation->help && (status = apply(invocation->config, &given)) == 0)
        status = take_program(invocation, args + (*args && strcmp(*args, "--") == 0));
    for (size_t row = 0; row < MAX_HOROVOD_FLAGS; row++)
        free(given.values[row]);
    return status;
}

const struct command command_horovodrun = {
    .name = "horovodrun",
    .summary = "run a job from horovodrun's own command line",
    .example = "mpiboot horovodrun -np 4 -H a:2,b:2 python3 train.py",
    .details = "Takes horovodrun's flags, in MPI mode, and runs the job as mpiboot run "
               "does. " OURS_ARE_VARIABLES,
    .usual = "-np -H --hostfile -p --verbose",
    .program = NEEDS_PROGRAM,
    .reads_terminal = true,
    .parse = parse,
    .flag_at = horovod_flag_at,
    .run = run_job,
};
