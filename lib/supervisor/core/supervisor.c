#include "core/supervisor.h"

#include "base/error.h"
#include "hosts/job_size.h"
#include "sys/process.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

char *scratch_path(const struct supervisor *sup, const char *name)
{
    return xformat("%s/%s", sup->scratch.dir, name);
}

char *helper_path(const struct supervisor *sup, const char *name)
{
    bool plain = !strpbrk(sup->helpers, " :\t\n");
    char *alias = scratch_path(sup, "helpers");
    if (!plain && symlink(sup->helpers, alias) < 0 && errno != EEXIST)
        plain = true;
    char *path = xformat("%s%s%s", plain ? sup->helpers : alias, *name ? "/" : "", name);
    free(alias);
    return path;
}

void supervisor_act_on(struct supervisor *sup, int signo)
{
    bool known = is_stop_signal(signo) || signo == SIGUSR1 || signo == SIGUSR2 || signo == SIGKILL;
    if (is_stop_signal(signo) || signo == SIGKILL)
        guard_expect_end(0);
    if (known && !sup->finished)
        sup->role->on_signal(sup->role_arg, signo);
}

void supervisor_orphan(struct supervisor *sup, const char *who)
{
    if (!sup->finished)
        sup->role->on_orphaned(sup->role_arg, who);
}

void supervisor_play(struct supervisor *sup, const struct role *role, void *arg)
{
    sup->role = role;
    sup->role_arg = arg;
}

void supervisor_name_job(struct supervisor *sup, const char *id, const char *leader_token)
{
    snprintf(sup->job_id, sizeof sup->job_id, "%s", id);
    snprintf(sup->leader_token.text, sizeof sup->leader_token.text, "%s", leader_token);
}

/* A job that may not use all its hosts counts its ranks as each attempt begins. */
static void describe_size(const struct supervisor *sup, struct buf *out)
{
    struct job_size size = job_size_of(sup->hosts, sup->config);
    int64_t spares = (int64_t)(size.expected - size.full);
    if (!job_recovers(sup->config) && !hosts_are_open(sup->hosts)) {
        int ranks = hosts_ranks(sup->hosts, sup->config, NULL);
        buf_printf(out, "%d rank%s on ", ranks, plural(ranks));
    }
    if (size.least < size.full)
        buf_printf(out, "%zu to ", size.least);
    buf_printf(out, "%zu host%s", size.full, plural((int64_t)size.full));
    if (spares)
        buf_printf(out, " and %d spare%s", (int)spares, plural(spares));
}

void supervisor_introduce(const struct supervisor *sup, const char *remark)
{
    const mpiboot_hosts *hosts = sup->hosts;
    struct buf size = {0};
    if (hosts->source == &source_local) {
        int ranks = hosts_ranks(hosts, sup->config, NULL);
        say(&sup->logger, MPIBOOT_EVENT_INFO,
            "%d rank%s on this machine, as no hosts were given or found%s", ranks, plural(ranks),
            remark);
        return;
    }
    describe_size(sup, &size);
    say(&sup->logger, MPIBOOT_EVENT_INFO, "%s from %s; this is %s%s%s", buf_str(&size),
        hosts->source->description, hosts->current ? hosts->current->name : hosts->outsider,
        hosts_is_leader(hosts) ? ", the leader" : "", remark);
    buf_free(&size);
}

void supervisor_publish(struct supervisor *sup, struct outcome *outcome, json_t *report)
{
    struct final final = outcome->final;
    char *text = xcheck(report_finish(report));
    final.report = text;
    outcome_keep(outcome, &final);
    free(text);
    if (sup->config)
        outcome_publish(&outcome->final, sup->config, &sup->logger);
}

void supervisor_finish(struct supervisor *sup, const struct outcome *outcome)
{
    if (sup->finished)
        return;
    if (sup->on_finish)
        sup->on_finish(sup->on_finish_arg);
    /* A report on a vast job is whole in its file, but the caller can be sent only its head. */
    struct final final = outcome->final;
    char *head = NULL;
    if (strlen(final.report) > MAX_MESSAGE / 4 * 3)
        final.report = head = xcheck(report_finish(report_new(&final)));
    link_send(sup->caller, MESSAGE(MSG_FINAL, .final = final));
    free(head);
    sup->finished = true;
}

void supervisor_end(struct supervisor *sup, const struct final *final)
{
    if (sup->finished)
        return;
    struct outcome outcome = {0};
    outcome_keep(&outcome, final);
    supervisor_publish(sup, &outcome, report_new(&outcome.final));
    supervisor_finish(sup, &outcome);
    outcome_free(&outcome);
}
