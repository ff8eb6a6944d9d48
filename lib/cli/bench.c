/* mpiboot bench: as a job of its own, or as the program of another. */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

/* Whether `arg` is the flag, with its value attached or not. */
static bool is_flag(const char *arg, const char *flag)
{
    size_t len = strlen(flag);
    return strncmp(arg, flag, len) == 0 && (!arg[len] || strchr("=0123456789", arg[len]));
}

/*
 * A user who gives a count of GPUs means to test NCCL, and must not take MPI's figures for NCCL's.
 */
static int parse(struct invocation *invocation, char **args)
{
    static const char *const for_gpus[] = {"-g", "--ngpus", "-t", "--nthreads", NULL};
    for (char **arg = args; *arg; arg++)
        for (const char *const *flag = for_gpus; *flag; flag++)
            if (is_flag(*arg, *flag))
                return complain(STATUS_BAD_INPUT,
                                "set the ranks on each host with --slots; or to test NCCL, run "
                                "nccl-tests: mpiboot run -- all_reduce_perf -b 8 -e 1G -f 2 -g 1",
                                "%s is for nccl-tests: bench exercises MPI and the network, and "
                                "uses no GPU",
                                *flag);
    return parse_arguments(invocation, args);
}

static void print_table(const mpiboot_event *event, void *unused)
{
    if (event->kind != MPIBOOT_EVENT_TABLE) {
        show_event(event, unused);
        return;
    }
    fputs(event->text, stdout);
    fflush(stdout);
}

static int bench_as_rank(const struct invocation *invocation)
{
    if (invocation->json)
        return complain(STATUS_BAD_INPUT,
                        "run mpiboot bench --json by itself, with the job's options",
                        "--json prints a job's report, and this is a rank of another job");
    mpiboot_error *error = NULL;
    mpiboot_config_set_listener(invocation->config, print_table, NULL);
    return mpiboot_bench_run(invocation->config, &error) < 0 ? complain_of(error) : 0;
}

static int bench(const struct invocation *invocation)
{
    return getenv("MPIBOOT_ATTEMPT") ? bench_as_rank(invocation)
                                     : see_job_through(mpiboot_job_start_bench, invocation);
}

const struct command command_bench = {
    .name = "bench",
    .summary = "time a collective, or the links between all hosts",
    .example = "mpiboot bench -H a:2,b:2 -b 8 -e 64M -f 2",
    .usual = "--hosts --collective --minbytes --maxbytes --stepfactor --pairs",
    .details =
        "Times an MPI collective in host memory, checks its results, and prints nccl-tests' table. "
        "The sizes are given as there, as in -b 8 -e 1G -f 2, but -n and -i are mpiboot's own: use "
        "--iters and --stepbytes. With --pairs it draws the latency and bandwidth between all "
        "hosts, and names a host or link that stands out. It exits 1 on a wrong result, or on a "
        "link with a quarter of the typical bandwidth or less. It does not use GPUs or NCCL.",
    .uses = MPIBOOT_FOR_JOB | MPIBOOT_FOR_BENCH,
    .takes_json = true,
    .parse = parse,
    .run = bench,
};
