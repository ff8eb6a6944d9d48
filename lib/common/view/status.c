#include "view/view.h"

#include "base/median.h"
#include "base/table.h"
#include "base/text.h"

#include <stdio.h>

enum {
    ALL_RANKS_SHOWN = 16, /* with these, the view fits a terminal of 24 lines */
    ODD_RANKS_SHOWN = 12,
    REMARKS_SHOWN = 6,
    WIDEST_COLUMN = 64,
    LONGEST_PROGRAM = VIEW_WIDTH - 4,
    /* How far from the median a rank must be to count as odd. */
    ODD_CPU_PERCENT = 50,
    ODD_MEMORY_BYTES = 256 << 20,
    ODD_SILENCE_S = 30,
};

struct phrase {
    char text[32];
};

static struct phrase duration(double time)
{
    struct phrase phrase;
    long whole = time > 0 && time < 1e9 ? (long)time : 0;
    if (whole < 60)
        snprintf(phrase.text, sizeof phrase.text, "%.1f s", time);
    else if (whole < 3600)
        snprintf(phrase.text, sizeof phrase.text, "%ld min %ld s", whole / 60, whole % 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%ld h %ld min", whole / 3600, whole / 60 % 60);
    return phrase;
}

static struct phrase size(double bytes)
{
    struct phrase phrase;
    bool is_large = bytes >= 1e9;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", is_large, bytes / (is_large ? 1e9 : 1e6),
             is_large ? "GB" : "MB");
    return phrase;
}

static bool has(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key));
}

/* Lists each item's `key` under the item's state, with the states in order of appearance. */
static json_t *by_state(const json_t *items, const char *key, struct buf *out)
{
    json_t *states = json_object();
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *state = js_field(item, "state");
        if (!json_object_get(states, state))
            json_object_set_new(states, state, json_array());
        out->failed |=
            json_array_append(json_object_get(states, state), json_object_get(item, key)) < 0;
    }
    return states;
}

/* Adds a line such as "3 hosts: 2 running (a, b), 1 spare (c)". */
static void show_counts(const json_t *items, const char *noun, const char *key, struct buf *out)
{
    json_t *states = by_state(items, key, out);
    struct buf line = {0};
    const char *state;
    json_t *members;
    json_object_foreach(states, state, members)
    {
        buf_separate(&line, ", ");
        buf_printf(&line, "%zu %s", json_array_size(members), state);
        if (json_is_string(json_array_get(members, 0))) {
            buf_puts(&line, " (");
            view_names(members, &line);
            buf_putc(&line, ')');
        }
    }
    size_t count = json_array_size(items);
    if (count)
        view_paragraph(out, VIEW_WIDTH, 2, "%zu %s%s: %s", count, noun, plural((int64_t)count),
                       buf_str(&line));
    out->failed |= line.failed;
    buf_free(&line);
    json_decref(states);
}

static void show_remarks(const json_t *hosts, struct buf *out)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        if (*js_field(host, "detail") && count++ < REMARKS_SHOWN)
            view_paragraph(out, VIEW_WIDTH, 4, "  %s is %s: %s", js_field(host, "name"),
                           js_field(host, "state"), js_field(host, "detail"));
    }
    if (count > REMARKS_SHOWN)
        buf_printf(out, "  and %zu more, which --json lists\n", count - REMARKS_SHOWN);
}

static void add_rank(struct strv *cells, const json_t *rank)
{
    view_cell(cells, "%lld", js_integer(rank, "rank"));
    view_cell(cells, "%s", *js_field(rank, "host") ? js_field(rank, "host") : "-");
    view_cell(cells, has(rank, "pid") ? "%lld" : "-", js_integer(rank, "pid"));
    view_cell(cells, has(rank, "status") ? "%s %lld" : "%s", js_field(rank, "state"),
              js_integer(rank, "status"));
    view_cell(cells, has(rank, "cpu_percent") ? "%.0f%%" : "-", js_number(rank, "cpu_percent"));
    view_cell(cells, has(rank, "memory_bytes") ? "%s" : "-",
              size(js_number(rank, "memory_bytes")).text);
    view_cell(cells, has(rank, "seconds_since_output") ? "%s ago" : "-",
              duration(js_number(rank, "seconds_since_output")).text);
}

/* Negative if most ranks have no such figure. */
static double typical(const json_t *ranks, const char *key, struct buf *out)
{
    size_t count = 0;
    double *values = calloc(json_array_size(ranks), sizeof *values);
    out->failed |= !values;
    for (size_t i = 0; values && i < json_array_size(ranks); i++)
        if (has(json_array_get(ranks, i), key))
            values[count++] = js_number(json_array_get(ranks, i), key);
    double middle = 2 * count > json_array_size(ranks) ? median(values, count) : -1;
    free(values);
    return middle;
}

struct norm {
    double cpu, memory, silence;
};

static bool is_apart(double value, double usual, double gap)
{
    return usual >= 0 && (value > usual + gap || value < usual - gap) &&
           (value > 1.5 * usual || value < usual / 1.5);
}

static bool has_odd_state(const json_t *rank)
{
    return !word_is_among(js_field(rank, "state"), "running sleeping starting");
}

static bool has_odd_figures(const json_t *rank, const struct norm *norm)
{
    double silence = js_number(rank, "seconds_since_output");
    return is_apart(js_number(rank, "cpu_percent"), norm->cpu, ODD_CPU_PERCENT) ||
           is_apart(js_number(rank, "memory_bytes"), norm->memory, ODD_MEMORY_BYTES) ||
           (norm->silence >= 0 && !has(rank, "seconds_since_output")) ||
           (silence > norm->silence && is_apart(silence, norm->silence, ODD_SILENCE_S));
}

/* Returns how many are odd. Those in an odd state come first. */
static size_t add_odd_ranks(struct strv *cells, const json_t *ranks, struct buf *out)
{
    struct norm norm = {typical(ranks, "cpu_percent", out), typical(ranks, "memory_bytes", out),
                        typical(ranks, "seconds_since_output", out)};
    show_counts(ranks, "rank", "rank", out);
    if (norm.cpu >= 0)
        buf_printf(out, "A typical rank uses %.0f%% of a CPU and %s.\n", norm.cpu,
                   size(norm.memory).text);
    size_t count = 0;
    for (int by_state = 1; by_state >= 0; by_state--) {
        for (size_t i = 0; i < json_array_size(ranks); i++) {
            const json_t *rank = json_array_get(ranks, i);
            bool is_odd =
                has_odd_state(rank) ? by_state : !by_state && has_odd_figures(rank, &norm);
            if (is_odd && count++ < ODD_RANKS_SHOWN)
                add_rank(cells, rank);
        }
    }
    buf_puts(out, count ? "These ranks stand out:\n" : "No rank stands out; --json lists all.\n");
    return count;
}

static void show_ranks(const json_t *ranks, struct buf *out)
{
    static char *const heads[] = {"RANK", "HOST",   "PID",         "STATE",
                                  "CPU",  "MEMORY", "LAST OUTPUT", NULL};
    struct strv cells = {0};
    size_t odd = 0;
    strv_add_all(&cells, heads);
    if (json_array_size(ranks) > ALL_RANKS_SHOWN)
        odd = add_odd_ranks(&cells, ranks, out);
    else
        for (size_t i = 0; i < json_array_size(ranks); i++)
            add_rank(&cells, json_array_get(ranks, i));
    if (cells.failed || cells.count >= COUNT(heads)) {
        buf_putc(out, '\n');
        table_fitted(&(struct table){out, 2}, &cells, COUNT(heads) - 1, WIDEST_COLUMN);
    }
    if (odd > ODD_RANKS_SHOWN)
        buf_printf(out, "and %zu more, which --json lists\n", odd - ODD_RANKS_SHOWN);
    strv_free(&cells);
}

static void show_job(const json_t *job, struct buf *out)
{
    if (has(job, "attempt"))
        view_paragraph(out, VIEW_WIDTH, 2, "Job %s: %s, attempt %lld, begun %s ago",
                       js_field(job, "id"), js_field(job, "state"), js_integer(job, "attempt"),
                       duration(js_number(job, "seconds")).text);
    else
        view_paragraph(out, VIEW_WIDTH, 2, "Job %s: %s", js_field(job, "id"),
                       js_field(job, "state"));
    if (*js_field(job, "program")) {
        text_add_clean(out, span_of(js_field(job, "program")), LONGEST_PROGRAM);
        buf_putc(out, '\n');
    }
    if (*js_field(job, "detail"))
        view_paragraph(out, VIEW_WIDTH, 0, "%s", js_field(job, "detail"));
    show_counts(json_object_get(job, "hosts"), "host", "name", out);
    show_remarks(json_object_get(job, "hosts"), out);
    show_ranks(json_object_get(job, "ranks"), out);
}

static void show_list(const json_t *jobs, struct buf *out)
{
    static char *const heads[] = {"JOB", "PID", "STATE", "HOSTS", "RANKS", "PROGRAM", NULL};
    struct strv cells = {0};
    strv_add_all(&cells, heads);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        view_cell(&cells, "%s", js_field(job, "id"));
        view_cell(&cells, "%lld", js_integer(job, "pid"));
        view_cell(&cells, "%s", js_field(job, "state"));
        view_cell(&cells, "%zu", json_array_size(json_object_get(job, "hosts")));
        view_cell(&cells, "%zu", json_array_size(json_object_get(job, "ranks")));
        strv_adopt(&cells, text_clean(js_field(job, "program"), VIEW_WIDTH / 4));
    }
    table_fitted(&(struct table){out, 2}, &cells, COUNT(heads) - 1, WIDEST_COLUMN);
    buf_puts(out, "\nmpiboot status JOB shows one of them in detail.\n");
    strv_free(&cells);
}

void view_status(const json_t *status, struct buf *out)
{
    const json_t *jobs = json_object_get(status, "jobs");
    if (json_array_size(jobs) == 1)
        show_job(json_array_get(jobs, 0), out);
    else if (json_array_size(jobs))
        show_list(jobs, out);
    else
        buf_puts(out, "You have no job running on this host.\n");
}
