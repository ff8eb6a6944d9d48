#include "leader/metrics.h"

#include "base/clock.h"
#include "base/text.h"
#include "core/offload.h"
#include "sys/file.h"
#include "sys/timed_file.h"

#include <errno.h>
#include <poll.h>

enum { PERIOD_MS = 2000, LAST_WRITE_MS = 1000, MISSED_BEATS = 3 };

#define RESULTS "succeeded failed stopped"
#define RESTART_CAUSES "rank stall host-lost preempted growth" /* listed even while they are 0 */

struct metrics {
    struct supervisor *sup;
    struct job *job;
    const char *path;
    struct buf label;
    struct buf text;
    json_t *hosts; /* how many are in each state */
    int64_t output_at;
    struct timer timer;
    struct offload writer;
    bool is_stale; /* the job has changed since the writer was started */
    bool has_warned, has_ended;
};

static void add_family(struct metrics *metrics, const char *name, const char *type,
                       const char *help)
{
    buf_printf(&metrics->text, "# HELP mpiboot_%s %s\n# TYPE mpiboot_%s %s\n", name, help, name,
               type);
}

static void add_figure(struct metrics *metrics, const char *name, const char *type,
                       const char *help, double value)
{
    add_family(metrics, name, type, help);
    buf_printf(&metrics->text, "mpiboot_%s{%s} %.14g\n", name, buf_str(&metrics->label), value);
}

static void add_label(struct buf *out, const char *name, const char *value)
{
    char *clean = xcheck(text_clean(value, SIZE_MAX));
    buf_printf(out, "%s=\"", name);
    for (const char *c = clean; *c; c++)
        buf_printf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    buf_putc(out, '"');
    free(clean);
}

static void add_counts(struct metrics *metrics, const char *name, const char *label, json_t *counts)
{
    const char *key;
    const json_t *count;
    json_object_foreach(counts, key, count)
    {
        buf_printf(&metrics->text, "mpiboot_%s{%s,", name, buf_str(&metrics->label));
        add_label(&metrics->text, label, key);
        buf_printf(&metrics->text, "} %d\n", (int)json_integer_value(count));
    }
}

static json_t *zeros(const char *words)
{
    json_t *counts = xcheck(json_object());
    struct strv list = {0};
    strv_split(&list, words, " ");
    for (size_t i = 0; i < list.count; i++)
        json_object_set_new(counts, list.items[i], json_integer(0));
    strv_free(&list);
    return counts;
}

static void count_one(json_t *counts, const char *key)
{
    json_object_set_new(counts, key, json_integer(js_integer(counts, key) + 1));
}

static void count_hosts(struct metrics *metrics, const struct job_view *view)
{
    const struct roster *roster = view->membership->parts.roster;
    json_decref(metrics->hosts);
    metrics->hosts = zeros(HOST_STATE_NAMES);
    for (size_t i = 0; i < view->sup->hosts->count; i++) {
        const struct member *member = roster_at(roster, i);
        bool is_silent =
            member->presence == MEMBER_READY && member != roster_local(roster) &&
            now_ms() - link_last_heard(member->link) > MISSED_BEATS * link_beat_ms(member->link);
        if (!member->host->is_vacant)
            count_one(metrics->hosts, status_of_host(view, member, is_silent));
    }
}

static void add_history(struct metrics *metrics, const struct job_view *view)
{
    const struct history *history = view->membership->parts.history;
    add_figure(metrics, "attempts_total", "counter", "How often the ranks have been started.",
               view->membership->parts.tally->next_attempt);

    json_t *causes = zeros(RESTART_CAUSES);
    for (size_t i = 0; i < json_array_size(history->recoveries); i++)
        count_one(causes, js_field(json_array_get(history->recoveries, i), "cause"));
    add_family(metrics, "restarts_total", "counter",
               "How often the ranks have been started again, by the cause.");
    add_counts(metrics, "restarts_total", "cause", causes);
    json_decref(causes);

    int64_t lost_now = history->down_for.storage ? now_ms() - history->down_at : 0;
    add_figure(metrics, "lost_seconds_total", "counter",
               "The time between each fault and the next start of the ranks.",
               seconds(history->lost_ms + lost_now));
}

/* `final` is NULL until the job has ended. */
static void compose(struct metrics *metrics, const struct final *final)
{
    struct job_view view = job_view(metrics->job);
    buf_truncate(&metrics->text, 0);
    add_family(metrics, "job_info", "gauge", "Always 1, with mpiboot's version and the engine.");
    buf_printf(&metrics->text, "mpiboot_job_info{%s,version=\"%s\",engine=\"%s\"} 1\n",
               buf_str(&metrics->label), MPIBOOT_VERSION, view.engine ? view.engine : "");

    json_t *states = zeros(JOB_STATE_NAMES " " RESULTS);
    count_one(states, final ? result_of(final) : view.state);
    add_family(metrics, "job_state", "gauge", "1 for the job's state, and 0 for the others.");
    add_counts(metrics, "job_state", "state", states);
    json_decref(states);
    if (final)
        add_figure(metrics, "job_exit_status", "gauge", "The status that the job ended with.",
                   (double) final->status);
    add_history(metrics, &view);

    if (!metrics->hosts || !streq(view.state, "ending")) /* when all the links close */
        count_hosts(metrics, &view);
    add_family(metrics, "hosts", "gauge", "How many hosts are in each state.");
    add_counts(metrics, "hosts", "state", metrics->hosts);

    int running = 0;
    for (int rank = 0; rank < view.ranks.count; rank++) {
        running += view.ranks.of[rank].pid && !view.ranks.of[rank].ended_at;
        metrics->output_at = max(metrics->output_at, view.ranks.of[rank].spoke_at);
    }
    add_figure(metrics, "ranks", "gauge", "How many ranks are running.", final ? 0 : running);
    add_figure(metrics, "last_output_age_seconds", "gauge",
               "The time since any rank printed, or else since the job began.",
               seconds(now_ms() - metrics->output_at));
    add_figure(metrics, "update_timestamp_seconds", "gauge", "When this file was written.",
               (double)time(NULL));
}

static void warn(struct metrics *metrics, const char *why)
{
    if (!metrics->has_warned)
        say(&metrics->sup->logger, MPIBOOT_EVENT_WARNING,
            "cannot write the metrics to %s: %s (hint: give --metrics-file a path in a folder that "
            "exists, and that this user can write)",
            metrics->path, why);
    metrics->has_warned = true;
}

static void write_file(void *arg, struct buf *result)
{
    const struct metrics *metrics = arg;
    if (file_write(metrics->path, xspan(&metrics->text)) < 0)
        buf_puts(result, strerror(errno));
}

static void on_written(void *arg, bool is_whole, struct span problem)
{
    struct metrics *metrics = arg;
    if (is_whole && problem.len)
        warn(metrics, problem.data);
    if (metrics->is_stale)
        metrics_update(metrics);
}

/* While a file system does not answer, one writer waits for it, and no more are started. */
static void on_due(void *arg)
{
    struct metrics *metrics = arg;
    struct loop *loop = &metrics->sup->loop;
    timer_start(&metrics->timer, loop, PERIOD_MS, on_due, metrics);
    compose(metrics, NULL);
    metrics->is_stale = offload_is_running(&metrics->writer);
    if (!metrics->is_stale &&
        offload_start(&metrics->writer, loop, write_file, on_written, metrics) < 0)
        warn(metrics, strerror(errno));
}

void metrics_update(struct metrics *metrics)
{
    if (metrics && !metrics->has_ended)
        timer_start(&metrics->timer, &metrics->sup->loop, 0, on_due, metrics);
}

void metrics_finish(struct metrics *metrics, const struct final *final)
{
    if (!metrics)
        return;
    timer_stop(&metrics->timer);
    if (offload_is_running(&metrics->writer)) /* a writer that is killed leaves its draft behind */
        poll(&(struct pollfd){.fd = metrics->writer.pipe.fd, .events = POLLIN}, 1, LAST_WRITE_MS);
    offload_abandon(&metrics->writer);
    metrics->has_ended = true;
    compose(metrics, final);
    if (timed_write(metrics->path, xspan(&metrics->text), FILE_LIMIT_MS) < 0)
        warn(metrics, timed_strerror());
}

struct metrics *metrics_new(struct supervisor *sup, struct job *job)
{
    const char *path = config_text(sup->config, OPT_METRICS_FILE);
    if (!path || config_flag(sup->config, OPT_DRY_RUN))
        return NULL;
    struct metrics *metrics = xmalloc(sizeof *metrics);
    *metrics = (struct metrics){sup, job, path, .output_at = sup->began};
    add_label(&metrics->label, "job_id", sup->job_id);
    return metrics;
}
