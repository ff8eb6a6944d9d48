/* A collective's table. It has nccl-tests' columns exactly, since people's scripts read those. */
#include "bench/draw.h"

#include "base/table.h"
#include "bench/figure.h"
#include "mpiboot.h"

enum { GAP = 2, TIME_WIDTH = 7, RATE_WIDTH = 6, COLUMNS = 13 };

/* The columns of the call, then those of the results out of place, and of those in place. */
/* clang-format off */
static const int widths[COLUMNS] = {
    12, 12, 8, 6, 6,
    TIME_WIDTH, RATE_WIDTH, RATE_WIDTH, 6,
    TIME_WIDTH, RATE_WIDTH, RATE_WIDTH, 6,
};
static const char *const titles[] = {
    "#       size", "count", "type", "redop", "root",
    "time", "algbw", "busbw", "#wrong",
    "time", "algbw", "busbw", "#wrong",
};
static const char *const units[] = {
    "#        (B)", "(elements)", "", "", "",
    "(us)", "(GB/s)", "(GB/s)", "",
    "(us)", "(GB/s)", "(GB/s)",
};
/* clang-format on */

void draw_header(struct buf *out, const json_t *report)
{
    bool by_factor = js_integer(report, "stepfactor") > 1;
    buf_printf(out, "# mpiboot " MPIBOOT_VERSION " bench, in host memory, over %s\n",
               string_at(report, "mpi"));
    buf_printf(out, "# Collective test starting: %s\n", string_at(report, "collective"));
    buf_printf(out,
               "# nThread 1 nGpus 0 minBytes %lld maxBytes %lld step: %lld(%s) warmup iters: %lld "
               "iters: %lld agg iters: 1 validation: %lld graph: 0\n",
               js_integer(report, "minbytes"), js_integer(report, "maxbytes"),
               js_integer(report, by_factor ? "stepfactor" : "stepbytes"),
               by_factor ? "factor" : "bytes", js_integer(report, "warmup_iters"),
               js_integer(report, "iters"), js_integer(report, "check_iters"));

    buf_puts(out, "#\n# Using devices\n");
    const json_t *ranks = json_object_get(report, "ranks");
    for (size_t rank = 0; rank < json_array_size(ranks); rank++)
        buf_printf(out, "#  Rank %2zu Group  0 Pid %6lld on %10s device cpu\n", rank,
                   js_integer(json_array_get(ranks, rank), "pid"),
                   string_at(json_array_get(ranks, rank), "host"));

    buf_printf(out, "#\n#%74s%31s\n", "out-of-place", "in-place");
    table_row(&(struct table){out, GAP}, widths, titles, COUNT(titles));
    table_row(&(struct table){out, GAP}, widths, units, COUNT(units));
}

static void add_measure(struct strv *cells, const json_t *measure)
{
    const json_t *wrong = json_object_get(measure, "wrong");
    strv_add(cells, figure_within(js_number(measure, "time"), TIME_WIDTH).text);
    strv_add(cells, figure_within(js_number(measure, "algbw"), RATE_WIDTH).text);
    strv_add(cells, figure_within(js_number(measure, "busbw"), RATE_WIDTH).text);
    strv_add(cells, json_is_integer(wrong) ? figure_to(json_number_value(wrong), 1).text : "N/A");
}

void draw_row(struct buf *out, const json_t *row)
{
    struct strv cells = {0};
    strv_addf(&cells, "%lld", js_integer(row, "size"));
    strv_addf(&cells, "%lld", js_integer(row, "count"));
    strv_add(&cells, string_at(row, "type"));
    strv_add(&cells, string_at(row, "redop"));
    strv_addf(&cells, "%lld", js_integer(row, "root"));
    add_measure(&cells, json_object_get(row, "out_of_place"));
    add_measure(&cells, json_object_get(row, "in_place"));
    table_row(&(struct table){out, GAP}, widths, (const char *const *)cells.items, cells.count);
    out->failed |= cells.failed;
    strv_free(&cells);
}

void draw_footer(struct buf *out, const json_t *report)
{
    long long wrong = js_integer(report, "wrong");
    buf_printf(out, "# Out of bounds values : %lld %s\n", wrong, wrong ? "FAILED" : "OK");
    buf_printf(out, "# Avg bus bandwidth    : %s\n",
               figure_to(js_number(report, "avg_busbw"), 6).text);
    buf_printf(out, "#\n# Collective test concluded: %s\n", string_at(report, "collective"));
}
