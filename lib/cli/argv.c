/* mpiboot argv */
#include "cli/cli.h"

static int run(const struct invocation *invocation)
{
    mpiboot_argv *argv;
    mpiboot_error *error = NULL;
    if (mpiboot_argv_build(&argv, invocation->config, &error) < 0)
        return complain_of(error);

    const char *text = invocation->json ? mpiboot_argv_json(argv) : mpiboot_argv_shell(argv);
    int status = text ? print_result(text)
                      : complain(STATUS_BAD_INPUT, "leave out --json, and a shell can read it back",
                                 "an argument is not UTF-8, which JSON cannot hold");
    mpiboot_argv_free(argv);
    return status;
}

const struct command command_argv = {
    .name = "argv",
    .summary = "print a stand-alone mpirun command",
    .example = "mpiboot argv -H a:2,b:2 -- python3 train.py",
    .usual = "--hosts --np --env --profile",
    .details = "Prints an mpirun command that runs PROGRAM on the hosts over plain ssh, as one "
               "line that a shell reads back unchanged. It starts no job.",
    .uses = MPIBOOT_FOR_ARGV,
    .program = NEEDS_PROGRAM,
    .takes_json = true,
    .run = run,
};
