/* Finds the command, parses its arguments, and runs it. */
#include "cli/cli.h"

#include <string.h>
#include <unistd.h>

static int invoke(const struct command *command, char **args)
{
    struct invocation invocation = {.command = command};
    mpiboot_error *error = NULL;
    if (mpiboot_config_new(&invocation.config, &error) < 0)
        return complain_of(error);
    mpiboot_config_set_listener(invocation.config, show_event, NULL);

    /* A job that starts in the background gets no input, or a rank that reads would hang. */
    bool has_terminal = command->reads_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp();
    int status = has_terminal ? set_default(invocation.config, "stdin-rank", "0") : 0;
    if (status == 0)
        status = (command->parse ? command->parse : parse_arguments)(&invocation, args);
    if (invocation.help)
        print_help(command);
    else if (status == 0)
        status = command->run(&invocation);
    mpiboot_config_free(invocation.config);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    const char *word = argv[1];
    if (strcmp(word, "--version") == 0) {
        printf("mpiboot %s\n", mpiboot_version());
        return 0;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        const struct command *topic = argc > 2 ? find_command(argv[2]) : NULL;
        if (topic)
            print_help(topic);
        else
            print_overview(stdout);
        return 0;
    }

    const struct command *command = find_command(word);
    if (!command)
        return complain(STATUS_BAD_INPUT,
                        "a command comes first, as in: mpiboot run -n 2 -- python3 train.py; "
                        "mpiboot --help lists them",
                        "unknown command '%s'", word);
    return invoke(command, argv + 2);
}
