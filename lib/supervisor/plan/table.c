/* A plan for people: the hosts, the ranks' variables, and the launcher's options. */
#include "plan/plan.h"

#include "base/table.h"
#include "core/xalloc.h"

enum { GAP = 2, WIDEST_COLUMN = 60, LINE_WIDTH = 100 };

/* Consumes `cells`, whose first row is the heading. */
static void add_table(struct strv *cells, size_t columns, struct buf *out)
{
    buf_putc(out, '\n');
    table_fitted(&(struct table){out, GAP}, cells, columns, WIDEST_COLUMN);
    strv_free(cells);
}

static int number_in(const json_t *object, const char *key)
{
    return (int)js_integer(object, key);
}

static void add_hosts(const json_t *hosts, struct buf *out)
{
    struct strv cells = {0};
    strv_split(&cells, "host,ranks,GPUs,interface,MPI transport", ",");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        const char *transport = js_field(host, "transport");
        strv_add(&cells, js_field(host, "name"));
        strv_addf(&cells, "%d", number_in(host, "ranks"));
        strv_addf(&cells, "%d", number_in(host, "gpus"));
        if (*js_field(host, "interface"))
            strv_addf(&cells, "%s (%s)", js_field(host, "interface"), js_field(host, "address"));
        else
            strv_add(&cells, "-");
        strv_add(&cells, *transport ? transport : "-");
    }
    add_table(&cells, 5, out);
}

static void add_bindings(const json_t *hosts, struct buf *out)
{
    enum { COLUMNS = 3 };
    struct strv cells = {0};
    strv_split(&cells, "host,local rank,bound to CPUs", ",");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        const json_t *cpus = json_object_get(host, "cpus");
        for (size_t rank = 0; rank < json_array_size(cpus); rank++) {
            const char *list = json_string_value(json_array_get(cpus, rank));
            strv_add(&cells, js_field(host, "name"));
            strv_addf(&cells, "%zu", rank);
            strv_add(&cells, list ? list : "-");
        }
    }
    if (cells.count > COLUMNS)
        add_table(&cells, COLUMNS, out);
    strv_free(&cells);
}

/* Files the host under {NAME: {"VARIABLE\nFROM": [HOST...]}}, to group a name's values. */
static void file_variable(json_t *groups, const json_t *variable, json_t *host_name)
{
    const char *name = js_field(variable, "name");
    bool has_value = json_is_string(json_object_get(variable, "value"));
    char *key = xformat("%s%s%s\n%s", name, has_value ? "=" : "", js_field(variable, "value"),
                        js_field(variable, "from"));
    if (!json_object_get(groups, name))
        json_object_set_new(groups, name, json_object());
    json_t *values = json_object_get(groups, name);
    if (!json_object_get(values, key))
        json_object_set_new(values, key, json_array());
    json_array_append(json_object_get(values, key), host_name);
    free(key);
}

static void add_values(json_t *values, size_t busy, struct strv *cells)
{
    const char *key;
    json_t *names;
    json_object_foreach(values, key, names)
    {
        struct buf where = {0};
        names_spell(names, &where);
        strv_addf(cells, "%.*s", (int)strcspn(key, "\n"), key);
        strv_add(cells, json_array_size(names) == busy ? "all" : buf_str(&where));
        strv_add(cells, strchr(key, '\n') + 1);
        buf_free(&where);
    }
}

static void add_variables(const json_t *hosts, struct buf *out)
{
    json_t *groups = xcheck(json_object());
    size_t busy = 0;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        const json_t *variables = json_object_get(host, "variables");
        busy += number_in(host, "ranks") > 0;
        for (size_t j = 0; j < json_array_size(variables); j++)
            file_variable(groups, json_array_get(variables, j), json_object_get(host, "name"));
    }

    struct strv cells = {0};
    strv_split(&cells,
               "variable|hosts|from|RANK, WORLD_SIZE, MASTER_ADDR and the like|all|mpiboot, always",
               "|");
    const char *name;
    json_t *values;
    json_object_foreach(groups, name, values) add_values(values, busy, &cells);
    add_table(&cells, 3, out);
    json_decref(groups);
}

static void add_options(const json_t *list, struct buf *out)
{
    struct strv cells = {0};
    strv_split(&cells, "mpirun option,from", ",");
    for (size_t i = 0; i < json_array_size(list); i++) {
        strv_add(&cells, js_field(json_array_get(list, i), "words"));
        strv_add(&cells, js_field(json_array_get(list, i), "from"));
    }
    add_table(&cells, 2, out);
}

static void add_paragraph(const char *heading, const json_t *words, struct buf *out)
{
    if (!json_array_size(words))
        return;
    size_t line = out->len + 1;
    buf_printf(out, "\n%s", heading);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (out->len - line + strlen(word) >= LINE_WIDTH) {
            line = out->len + 1;
            buf_puts(out, "\n ");
        }
        buf_printf(out, " %s", word);
    }
    buf_putc(out, '\n');
}

void plan_table(const json_t *report, struct buf *out)
{
    int ranks = number_in(report, "ranks");
    const char *launcher = js_field(report, "launcher");
    const char *mpi = js_field(report, "mpi");
    buf_printf(out, "%d rank%s, started by %s (%s) with the profile %s\n", ranks, plural(ranks),
               *launcher ? launcher : "the direct engine", *mpi ? mpi : "no MPI was found",
               js_field(report, "profile"));
    add_hosts(json_object_get(report, "hosts"), out);
    add_bindings(json_object_get(report, "hosts"), out);
    add_variables(json_object_get(report, "hosts"), out);
    if (*launcher)
        add_options(json_object_get(report, "launcher_options"), out);
    add_paragraph("Before the program:", json_object_get(report, "prefix"), out);
    add_paragraph("Forwarded from the leader:", json_object_get(report, "forwarded"), out);
}
