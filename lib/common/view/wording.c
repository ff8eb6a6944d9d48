#include "view/view.h"

#include "base/table.h"
#include "base/text.h"

#include <inttypes.h>

enum { RANGES_SHOWN = 12, NAMES_SHOWN = 4, LONGEST_CELL = 200 };

static int64_t number_at(const json_t *numbers, size_t index)
{
    return json_integer_value(json_array_get(numbers, index));
}

void view_ranks(const json_t *ranks, struct buf *out)
{
    size_t count = json_array_size(ranks);
    size_t at = 0;
    buf_printf(out, "rank%s ", plural((int64_t)count));
    for (int shown = 0; at < count && shown < RANGES_SHOWN; shown++) {
        size_t first = at++;
        while (at < count && number_at(ranks, at) - 1 == number_at(ranks, at - 1))
            at++;
        buf_printf(out, "%s%" PRId64, shown ? "," : "", number_at(ranks, first));
        if (at - first > 1)
            buf_printf(out, "-%" PRId64, number_at(ranks, at - 1));
    }
    if (at < count)
        buf_printf(out, " and %zu more", count - at);
}

void view_names(const json_t *names, struct buf *out)
{
    struct roll roll = {.shown = NAMES_SHOWN};
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)))
            roll_add(&roll, "%s", json_string_value(json_array_get(names, i)));
    buf_puts(out, roll_finish(&roll));
    out->failed |= roll.text.failed;
    buf_free(&roll.text);
}

static char *format_clean(size_t limit, const char *fmt, va_list args) VPRINTF(2);

static char *format_clean(size_t limit, const char *fmt, va_list args)
{
    char *text = vformat(fmt, args);
    char *clean = text ? text_clean(text, limit) : NULL;
    free(text);
    return clean;
}

void view_paragraph(struct buf *out, int width, int indent, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    char *text = format_clean(SIZE_MAX, fmt, args);
    va_end(args);
    out->failed |= !text;
    if (!text)
        return;

    int margin = (int)strspn(text, " ");
    int column = margin;
    char *rest = NULL;
    buf_printf(out, "%*s", margin, "");
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column > margin && column + 1 + text_width(word) > width) {
            buf_printf(out, "\n%*s", indent, "");
            column = margin = indent;
        }
        buf_printf(out, "%s%s", column > margin ? " " : "", word);
        column += text_width(word) + (column > margin);
    }
    buf_putc(out, '\n');
    free(text);
}

void view_cell(struct strv *cells, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    strv_adopt(cells, format_clean(LONGEST_CELL, fmt, args));
    va_end(args);
}
