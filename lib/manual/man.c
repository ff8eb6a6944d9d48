/* The commands and options of mpiboot(1). */
#include "manual/manual.h"
#include "manual/roff.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void print_version(void)
{
    fputs(mpiboot_version(), stdout);
}

/* SOURCE_DATE_EPOCH is how a packager asks for a build that can be reproduced. */
static void print_date(void)
{
    const char *epoch = getenv("SOURCE_DATE_EPOCH");
    time_t when = epoch ? (time_t)strtoll(epoch, NULL, 10) : time(NULL);
    struct tm day;
    if (gmtime_r(&when, &day))
        printf("%d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
}

static void print_sentence(const char *phrase)
{
    bool begins_with_name = strncmp(phrase, "mpi", 3) == 0; /* mpiboot and mpirun stay small */
    if (*phrase && !begins_with_name)
        roff_plain((char[]){(char)toupper((unsigned char)*phrase++), '\0'});
    roff_prose(phrase);
    roff_prose(". ");
}

static void print_value(const char *value_name)
{
    if (value_name) {
        roff_plain(" ");
        roff_usage(value_name);
    }
}

static void print_usage(const struct command *command)
{
    roff_bold("mpiboot ");
    roff_bold(command->name);
    roff_usage(" [OPTION...]");
    roff_usage(command_operands(command));
    roff_end_line();
}

static void print_synopsis(void)
{
    for (const struct command *const *command = commands; *command; command++)
        print_usage(*command);
}

static void print_commands(void)
{
    for (const struct command *const *at = commands; *at; at++) {
        const struct command *command = *at;
        roff_request(".TP");
        print_usage(command);
        if (*command->details)
            roff_prose(command->details);
        else
            print_sentence(command->summary);

        roff_request(".IP");
        roff_prose("Options: ");
        if (command->flag_at)
            roff_prose("its own, listed below");
        else
            print_options_taken(command, &(struct markup){roff_prose, roff_bold});
        roff_prose(". ");
    }
}

static void print_flags(const mpiboot_option *option)
{
    char flag[64];
    const char *aliases = option->aliases;
    for (int len; (len = next_word(&aliases, " ")); aliases += len) {
        snprintf(flag, sizeof flag, "-%.*s", len, aliases);
        roff_bold(flag);
        roff_plain(", ");
    }
    snprintf(flag, sizeof flag, "--%s%s", is_on_by_default(option) ? "[no-]" : "", option->name);
    roff_bold(flag);
    print_value(option->value_name);
}

static void print_option(const mpiboot_option *option)
{
    roff_request(".TP");
    if (option->secret)
        roff_bold(variable_of(option).name);
    else
        print_flags(option);
    roff_end_line();

    print_sentence(option->help);
    if (option->secret) {
        roff_prose("It has no flag, since any user can read a command line. ");
    } else if (is_on_by_default(option)) {
        roff_prose("On by default. ");
    } else if (option->value_name && option->fallback) {
        roff_prose("Default: ");
        roff_bold(option->fallback);
        roff_prose(". ");
    }
}

static void print_options(void)
{
    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++) {
        if (begins_section(i)) {
            roff_begin_request(".SS");
            roff_plain(option->section);
        }
        print_option(option);
    }
}

static void print_own_flag(const struct own_flag *flag)
{
    roff_bold(flag->name);
    if (flag->choices) {
        roff_plain(" ");
        roff_plain(flag->choices);
    } else {
        print_value(flag->value_name);
    }
    roff_end_line();
}

/* Neighbours that mean the same share one entry. */
static void print_flags_of(const struct command *command)
{
    roff_begin_request(".SS");
    roff_plain("Only for ");
    roff_plain(command->name);

    struct own_flag flag, next;
    bool shares = false;
    for (size_t i = 0; command->flag_at(i, &flag); i++) {
        roff_request(shares ? ".TQ" : ".TP");
        print_own_flag(&flag);
        shares = command->flag_at(i + 1, &next) && strcmp(flag.help, next.help) == 0;
        if (!shares)
            print_sentence(flag.help);
    }
}

static void print_own_flags(void)
{
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->flag_at)
            print_flags_of(*command);
}

const struct part man_parts[] = {
    {"@version@", print_version},
    {"@date@", print_date},
    {"@synopsis@", print_synopsis},
    {"@commands@", print_commands},
    {"@options@", print_options},
    {"@own-flags@", print_own_flags},
    {NULL},
};
