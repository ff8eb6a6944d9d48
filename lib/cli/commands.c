/* The table of commands, from which come the dispatch, --help and the manual. */
#include "cli/cli.h"

#include <string.h>

/* clang-format off */
const struct command *const commands[] = {
    &command_run,
    &command_status,
    &command_stacks,
    &command_stop,
    &command_demo,
    &command_doctor,
    &command_bench,
    &command_sweep,
    &command_train,
    &command_hosts,
    &command_wait,
    &command_argv,
    &command_torchrun,
    &command_mpirun,
    &command_horovodrun,
    NULL,
};
/* clang-format on */

const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

bool command_takes(const struct command *command, const mpiboot_option *option)
{
    return (option->uses & command->uses) != 0;
}

const char *command_operands(const struct command *command)
{
    static const char *const operands[] = {
        [NO_PROGRAM] = "",
        [NEEDS_PROGRAM] = " [--] PROGRAM [ARG...]",
        [MAY_HAVE_PROGRAM] = " [-- PROGRAM [ARG...]]",
        [MAY_NAME_JOB] = " [JOB]",
    };
    return operands[command->program];
}
