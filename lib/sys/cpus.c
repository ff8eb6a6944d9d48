#include "sys/cpus.h"

#include "sys/file.h"
#include "sys/machine.h"

#include <stdio.h>

/* Reads the numbers that a file starts with. "max", -1 and a missing file all give no quota. */
static void read_numbers(const char *dir, const char *name, int64_t *first, int64_t *second)
{
    char path[PATH_MAX];
    struct buf text = {0};
    snprintf(path, sizeof path, "%s/%s", dir, name);
    file_read(path, &text, 64);
    char *end;
    *first = strtoll(buf_str(&text), &end, 10);
    if (second)
        *second = strtoll(end, NULL, 10);
    buf_free(&text);
}

static int64_t tighter(int64_t a, int64_t b)
{
    return a && b ? least(a, b) : most(a, b);
}

static int64_t quota_of(const char *dir)
{
    int64_t quota;
    int64_t period;
    read_numbers(dir, "cpu.max", &quota, &period);
    if (quota <= 0) {
        read_numbers(dir, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(dir, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

/* Up to the mount's root, which is the container's own group if it cannot see the path. */
static int64_t quota_above(const char *root, const char *mount, const char *group)
{
    char dir[PATH_MAX];
    snprintf(dir, sizeof dir, "%s/sys/fs/cgroup%s", root, mount);
    size_t top = strlen(dir);
    snprintf(dir + top, sizeof dir - top, "%s", group);

    int64_t cpus = quota_of(dir);
    for (char *slash; (slash = strrchr(dir + top, '/'));) {
        *slash = '\0';
        cpus = tighter(cpus, quota_of(dir));
    }
    return cpus;
}

static bool has_cpu_controller(char *controllers)
{
    while (controllers)
        if (same(strsep(&controllers, ","), "cpu"))
            return true;
    return false;
}

int cpus_quota(const char *root)
{
    char path[PATH_MAX];
    struct buf text = {0};
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    file_read(path, &text, 1 << 16);

    int64_t cpus = 0;
    for (char *rest = text.data; rest;) {
        char *group = strsep(&rest, "\n"); /* ID:CONTROLLERS:PATH */
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group && !*controllers) {
            cpus = tighter(cpus, quota_above(root, "", group));
        } else if (group && has_cpu_controller(controllers)) {
            cpus = tighter(cpus, quota_above(root, "/cpu", group));
            cpus = tighter(cpus, quota_above(root, "/cpu,cpuacct", group));
        }
    }
    buf_free(&text);
    return (int)least(cpus, INT_MAX);
}

int cpus_usable(const char *root)
{
    return (int)tighter(machine_cpus(), cpus_quota(root));
}
