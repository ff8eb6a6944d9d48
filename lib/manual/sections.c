/* The option table by its sections, which keeps the list of a command's options short. */
#include "manual/manual.h"

#include <string.h>

/* The rows from `first` up to `end`, and how many of them a command takes. */
struct section {
    size_t first, end;
    size_t taken;
};

bool begins_section(size_t index)
{
    return index == 0 ||
           strcmp(mpiboot_option_at(index)->section, mpiboot_option_at(index - 1)->section) != 0;
}

static struct section section_at(size_t first, const struct command *command)
{
    struct section section = {first, first};
    do
        section.taken += command_takes(command, mpiboot_option_at(section.end++));
    while (mpiboot_option_at(section.end) && !begins_section(section.end));
    return section;
}

/* Lists the section's options that the command takes, or else those that it does not. */
static void print_list(struct section section, const struct command *command, bool taken,
                       const struct markup *markup)
{
    const char *separator = "";
    for (size_t i = section.first; i < section.end; i++) {
        const mpiboot_option *option = mpiboot_option_at(i);
        if (command_takes(command, option) != taken)
            continue;
        char flag[64];
        snprintf(flag, sizeof flag, "--%s", option->name);
        markup->prose(separator);
        markup->literal(option->secret ? variable_of(option).name : flag);
        separator = ", ";
    }
}

static void print_section(struct section section, const struct command *command,
                          const struct markup *markup)
{
    size_t left_out = section.end - section.first - section.taken;
    if (section.taken <= left_out) {
        print_list(section, command, true, markup);
        return;
    }
    markup->prose(mpiboot_option_at(section.first)->section);
    if (left_out) {
        markup->prose(" except ");
        print_list(section, command, false, markup);
    }
}

void print_options_taken(const struct command *command, const struct markup *markup)
{
    const char *separator = "";
    if (command->takes_json) {
        markup->literal("--json");
        separator = "; ";
    }
    for (size_t i = 0; mpiboot_option_at(i);) {
        struct section section = section_at(i, command);
        if (section.taken) {
            markup->prose(separator);
            print_section(section, command, markup);
            separator = "; ";
        }
        i = section.end;
    }
}
