#include "config/options.h"

enum {
    SSH_USES = MPIBOOT_FOR_READINESS | MPIBOOT_FOR_ARGV | MPIBOOT_FOR_JOB,
    ALL_USES = MPIBOOT_FOR_HOSTS | SSH_USES,
    LAUNCH_USES = MPIBOOT_FOR_ARGV | MPIBOOT_FOR_JOB,
    WAIT_USES = MPIBOOT_FOR_READINESS | MPIBOOT_FOR_JOB,
};

/* A row is: name, one-dash spellings, value, default, help; then its section; then its type. */
#define HOSTS(uses) "Hosts", (uses), 0
#define RANKS(uses) "Ranks", (uses), 0
#define MPI "MPI", LAUNCH_USES, 0
#define JOINED(secret) "Joined hosts", MPIBOOT_FOR_JOB, (secret)
#define SSH(uses) "SSH", (uses), 0
#define LIMITS(uses) "Limits", (uses), 0
#define OUTPUT(uses) "Output", (uses), 0
#define JOB MPIBOOT_FOR_JOB

/* clang-format off */
const struct option options[OPT_COUNT] = {
    [OPT_HOSTS] = {{"hosts", "H", "A:N,B:N", NULL,
        "the hosts, each with its slots; otherwise they come from the platform",
        HOSTS(ALL_USES)}, TYPE_TEXT},
    [OPT_SLOTS] = {{"slots", "", "N", NULL,
        "ranks on each host that has no count of its own; otherwise 1",
        HOSTS(ALL_USES)}, TYPE_NUMBER, 1, MAX_RANKS},
    [OPT_NP] = {{"np", "n np", "N", NULL,
        "ranks in all; otherwise one for each slot",
        HOSTS(ALL_USES)}, TYPE_NUMBER, 1, MAX_RANKS},
    [OPT_OVERSUBSCRIBE] = {{"oversubscribe", "", NULL, "false",
        "allow more ranks than slots",
        HOSTS(LAUNCH_USES)}, TYPE_SWITCH},
    [OPT_JOIN] = {{"join", "", NULL, "false",
        "every listed host runs this same command, so no SSH is needed",
        HOSTS(ALL_USES)}, TYPE_SWITCH},
    [OPT_CURRENT_HOST] = {{"current-host", "", "NAME", NULL,
        "which of the hosts this machine is; otherwise found by name or address",
        HOSTS(ALL_USES)}, TYPE_TEXT},
    [OPT_INTERFACE] = {{"interface", "", "NAME|CIDR", NULL,
        "the network to use; otherwise the platform's, or the one that routes to the peers",
        HOSTS(LAUNCH_USES)}, TYPE_TEXT},

    [OPT_ENV] = {{"env", "x", "NAME[=VALUE]", NULL,
        "a variable for every rank, or all that match 'PREFIX*'; may be repeated",
        RANKS(LAUNCH_USES)}, TYPE_VARIABLE},
    [OPT_WDIR] = {{"wdir", "wdir", "DIR", NULL,
        "the ranks' working directory; otherwise the one that mpiboot was started in",
        RANKS(LAUNCH_USES)}, TYPE_TEXT},
    [OPT_STDIN] = {{"stdin", "", NULL, "true",
        "send piped standard input to rank 0",
        RANKS(JOB)}, TYPE_SWITCH},
    [OPT_PYTHON_HOOK] = {{"python-hook", "", NULL, "true",
        "have Python ranks report an exception at once, and their stacks on a stall",
        RANKS(JOB)}, TYPE_SWITCH},

    [OPT_PROFILE] = {{"profile", "", "auto", "auto",
        "which mpirun defaults to start from",
        MPI}, TYPE_CHOICE},
    [OPT_MPI_OPTIONS] = {{"mpi-options", "", "WORDS", NULL,
        "more options for mpirun, which beat the defaults",
        MPI}, TYPE_WORDS},
    [OPT_MPIRUN] = {{"mpirun", "", "PATH", "mpirun",
        "the launcher",
        MPI}, TYPE_TEXT},
    [OPT_MPI] = {{"mpi", "", "openmpi-4", NULL,
        "the launcher's dialect; otherwise detected",
        MPI}, TYPE_CHOICE},
    [OPT_HOSTNAME_SHIM] = {{"hostname-shim", "", "PATH", NULL,
        "a library to preload for gethostname(), in place of our own",
        MPI}, TYPE_TEXT},

    [OPT_PORT] = {{"port", "", "N", NULL,
        "the port that the leader listens on; otherwise it follows from the job id",
        JOINED(0)}, TYPE_NUMBER, 1, 65535},
    [OPT_SECRET] = {{"secret", "", "TEXT", NULL,
        "the secret that the hosts share, of 16 characters or more",
        JOINED(1)}, TYPE_TEXT},
    [OPT_SECRET_FILE] = {{"secret-file", "", "FILE", NULL,
        "a file that holds the secret; with neither, a private key in ~/.ssh serves",
        JOINED(0)}, TYPE_TEXT},
    [OPT_JOB_ID] = {{"job-id", "", "ID", NULL,
        "tells this job from others; otherwise the platform's id, or the host list",
        JOINED(0)}, TYPE_TEXT},

    [OPT_SSH_PORT] = {{"ssh-port", "", "N", NULL,
        "the port of the hosts' sshd; otherwise as in ssh_config, or 22",
        SSH(SSH_USES)}, TYPE_NUMBER, 1, 65535},
    [OPT_SSH_KEY] = {{"ssh-key", "i", "FILE", NULL,
        "the private key to log in with; otherwise those that ssh would use",
        SSH(SSH_USES)}, TYPE_TEXT},
    [OPT_SSH_USER] = {{"ssh-user", "", "USER", NULL,
        "the user to log in as",
        SSH(SSH_USES)}, TYPE_TEXT},
    [OPT_SSHD] = {{"sshd", "", NULL, "false",
        "also run sshd on every host, for programs that use ssh themselves",
        SSH(JOB)}, TYPE_SWITCH},
    [OPT_UNTIL] = {{"until", "", "port|banner|handshake|login", "login",
        "how far a connection must get for its host to be ready",
        SSH(MPIBOOT_FOR_READINESS)}, TYPE_CHOICE},

    [OPT_TIMEOUT] = {{"timeout", "", "S", "3600",
        "the limit on start-up, in seconds or with a unit (30m)",
        LIMITS(WAIT_USES)}, TYPE_DURATION, 1},
    [OPT_PEER_TIMEOUT] = {{"peer-timeout", "", "S", "60",
        "how long a host may be silent before it counts as lost",
        LIMITS(JOB)}, TYPE_DURATION, 100},
    [OPT_GRACE] = {{"grace", "", "S", NULL,
        "the ranks' time between SIGTERM and SIGKILL; otherwise 25, or 110 on SageMaker",
        LIMITS(JOB)}, TYPE_DURATION},
    [OPT_STALL_TIMEOUT] = {{"stall-timeout", "", "S", NULL,
        "end a job that prints nothing for this long",
        LIMITS(JOB)}, TYPE_DURATION},
    [OPT_PROGRESS_PATTERN] = {{"progress-pattern", "", "REGEX", NULL,
        "only lines that match this extended regular expression hold off --stall-timeout",
        LIMITS(JOB)}, TYPE_PATTERN},
    [OPT_TIME_LIMIT] = {{"time-limit", "", "S", NULL,
        "stop the job gracefully this long after mpiboot starts",
        LIMITS(JOB)}, TYPE_DURATION},
    [OPT_MAX_RESTARTS] = {{"max-restarts", "", "N", "0",
        "how often to start all ranks again after a failure or a stall",
        LIMITS(JOB)}, TYPE_NUMBER, 0, 1000000},

    [OPT_TAG_OUTPUT] = {{"tag-output", "", NULL, "true",
        "begin each line with [host:rank]",
        OUTPUT(JOB)}, TYPE_SWITCH},
    [OPT_TIMESTAMP_OUTPUT] = {{"timestamp-output", "", NULL, "false",
        "begin each line with the time, in UTC",
        OUTPUT(JOB)}, TYPE_SWITCH},
    [OPT_SHOW_RANKS] = {{"show-ranks", "", "0,4-7", NULL,
        "show only these ranks' output",
        OUTPUT(JOB)}, TYPE_RANGES},
    [OPT_OUTPUT_DIR] = {{"output-dir", "", "DIR", NULL,
        "also append every rank's output to files in this folder on the leader",
        OUTPUT(JOB)}, TYPE_TEXT},
    [OPT_REPORT] = {{"report", "", "FILE", NULL,
        "write the outcome as JSON",
        OUTPUT(JOB)}, TYPE_TEXT},
    [OPT_VERBOSE] = {{"verbose", "v", NULL, "false",
        "say what each step does",
        OUTPUT(WAIT_USES)}, TYPE_SWITCH},

    [OPT_HELPER_DIR] = {{"helper-dir", "", "DIR", NULL,
        "mpiboot's helper programs; otherwise the folder mpiboot beside the library",
        "Installation", LAUNCH_USES, 0}, TYPE_TEXT},
};
/* clang-format on */

const mpiboot_option *mpiboot_option_at(size_t index)
{
    return index < OPT_COUNT ? &options[index].about : NULL;
}
