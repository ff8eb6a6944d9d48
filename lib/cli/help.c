/* --help, made from the commands and the option table. */
#include "cli/cli.h"

#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 28 };

/* Goes on from `column`, wrapping to `indent`; returns the column it ends at. */
static int print_wrapped(const char *text, int column, int indent)
{
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int len = (int)strcspn(text, " ");
        if (column > indent && column + 1 + len > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", len, text);
        text += len;
    }
    return column;
}

void print_entry(int column, const char *help, const char *fallback)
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

static int print_variable(const char *name)
{
    int column = printf("MPIBOOT_");
    for (; *name; name++, column++)
        putchar(*name == '-' ? '_' : *name - 'a' + 'A');
    return column;
}

static void print_option(const mpiboot_option *option)
{
    int column = printf("  ");
    if (option->secret) {
        print_entry(column + print_variable(option->name), option->help, NULL);
        return;
    }
    for (const char *letters = option->letters; *letters; letters += strspn(letters, " ")) {
        int len = (int)strcspn(letters, " ");
        column += printf("-%.*s, ", len, letters);
        letters += len;
    }
    if (option->value_name)
        column += printf("--%s %s", option->name, option->value_name);
    else
        column += printf("--%s%s", strcmp(option->fallback, "true") ? "" : "[no-]", option->name);
    print_entry(column, option->help, option->value_name ? option->fallback : NULL);
}

void print_help(const struct command *command)
{
    static const char *const programs[] = {"", " [--] PROGRAM [ARG...]", " [-- PROGRAM [ARG...]]"};
    printf("usage: mpiboot %s [options]%s\n\n", command->name, programs[command->program]);
    print_wrapped(command->details, 0, 0);
    printf("\n\n");
    print_entry(printf("  -h, --help"), "show this", NULL);
    if (command->list_flags) {
        command->list_flags();
        return;
    }
    if (command->takes_json)
        print_entry(printf("  --json"), "print the result as JSON", NULL);

    const char *section = "";
    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++) {
        if (!(option->uses & command->uses))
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

void print_overview(FILE *out, const struct command *const *commands)
{
    fputs("usage: mpiboot COMMAND [options]\n\n"
          "Runs an MPI job with one command on every host, and ends with it.\n\n",
          out);
    for (; *commands; commands++)
        fprintf(out, "  %-12s%s\n", (*commands)->name, (*commands)->summary);
    fputs("\nmpiboot COMMAND --help lists a command's options; mpiboot --version gives the "
          "version.\n",
          out);
}
