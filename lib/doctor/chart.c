/* The doctor's table: a row for each check, with the odd ones out beneath it; then the fixes. */
#include "doctor/checkup.h"

#include "supervisor/supervisor.h"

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
        buf_puts(out, json_field(group, "value"));
        if (count > 1) {
            buf_puts(out, " on ");
            names_spell(json_object_get(group, "hosts"), out);
        }
    }
}

void chart_hosts(const struct checkup *checkup, bool colour, struct buf *out)
{
    for (const struct check *check = checks; check->key; check++) {
        enum level level = LEVEL_FAILURE;
        while (level > LEVEL_OK && !checkup_finding(checkup, check->key, level))
            level--;
        json_t *groups = must(check_groups(check, checkup->hosts, false));
        struct buf values = {0};
        spell_values(groups, &values);
        if (values.len || level)
            chart_row(check->label, level, values.len ? buf_str(&values) : "none", colour, out);
        buf_free(&values);
        json_decref(groups);
    }
}

void chart_findings(const struct checkup *checkup, bool colour, struct buf *out)
{
    size_t count = json_array_size(checkup->findings);
    for (size_t i = 0; i < count && i < FINDINGS_SHOWN; i++) {
        const json_t *finding = json_array_get(checkup->findings, i);
        const char *fix = json_field(finding, "fix");
        bool fails = same(json_field(finding, "level"), "failure");
        buf_puts(out, i ? "" : "\n");
        add_level(fails ? LEVEL_FAILURE : LEVEL_WARNING, colour, out);
        buf_printf(out, "%s\n", json_field(finding, "message"));

        const json_t *next =
            i + 1 < FINDINGS_SHOWN ? json_array_get(checkup->findings, i + 1) : NULL;
        if (*fix && !same(fix, json_field(next, "fix")))
            buf_printf(out, "%*sfix: %s\n", LEVEL_WIDTH, "", fix);
    }
    if (count > FINDINGS_SHOWN)
        buf_printf(out, "and %zu more, which --json lists\n", count - FINDINGS_SHOWN);
}
