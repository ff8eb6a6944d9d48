#include "bench/results.h"

#include "base/error.h"
#include "bench/bench.h"
#include "bench/draw.h"

static bool append(json_t *report, const char *key, json_t *item)
{
    return json_array_append(json_object_get(report, key), item) == 0;
}

/* Adds the body to the report, and its lines to `table`. */
static int keep(struct bench_results *results, const char *kind, json_t *body, struct buf *table)
{
    bool kept = true;
    if (streq(kind, RECORD_START)) {
        bench_results_clear(results);
        results->report = json_incref(body);
        if (json_object_get(body, "rows"))
            draw_header(table, body);
    } else if (streq(kind, RECORD_ROW)) {
        kept = append(results->report, "rows", body);
        draw_row(table, body);
    } else if (streq(kind, RECORD_PROGRESS)) {
        say(results->logger, MPIBOOT_EVENT_PROGRESS, "%s", string_at(body, "text"));
    } else if (streq(kind, RECORD_LINKS)) {
        kept = append(results->report, "latency", json_object_get(body, "latency")) &&
               append(results->report, "bandwidth", json_object_get(body, "bandwidth"));
    } else if (streq(kind, RECORD_END)) {
        kept = results->complete = json_object_update(results->report, body) == 0;
        if (json_object_get(results->report, "rows"))
            draw_footer(table, results->report);
        else
            draw_pairs(table, results->report, results->colour);
    } else if (streq(kind, RECORD_ERROR)) {
        error_set(&results->error, (int)js_integer(body, "code"), string_at(body, "hint"), "%s",
                  string_at(body, "message"));
    } else {
        return MPIBOOT_E_INVALID;
    }
    return kept && !table->failed ? MPIBOOT_OK : MPIBOOT_E_NOMEM;
}

int bench_results_take(struct bench_results *results, const json_t *record)
{
    struct buf table = {0};
    json_t *body = json_object_get(record, "body");
    int rc = json_is_object(body) ? keep(results, string_at(record, "record"), body, &table)
                                  : MPIBOOT_E_INVALID;
    if (rc == MPIBOOT_OK && table.len)
        notify(results->logger, &(mpiboot_event){.kind = MPIBOOT_EVENT_TABLE,
                                                 .rank = -1,
                                                 .host = "",
                                                 .text = table.data,
                                                 .size = table.len});
    buf_free(&table);
    return rc;
}

void bench_results_clear(struct bench_results *results)
{
    json_decref(results->report);
    mpiboot_error_free(results->error);
    *results = (struct bench_results){results->logger, results->colour};
}
