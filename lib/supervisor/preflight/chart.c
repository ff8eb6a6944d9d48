/* The doctor's table: a row for each check, with the hosts that differ beneath it, then fixes. */
#include "preflight/preflight.h"

#include "core/supervisor.h"

enum { LABEL_WIDTH = 20, LEVEL_WIDTH = 9, ROWS_SHOWN = 4, FINDINGS_SHOWN = 30 };

static void add_level(enum level level, bool colour, struct buf *out)
{
    static const char *const words[] = {"ok", "warning", "FAILED"};
    static const char *const colours[] = {"32", "33", "1;31"};
    if (colour)
        buf_printf(out, "\033[%sm%-*s\033[m", colours[level], LEVEL_WIDTH, words[level]);
    else
        buf_printf(out, "%-*s", LEVEL_WIDTH, words[level]);
}

void chart_row(const char *label, enum level level, const char *text, bool colour, struct buf *out)
{
    buf_printf(out, "%-*s", LABEL_WIDTH, label);
    add_level(level, colour, out);
    buf_printf(out, "%s\n", text);
}

static void spell_values(const json_t *groups, struct buf *out)
{
    size_t count = json_array_size(groups);
    for (size_t i = 0; i < count; i++) {
        const json_t *group = json_array_get(groups, i);
        if (i)
            buf_printf(out, "\n%*s", LABEL_WIDTH + LEVEL_WIDTH, "");
        if (i == ROWS_SHOWN - 1 && count > ROWS_SHOWN) {
            buf_printf(out, "and %zu more", count - i);
            return;
        }
        buf_puts(out, js_field(group, "value"));
        if (count > 1) {
            buf_puts(out, " on ");
            names_spell(json_object_get(group, "hosts"), out);
        }
    }
}

void chart_hosts(const struct preflight *preflight, bool colour, struct buf *out)
{
    for (const struct fact_check *check = checks; check->key; check++) {
        enum level level = LEVEL_FAILURE;
        while (level > LEVEL_OK && !preflight_finding(preflight, check->key, level))
            level--;
        json_t *groups = xcheck(check_groups(check, preflight->hosts, false));
        struct buf values = {0};
        spell_values(groups, &values);
        if (values.len || level)
            chart_row(check->label, level, values.len ? buf_str(&values) : "none", colour, out);
        buf_free(&values);
        json_decref(groups);
    }
}

void chart_findings(const struct preflight *preflight, bool colour, struct buf *out)
{
    size_t count = json_array_size(preflight->findings);
    for (size_t i = 0; i < count && i < FINDINGS_SHOWN; i++) {
        const json_t *finding = json_array_get(preflight->findings, i);
        const char *fix = js_field(finding, "fix");
        bool fails = streq(js_field(finding, "level"), "failure");
        buf_puts(out, i ? "" : "\n");
        add_level(fails ? LEVEL_FAILURE : LEVEL_WARNING, colour, out);
        buf_printf(out, "%s\n", js_field(finding, "message"));

        const json_t *next =
            i + 1 < FINDINGS_SHOWN ? json_array_get(preflight->findings, i + 1) : NULL;
        if (*fix && !streq(fix, js_field(next, "fix")))
            buf_printf(out, "%*sfix: %s\n", LEVEL_WIDTH, "", fix);
    }
    if (count > FINDINGS_SHOWN)
        buf_printf(out, "and %zu more, which --json lists\n", count - FINDINGS_SHOWN);
}
