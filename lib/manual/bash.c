/* The tables that bash's completion works from: each command's flags, and what follows each. */
#include "manual/manual.h"

#include <ctype.h>
#include <string.h>

static void print_command_names(void)
{
    for (const struct command *const *command = commands; *command; command++)
        printf("%s%s", command == commands ? "" : " ", (*command)->name);
}

/* Of "N|gpu|cpu", the words in capitals are placeholders and the rest are choices. */
static void print_choices(const char *words, bool has_placeholders)
{
    printf("'choice");
    for (int len; (len = next_word(&words, "|")); words += len)
        if (!has_placeholders || !isupper((unsigned char)*words))
            printf(" %.*s", len, words);
    putchar('\'');
}

static void print_kind(const char *value_name)
{
    static const char *const kinds[][2] = {
        {"FILE", "file"},       {"PATH", "file"}, {"DIR", "folder"},
        {"COMMAND", "program"}, {"USER", "user"},
    };
    if (!value_name) {
        printf("switch");
        return;
    }
    if (strchr(value_name, '|')) {
        print_choices(value_name, true);
        return;
    }
    const char *kind = "text";
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(kinds[i][0], value_name) == 0)
            kind = kinds[i][1];
    fputs(kind, stdout);
}

static void print_flag(const char *dashes, const char *name, size_t len, const char *value_name)
{
    printf("            [%s%.*s]=", dashes, (int)len, name);
    print_kind(value_name);
    putchar('\n');
}

static void print_option(const mpiboot_option *option)
{
    const char *aliases = option->aliases;
    for (int len; (len = next_word(&aliases, " ")); aliases += len)
        print_flag("-", aliases, (size_t)len, option->value_name);
    print_flag("--", option->name, strlen(option->name), option->value_name);
    if (!option->value_name)
        print_flag("--no-", option->name, strlen(option->name), NULL);
}

static void print_own_flag(const struct own_flag *flag)
{
    printf("            [%s]=", flag->name);
    if (flag->choices)
        print_choices(flag->choices, false);
    else
        print_kind(flag->value_name);
    putchar('\n');
}

static void print_case(const struct command *command)
{
    printf("    %s)\n", command->name);
    printf("        takes_program=%s\n", command->program == NO_PROGRAM ? "false" : "true");
    printf("        flags=(\n            [--help]=switch%s\n",
           command->takes_json ? " [--json]=switch" : "");

    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++)
        if (command_takes(command, option) && !option->secret)
            print_option(option);
    struct own_flag flag;
    for (size_t i = 0; command->flag_at && command->flag_at(i, &flag); i++)
        if (!flag.refused)
            print_own_flag(&flag);
    puts("        ) ;;");
}

static void print_cases(void)
{
    for (const struct command *const *command = commands; *command; command++)
        print_case(*command);
}

const struct part bash_parts[] = {
    {"@commands@", print_command_names},
    {"@cases@", print_cases},
    {NULL},
};
