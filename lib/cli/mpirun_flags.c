#include "cli/mpirun_flags.h"

#include <string.h>

#define OUTPUT_IS_OURS "mpiboot carries the ranks' output itself; leave it out"

/* clang-format off */
static const struct mpirun_flag flags[] = {
    {"np n c", MPIRUN_OPTION, "N", "np"},
    {"H host hosts", MPIRUN_HOSTS, "A:N,B:N", "hosts"},
    {"hostfile machinefile default-hostfile f", MPIRUN_OPTION, "FILE", "hostfile"},
    {"x genv env", MPIRUN_VARIABLE, "NAME[=VALUE]", "env"},
    {"wdir wd", MPIRUN_OPTION, "DIR", "wdir"},
    {"oversubscribe", MPIRUN_OPTION, NULL, "oversubscribe"},
    {"tag-output prepend-rank l", MPIRUN_OPTION, NULL, "tag-output"},
    {"timestamp-output", MPIRUN_OPTION, NULL, "timestamp-output"},
    {"output-filename", MPIRUN_OPTION, "DIR", "output-dir"},
    {"timeout", MPIRUN_OPTION, "S", "time-limit"},
    {"iface", MPIRUN_OPTION, "NAME", "interface"},
    {"stdin", MPIRUN_STDIN, "N|none", "stdin-rank"},
    {"prefix", MPIRUN_PREFIX, "DIR", "mpirun"},
    {"N npernode ppn perhost", MPIRUN_PER_HOST, "N"},
    {"pernode", MPIRUN_PER_HOST},
    {"map-by", MPIRUN_MAPPING, "VALUE"},
    {"mca gmca omca prtemca pmixmca", MPIRUN_PARAMETER, "NAME VALUE"},
    {"bind-to rank-by npersocket ppr cpus-per-proc cpus-per-rank cpu-set cpu-list slot-list "
     "rankfile rf tune am display report-pid genvlist envlist", MPIRUN_PASSED, "VALUE"},
    {"bynode byslot bycore bind-to-core bind-to-socket nooversubscribe use-hwthread-cpus "
     "display-map display-allocation display-devel-map report-bindings verbose v quiet q "
     "debug-daemons leave-session-attached", MPIRUN_PASSED},
    {"allow-run-as-root noprefix genvall envall", MPIRUN_IGNORED},
    {"app configfile", MPIRUN_REFUSED, NULL, "run one script that chooses its program by $RANK"},
    {"nolocal", MPIRUN_REFUSED, NULL, "leave this machine out of the list of hosts"},
    {"xml xterm output merge-stderr-to-stdout outfile-pattern errfile-pattern", MPIRUN_REFUSED,
     NULL, OUTPUT_IS_OURS},
    {"preload-files preload-binary s", MPIRUN_REFUSED, NULL, "set MPIBOOT_SYNC to their folder"},
    {"get-stack-traces report-state-on-timeout", MPIRUN_REFUSED, NULL,
     "run mpiboot stacks, or set MPIBOOT_STALL_TIMEOUT"},
    {"enable-recovery continuous max-restarts", MPIRUN_REFUSED, NULL, "set MPIBOOT_MAX_RESTARTS"},
    {"launcher launcher-exec bootstrap launch-agent", MPIRUN_REFUSED, NULL,
     "mpiboot reaches the hosts itself; leave it out"},
    {"version V", MPIRUN_REFUSED, NULL, "ask mpirun itself, or run mpiboot --version"},
    {NULL},
};
/* clang-format on */

const struct mpirun_flag *mpirun_find_flag(const char *arg)
{
    char name[64];
    arg += arg[1] == '-' ? 2 : 1;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(arg, "="), arg);
    const struct mpirun_flag *flag = flags;
    while (flag->names && !has_word(flag->names, " ", name))
        flag++;
    return flag->names ? flag : NULL;
}

bool is_mpirun_flag(const char *arg)
{
    return mpirun_find_flag(arg) != NULL;
}

static void explain(const struct mpirun_flag *flag, char *out, size_t size)
{
    if (flag->kind == MPIRUN_REFUSED)
        snprintf(out, size, "not supported: %s", flag->target);
    else if (flag->target)
        snprintf(out, size, "sets mpiboot's --%s", flag->target);
    else
        snprintf(out, size, "%s", flag->kind == MPIRUN_IGNORED ? "not needed" : "goes to mpirun");
}

bool mpirun_flag_at(size_t index, struct own_flag *out)
{
    static char name[64];
    for (const struct mpirun_flag *flag = flags; flag->names; flag++) {
        const char *at = flag->names;
        for (int len; (len = next_word(&at, " ")); at += len) {
            if (index-- > 0)
                continue;
            snprintf(name, sizeof name, "%s%.*s", len > 2 ? "--" : "-", len, at);
            *out =
                (struct own_flag){name, flag->value_name, .refused = flag->kind == MPIRUN_REFUSED};
            explain(flag, out->help, sizeof out->help);
            return true;
        }
    }
    return false;
}
