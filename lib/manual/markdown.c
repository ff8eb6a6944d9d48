/* The tables of docs/options.md. */
#include "manual/manual.h"

/* A bar would end the table's cell, even in code. */
static void print_cell_text(const char *text)
{
    for (; *text; text++)
        printf("%s%c", *text == '|' ? "\\" : "", *text);
}

static void print_code(const char *text)
{
    putchar('`');
    print_cell_text(text);
    putchar('`');
}

static void print_commands(void)
{
    puts("| Command | What it does | Its options |\n|---|---|---|");
    for (const struct command *const *at = commands; *at; at++) {
        const struct command *command = *at;
        printf("| `mpiboot %s%s` | ", command->name, command_operands(command));
        print_cell_text(command->summary);
        printf(" | ");
        if (command->flag_at)
            printf("its own, which `--help` lists");
        else
            print_options_taken(command, &(struct markup){print_cell_text, print_code});
        puts(" |");
    }
}

static void print_flags(const mpiboot_option *option)
{
    const char *aliases = option->aliases;
    for (int len; (len = next_word(&aliases, " ")); aliases += len)
        printf("-%.*s, ", len, aliases);
    printf("--%s%s", is_on_by_default(option) ? "no-" : "", option->name);
    if (option->value_name) {
        putchar(' ');
        print_cell_text(option->value_name);
    }
}

static void print_option(const mpiboot_option *option)
{
    printf("| `");
    if (option->secret)
        printf("%s", variable_of(option).name);
    else
        print_flags(option);
    printf("` | %s", is_on_by_default(option) ? "do not " : "");
    print_cell_text(option->help);
    if (option->value_name && option->fallback)
        printf(". Default: %s", option->fallback);
    puts(" |");
}

static void print_options(void)
{
    const mpiboot_option *option;
    for (size_t i = 0; (option = mpiboot_option_at(i)); i++) {
        if (begins_section(i))
            printf("\n## %s\n\n| Option | Meaning |\n|---|---|\n", option->section);
        print_option(option);
    }
}

const struct part markdown_parts[] = {
    {"@commands@", print_commands},
    {"@options@", print_options},
    {NULL},
};
