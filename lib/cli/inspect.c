/* mpiboot status, mpiboot stacks and mpiboot stop: the commands that ask a running job. */
#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WATCH_PERIOD_S = 1 };

#define CLEAR_SCREEN "\033[H\033[J"

static int take_samples(struct invocation *invocation, const char *value)
{
    char *end = NULL;
    long number = value ? strtol(value, &end, 10) : 0;
    if (number < 1 || number > INT_MAX || *end)
        return complain(STATUS_BAD_INPUT, "give a whole number from 1 to 2400, such as 20",
                        value ? "--samples cannot be '%s'" : "--samples needs a value", value);
    invocation->samples = (int)number;
    return 0;
}

/* Flags may come before or after the job. */
static int parse(struct invocation *invocation, char **args)
{
    const struct command *command = invocation->command;
    int status = 0;
    for (bool has_flags = true; status == 0 && !invocation->help && *args; args++) {
        const char *arg = *args;
        if ((!has_flags || *arg != '-') && !invocation->job)
            invocation->job = arg;
        else if (!has_flags || *arg != '-')
            status = complain(STATUS_BAD_INPUT, "run it once for each job",
                              "mpiboot %s takes one job, not also '%s'", command->name, arg);
        else if (strcmp(arg, "--") == 0)
            has_flags = false;
        else if (has_word("-h --help", " ", arg))
            invocation->help = true;
        else if (command->takes_json && strcmp(arg, "--json") == 0)
            invocation->json = true;
        else if (command == &command_status && strcmp(arg, "--watch") == 0)
            invocation->watch = true;
        else if (command == &command_stacks && strcmp(arg, "--samples") == 0)
            status = take_samples(invocation, *++args);
        else if (command == &command_stacks && strncmp(arg, "--samples=", 10) == 0)
            status = take_samples(invocation, arg + 10);
        else
            status = complain(STATUS_BAD_INPUT, "see --help for the options that it takes",
                              "%s means nothing to mpiboot %s", arg, command->name);
    }
    return status;
}

/* Frees the snapshot. */
static int show(const struct invocation *invocation, const char *before, mpiboot_snapshot *snapshot)
{
    int printed = invocation->json ? printf("%s\n", mpiboot_snapshot_json(snapshot))
                                   : printf("%s%s", before, mpiboot_snapshot_text(snapshot));
    mpiboot_snapshot_free(snapshot);
    if (printed < 0 || fflush(stdout) == EOF)
        return complain(STATUS_FAULT, "", "cannot write the result: %s", strerror(errno));
    return 0;
}

/* The last view stays on the screen when the job ends. */
static int watch(const struct invocation *invocation)
{
    int status = 0;
    while (status == 0) {
        mpiboot_snapshot *snapshot;
        mpiboot_error *error = NULL;
        sleep(WATCH_PERIOD_S);
        int rc = mpiboot_status(&snapshot, invocation->job, &error);
        if (rc < 0 && rc != MPIBOOT_E_INVALID)
            return complain_of(error);
        if (rc < 0 || !mpiboot_snapshot_jobs(snapshot)) {
            mpiboot_error_free(error);
            mpiboot_snapshot_free(snapshot);
            return complain(0, "", "the job has ended");
        }
        status = show(invocation, can_redraw(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", snapshot);
    }
    return status;
}

static int status(const struct invocation *invocation)
{
    mpiboot_snapshot *snapshot;
    mpiboot_error *error = NULL;
    if (mpiboot_status(&snapshot, invocation->job, &error) < 0)
        return complain_of(error);
    bool watches = invocation->watch && mpiboot_snapshot_jobs(snapshot);
    int result =
        show(invocation, watches && can_redraw(STDOUT_FILENO) ? CLEAR_SCREEN : "", snapshot);
    return result == 0 && watches ? watch(invocation) : result;
}

static int stacks(const struct invocation *invocation)
{
    mpiboot_snapshot *snapshot;
    mpiboot_error *error = NULL;
    if (mpiboot_stacks(&snapshot, invocation->job, invocation->samples, &error) < 0)
        return complain_of(error);
    return show(invocation, "", snapshot);
}

static int stop(const struct invocation *invocation)
{
    mpiboot_error *error = NULL;
    return mpiboot_stop(invocation->job, &error) < 0 ? complain_of(error) : 0;
}

static bool status_flag_at(size_t index, struct own_flag *out)
{
    *out = (struct own_flag){"--watch", .help = "show it again each second, until the job ends"};
    return index == 0;
}

static bool stacks_flag_at(size_t index, struct own_flag *out)
{
    *out = (struct own_flag){"--samples", "N",
                             .help = "watch for N quarters of a second, and show how much of that "
                                     "time each rank waits in collectives"};
    return index == 0;
}

#define ABOUT_JOB                                                                                 \
    "Run it on any host of the job. JOB is an id, the start of one, or a pid, as mpiboot status " \
    "lists them, and may be left out when only one job is running."

const struct command command_status = {
    .name = "status",
    .summary = "show a running job's hosts and ranks",
    .example = "mpiboot status --watch",
    .details = "Shows a running job's state, its hosts, and each rank's process. A large job gets "
               "a summary, with only the ranks that stand out. " ABOUT_JOB,
    .program = MAY_NAME_JOB,
    .takes_json = true,
    .parse = parse,
    .flag_at = status_flag_at,
    .run = status,
};

const struct command command_stacks = {
    .name = "stacks",
    .summary = "show where each rank is, and which one is stuck or slow",
    .example = "mpiboot stacks --samples 20",
    .details = "Shows the ranks' stacks, grouped, and names the ranks that the others are waiting "
               "for, if the evidence decides that. The job goes on. " ABOUT_JOB,
    .program = MAY_NAME_JOB,
    .takes_json = true,
    .parse = parse,
    .flag_at = stacks_flag_at,
    .run = stacks,
};

const struct command command_stop = {
    .name = "stop",
    .summary = "stop a running job gracefully",
    .example = "mpiboot stop",
    .details = "Stops the job for good, on all its hosts, which exit 143. The ranks get the stop "
               "signal and their grace. It exits 0 once the job has ended. " ABOUT_JOB,
    .program = MAY_NAME_JOB,
    .parse = parse,
    .run = stop,
};
