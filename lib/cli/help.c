/* --help, made from the commands and the option table. */
#include "cli/cli.h"

#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 28 };

/* Prints text from `column`, wrapping to `indent`, and returns the column where it ends. */
static int print_wrapped(const char *text, int column, int indent)
{
    for (int len; (len = next_word(&text, " ")); text += len) {
        if (column > indent && column + 1 + len > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", len, text);
    }
    return column;
}

/* Prints an entry's help and default, from `column`. `fallback` may be NULL. */
static void print_entry(int column, const char *help, const char *fallback)
{
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    column = print_wrapped(help, HELP_COLUMN, HELP_COLUMN);
    if (fallback) {
        char note[64];
        snprintf(note, sizeof note, "(default: %s)", fallback);
        print_wrapped(note, column, HELP_COLUMN);
    }
    putchar('\n');
}

static void print_option(const mpiboot_option *option)
{
    int column = printf("  ");
    if (option->secret) {
        print_entry(column + printf("%s", variable_of(option).name), option->help, NULL);
        return;
    }
    const char *aliases = option->aliases;
    for (int len; (len = next_word(&aliases, " ")); aliases += len)
        column += printf("-%.*s, ", len, aliases);
    if (option->value_name)
        column += printf("--%s %s", option->name, option->value_name);
    else
        column += printf("--%s%s", is_on_by_default(option) ? "[no-]" : "", option->name);
    print_entry(column, option->help, option->value_name ? option->fallback : NULL);
}

static void print_own_flag(const struct own_flag *flag)
{
    print_entry(printf("  %s%s%s", flag->name, flag->value_name ? " " : "",
                       flag->value_name ? flag->value_name : ""),
                flag->help, NULL);
}

static void print_named(const struct command *command, const char *name)
{
    struct own_flag flag;
    for (size_t i = 0; command->flag_at && command->flag_at(i, &flag); i++)
        if (strcmp(flag.name, name) == 0)
            print_own_flag(&flag);
    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++)
        if (command_takes(command, option) && strcmp(option->name, name + 2) == 0)
            print_option(option);
}

static void print_usual(const struct command *command)
{
    printf("The options that most people need:\n");
    const char *at = command->usual;
    for (int len; (len = next_word(&at, " ")); at += len) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", len, at);
        print_named(command, name);
    }
    putchar('\n');
}

static void print_options(const struct command *command)
{
    const char *section = "";
    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++) {
        if (!command_takes(command, option))
            continue;
        if (strcmp(section, option->section) != 0)
            printf("\n%s:\n", section = option->section);
        print_option(option);
    }
    putchar('\n');
    print_wrapped(
        "Each option is also a variable: --ssh-port is MPIBOOT_SSH_PORT. Flags beat variables, "
        "and variables beat the platform's settings. A switch shown with [no-] is on by default.",
        0, 0);
    putchar('\n');
}

void print_help(const struct command *command)
{
    printf("usage: mpiboot %s [options]%s\n\nExample:\n  %s\n\n", command->name,
           command_operands(command), command->example);
    if (command->usual)
        print_usual(command);
    print_wrapped(command->details, 0, 0);
    printf("\n\nAll options:\n");
    print_entry(printf("  -h, --help"), "show this", NULL);
    if (command->takes_json)
        print_entry(printf("  --json"), "print the result as JSON", NULL);
    struct own_flag flag;
    for (size_t i = 0; command->flag_at && command->flag_at(i, &flag); i++)
        print_own_flag(&flag);
    if (command->uses)
        print_options(command);
}

void print_overview(FILE *out)
{
    fputs("usage: mpiboot COMMAND [options]\n\n"
          "Runs a distributed job with one command on every host, and ends with it.\n\n"
          "Example:\n    mpiboot run -n 2 -- python3 train.py\n\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-12s%s\n", (*command)->name, (*command)->summary);
    fputs("\nmpiboot COMMAND --help lists a command's options; mpiboot --version gives the "
          "version.\n",
          out);
}
