/* Flags, read straight from the option table. The first word that is no flag begins the program. */
#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct flag {
    char name[64];     /* without its dashes */
    const char *value; /* if it was attached */
    bool one_dash;
};

/* A spelling of several letters may have two dashes as well. */
static const mpiboot_option *find_option(const char *name, bool one_dash)
{
    bool may_be_spelling = one_dash || strlen(name) > 1;
    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++)
        if (strcmp(option->name, name) == 0 ||
            (may_be_spelling && has_word(option->aliases, " ", name)))
            break;
    return option;
}

/* Also understands -n4 and --no-switch. */
static const mpiboot_option *recognise(struct flag *flag, const char *arg)
{
    flag->one_dash = arg[1] != '-';
    const char *name = arg + (flag->one_dash ? 1 : 2);
    size_t len = strcspn(name, "=");
    snprintf(flag->name, sizeof flag->name, "%.*s", (int)len, name);
    for (char *c = flag->name; (c = strchr(c, '_'));) /* as in nccl-tests' --warmup_iters */
        *c = '-';
    flag->value = name[len] ? name + len + 1 : NULL;

    const mpiboot_option *option = find_option(flag->name, flag->one_dash);
    if (option)
        return option;
    if (strncmp(name, "no-", 3) == 0 && !flag->value) {
        option = find_option(name + 3, false);
        flag->value = "false";
        return option && !option->value_name ? option : NULL;
    }
    if (flag->one_dash && (name[1] < 'a' || name[1] > 'z')) {
        flag->value = name + 1;
        option = find_option((char[]){*name, '\0'}, true);
    }
    return option && option->value_name ? option : NULL;
}

int refuse_flag(const char *arg, const char *hint, const char *adjective)
{
    struct flag flag;
    char ours[160];
    const mpiboot_option *option = arg[1] == '-' ? recognise(&flag, arg) : NULL;
    if (option)
        snprintf(ours, sizeof ours, "it is mpiboot's own, which here is the variable %s",
                 variable_of(option).name);
    return complain(STATUS_BAD_INPUT, option ? ours : hint, "%s flag %.*s", adjective,
                    (int)strcspn(arg, "="), arg);
}

/* Names the command for another launcher's flag. NULL if the flag is none. */
static const char *hint_of_launcher(const struct command *command, const char *arg)
{
    if (command != &command_run)
        return NULL;
    if (is_torchrun_flag(arg))
        return "it is torchrun's, and mpiboot torchrun takes torchrun's whole line; see its --help";
    if (is_mpirun_flag(arg))
        return "it is mpirun's, and mpiboot mpirun takes mpirun's whole line; see its --help";
    return NULL;
}

static int refuse_unknown(const struct invocation *invocation, const struct flag *flag)
{
    mpiboot_error *error = NULL;
    mpiboot_config_set(invocation->config, flag->name, "", &error); /* for its suggestion */
    int status = complain(STATUS_BAD_INPUT, mpiboot_error_hint(error), "unknown option %s%s",
                          flag->one_dash ? "-" : "--", flag->name);
    mpiboot_error_free(error);
    return status;
}

/* Takes one flag, and its value if that is the next word. */
static int take_flag(struct invocation *invocation, char ***args)
{
    const struct command *command = invocation->command;
    const char *arg = *(*args)++;
    struct flag flag;
    const mpiboot_option *option = recognise(&flag, arg);
    const char *hint = hint_of_launcher(command, arg);
    if (hint && (!option || !command_takes(command, option)))
        return complain(STATUS_BAD_INPUT, hint, "unknown option %.*s", (int)strcspn(arg, "="), arg);
    if (!option)
        return refuse_unknown(invocation, &flag);
    if (option->secret)
        return complain(STATUS_BAD_INPUT, "set MPIBOOT_SECRET, or give --secret-file",
                        "--%s cannot be a flag, since any user can read a command line",
                        option->name);
    if (!command_takes(command, option))
        return complain(STATUS_BAD_INPUT, "see --help for the options that it takes",
                        "--%s means nothing to mpiboot %s", option->name, command->name);

    if (!flag.value && option->value_name) {
        if (!**args || strcmp(**args, "--") == 0)
            return complain(STATUS_BAD_INPUT, option->help, "%s needs a value: %s", arg,
                            option->value_name);
        flag.value = *(*args)++;
    }
    return set_option(invocation->config, option->name, "%s", flag.value ? flag.value : "true");
}

int set_option(mpiboot_config *config, const char *name, const char *fmt, ...)
{
    char *value;
    va_list args;
    va_start(args, fmt);
    int made = vasprintf(&value, fmt, args);
    va_end(args);
    if (made < 0)
        return complain(STATUS_FAULT, "", "out of memory");
    mpiboot_error *error = NULL;
    int status = mpiboot_config_set(config, name, value, &error) < 0 ? complain_of(error) : 0;
    free(value);
    return status;
}

int set_default(mpiboot_config *config, const char *name, const char *value)
{
    const char *given = getenv(variable_named("MPIBOOT_", name).name);
    return given && *given ? 0 : set_option(config, name, "%s", value);
}

int take_program(struct invocation *invocation, char **args)
{
    mpiboot_error *error = NULL;
    if (mpiboot_config_set_program(invocation->config, (const char *const *)args, &error) < 0)
        return complain_of(error);
    return 0;
}

int parse_arguments(struct invocation *invocation, char **args)
{
    const struct command *command = invocation->command;
    while (*args && **args == '-' && (*args)[1]) {
        int status = 0;
        if (strcmp(*args, "--") == 0) {
            args++;
            break;
        }
        if (strcmp(*args, "--help") == 0 || strcmp(*args, "-h") == 0) {
            invocation->help = true;
            return 0;
        }
        if (command->takes_json && strcmp(*args, "--json") == 0) {
            invocation->json = true;
            args++;
        } else if ((status = take_flag(invocation, &args))) {
            return status;
        }
    }

    if (*args && command->program == NO_PROGRAM)
        return complain(STATUS_BAD_INPUT, "hosts go after -H, with commas between; see --help",
                        "mpiboot %s takes only options, not '%s'", command->name, *args);
    return take_program(invocation, args);
}
