/* Hosts given with -H, as in "a:2,b:2". */
#include "hosts/hosts.h"

#include "base/error.h"
#include "base/parse.h"
#include "sys/address.h"

#define HINT "write the hosts as a:2,b:2, and an IPv6 address with slots as [fd00::1]:2"

static bool is_present(const mpiboot_config *config)
{
    return config_has(config, OPT_HOSTS);
}

/* Cuts `entry` where its name ends, and returns the count after that, if there is one. */
static const char *split_entry(char *entry, const char **name)
{
    union address numeric;
    *name = entry;
    if (address_parse(&numeric, entry))
        return NULL;

    char *bracket = *entry == '[' ? strchr(entry, ']') : NULL;
    if (bracket && (bracket[1] == ':' || !bracket[1])) {
        *bracket = '\0';
        *name = entry + 1;
        return bracket[1] ? bracket + 2 : NULL;
    }
    strsep(&entry, ":");
    return entry;
}

static int read_list(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    struct strv entries = {0};
    strv_split(&entries, config_text(config, OPT_HOSTS), ", \t\r\n");
    int rc = entries.failed  ? fail_nomem(err)
             : entries.count ? MPIBOOT_OK
                             : fail_invalid(err, HINT, "--hosts names no host");

    for (size_t i = 0; rc == MPIBOOT_OK && i < entries.count; i++) {
        const char *name;
        const char *count = split_entry(entries.items[i], &name);
        int64_t slots = 0;
        if (count && !parse_int(count, 1, MAX_RANKS, &slots))
            rc = fail_invalid(err, HINT, "--hosts: %s cannot have '%s' slots", name, count);
        else
            rc = hosts_add(hosts, name, (int)slots, "--hosts", err);
    }
    strv_free(&entries);
    return rc;
}

const struct source source_list = {
    .name = "hosts",
    .description = "--hosts",
    .is_present = is_present,
    .read = read_list,
};
