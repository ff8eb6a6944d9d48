/*
 * The heat maps. A few hosts get their figures; more get a shade each; and beyond what fits in a
 * terminal, a cell stands for a block of hosts and shows its worst link.
 */
#include "bench/draw.h"

#include "bench/figure.h"
#include "bench/matrix.h"

enum {
    MOST_WITH_FIGURES = 8,
    MOST_CELLS = 32,
    LONGEST_NAME = 24,
    FIGURE_WIDTH = 7,
    CELLS_PER_TICK = 4,
    MOST_FINDINGS = 20,
};

/* Colour adds to the shade and does not replace it, so a map survives being pasted. */
static const struct shade {
    double from; /* the shade begins at this many times worse than typical */
    const char *legend;
    const char *glyph;
    int background; /* one of xterm's 256 colours */
} shades[] = {
    {0, "typical", "·", 114}, {1.25, "1.25x", "░", 149},         {1.5, "1.5x", "▒", 221},
    {2, "2x", "▓", 208},      {4, "4x worse or more", "█", 196},
};

struct map {
    struct buf *out;
    const json_t *names;
    bool colour;
    size_t hosts;
    size_t block; /* how many hosts one row or column stands for */
    int name_width;

    enum measure measure;
    const json_t *rows;
    double typical;
};

static const struct shade *shade_of(double slowdown)
{
    const struct shade *shade = &shades[COUNT(shades) - 1];
    while (shade > shades && slowdown < shade->from)
        shade--;
    return shade;
}

/* `figure` may be NULL. A full block would hide its background, so that glyph is tinted too. */
static void paint(const struct map *map, const struct shade *shade, const char *figure)
{
    bool is_worst = shade == &shades[COUNT(shades) - 1];
    if (map->colour)
        buf_printf(map->out, "\033[38;5;16;48;5;%dm", shade->background);
    if (figure)
        buf_printf(map->out, " %*s ", FIGURE_WIDTH, figure);
    if (map->colour && is_worst)
        buf_printf(map->out, "\033[38;5;%dm", shade->background);
    buf_printf(map->out, "%s%s", shade->glyph, figure ? "" : shade == shades ? " " : shade->glyph);
    if (map->colour)
        buf_puts(map->out, "\033[m");
}

/* The worst figure from one block of hosts to another, or 0 if there is no link between them. */
static double worst_between(const struct map *map, size_t first_from, size_t first_to)
{
    double worst = 0;
    for (size_t from = first_from; from < first_from + map->block; from++) {
        for (size_t to = first_to; to < first_to + map->block; to++) {
            double value = json_number_value(json_array_get(json_array_get(map->rows, from), to));
            if (value > 0 && (worst == 0 || slowdown_of(map->measure, value, worst) > 1))
                worst = value;
        }
    }
    return worst;
}

static void draw_cell(const struct map *map, size_t from, size_t to)
{
    bool has_figure = map->hosts <= MOST_WITH_FIGURES;
    double value = worst_between(map, from, to);
    if (value > 0)
        paint(map, shade_of(slowdown_of(map->measure, value, map->typical)),
              has_figure ? figure_to(value, value < 0.001 ? 1 : 3).text : NULL);
    else
        buf_printf(map->out, "%*s", has_figure ? FIGURE_WIDTH + 3 : 2, has_figure ? "-  " : "");
}

static void end_line(struct buf *out)
{
    while (out->len && out->data[out->len - 1] == ' ')
        buf_truncate(out, out->len - 1);
    buf_putc(out, '\n');
}

static void draw_map(struct map *map, const json_t *report, enum measure measure)
{
    const char *key = measure == LATENCY ? "latency" : "bandwidth";
    map->measure = measure;
    map->rows = json_object_get(report, key);
    map->typical = js_number(json_object_get(report, "typical"), key);
    if (measure == LATENCY)
        buf_puts(map->out, "\nLatency in us, one way");
    else
        buf_printf(map->out, "\nBandwidth in GB/s, from row to column, with messages of %s",
                   figure_of_bytes(js_integer(report, "size")).text);
    buf_printf(map->out, "; %s is typical\n", figure_to(map->typical, 3).text);

    buf_printf(map->out, "%*s", map->name_width + 6, "");
    if (map->hosts <= MOST_WITH_FIGURES)
        for (size_t to = 0; to < map->hosts; to++)
            buf_printf(map->out, " %*zu  ", FIGURE_WIDTH, to);
    else
        for (size_t to = 0; to < map->hosts; to += CELLS_PER_TICK * map->block)
            buf_printf(map->out, "%-*zu", 2 * CELLS_PER_TICK, to);
    end_line(map->out);

    for (size_t from = 0; from < map->hosts; from += map->block) {
        buf_printf(map->out, "%4zu %-*.*s ", from, map->name_width, map->name_width,
                   string_of(json_array_get(map->names, from)));
        for (size_t to = 0; to < map->hosts; to += map->block)
            draw_cell(map, from, to);
        end_line(map->out);
    }
}

static void draw_legend(const struct map *map)
{
    buf_putc(map->out, '\n');
    for (size_t i = 0; i < COUNT(shades); i++) {
        paint(map, &shades[i], NULL);
        buf_printf(map->out, " %s   ", shades[i].legend);
    }
    end_line(map->out);
    if (map->block > 1)
        buf_printf(
            map->out,
            "A row or column is %zu hosts, from the one named; a cell is their worst link.\n",
            map->block);
}

static void draw_findings(struct buf *out, const json_t *findings, size_t hosts)
{
    size_t count = json_array_size(findings);
    buf_putc(out, '\n');
    for (size_t i = 0; i < count && i < MOST_FINDINGS; i++) {
        const json_t *finding = json_array_get(findings, i);
        buf_printf(out, "%s: %s\n",
                   json_is_true(json_object_get(finding, "fails")) ? "FAILED" : "warning",
                   string_at(finding, "text"));
    }
    if (count > MOST_FINDINGS)
        buf_printf(out, "and %zu more, which --json lists\n", count - MOST_FINDINGS);
    if (count == 0)
        buf_puts(out, hosts > 2 ? "No host or link stands out.\n"
                                : "Two hosts have one link, and nothing to compare it with.\n");
}

void draw_pairs(struct buf *out, const json_t *report, bool colour)
{
    struct map map = {.out = out, .names = json_object_get(report, "hosts"), .colour = colour};
    map.hosts = json_array_size(map.names);
    map.block = (map.hosts + MOST_CELLS - 1) / MOST_CELLS;
    for (size_t i = 0; i < map.hosts; i++) {
        int64_t len = (int64_t)json_string_length(json_array_get(map.names, i));
        map.name_width = (int)max(map.name_width, min(len, LONGEST_NAME));
    }

    buf_printf(out, "The links between %zu hosts, over %s\n", map.hosts, string_at(report, "mpi"));
    draw_map(&map, report, LATENCY);
    draw_map(&map, report, BANDWIDTH);
    draw_legend(&map);
    draw_findings(out, json_object_get(report, "findings"), map.hosts);
}
