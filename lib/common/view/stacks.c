#include "view/view.h"

#include "base/table.h"
#include "base/text.h"

enum {
    GROUPS_SHOWN = 12,
    LOADERS_SHOWN = 3, /* kinds of stack, in each group */
    OWN_FRAMES_SHOWN = 10,
    LIBRARY_FRAMES_SHOWN = 4,
    SHARES_SHOWN = 16,
    BAR_WIDTH = 25,
};

#define FILE_PREFIX "File \""

struct view {
    struct buf *out;
    int width;
};

static const char *frame_at(const json_t *frames, size_t index)
{
    const char *frame = json_string_value(json_array_get(frames, index));
    return frame ? frame : "";
}

/* A path loses the folders of its Python installation, and then as many more as it must. */
static void show_frame(const struct view *view, int indent, const char *frame)
{
    struct buf line = {0};
    size_t room = (size_t)(view->width - indent);
    if (starts_with(frame, FILE_PREFIX)) {
        const char *path = frame + strlen(FILE_PREFIX);
        const char *package = strstr(path, "-packages/");
        const char *rest = package ? strchr(package, '/') + 1 : path;
        const char *mark = "";
        for (const char *next; strlen(FILE_PREFIX) + strlen(mark) + strlen(rest) > room &&
                               (next = memchr(rest + 1, '/', strcspn(rest + 1, "\"")));) {
            rest = next;
            mark = "...";
        }
        buf_printf(&line, FILE_PREFIX "%s%s", mark, rest);
    } else {
        buf_puts(&line, frame);
    }
    buf_printf(view->out, "%*s", indent, "");
    text_add_clean(view->out, buf_span(&line), line.len > room ? room - strlen("...") : room);
    buf_putc(view->out, '\n');
    view->out->failed |= line.failed;
    buf_free(&line);
}

/* Too many frames lose those in the middle. */
static void show_frames(const struct view *view, int indent, const json_t *frames, size_t count,
                        size_t shown)
{
    size_t hidden = count > shown + 1 ? count - shown : 0;
    for (size_t i = 0; i < count; i++) {
        if (hidden && i == shown / 2) {
            buf_printf(view->out, "%*s(%zu more frames)\n", indent, "", hidden);
            i += hidden;
        }
        show_frame(view, indent, frame_at(frames, i));
    }
}

/* The user's frames come first, and then the library's frames that the innermost one has called. */
static void show_stack(const struct view *view, int indent, const json_t *place)
{
    const json_t *stack = json_object_get(place, "stack");
    const json_t *own = json_object_get(place, "own_frames");
    size_t inner = 0;
    while (inner < json_array_size(stack) && !streq(frame_at(stack, inner), frame_at(own, 0)))
        inner++;
    show_frames(view, indent, own, json_array_size(own), OWN_FRAMES_SHOWN);
    if (inner && json_array_size(own))
        buf_printf(view->out, "%*sand within the first of those:\n", indent - 2, "");
    show_frames(view, indent, stack, inner, LIBRARY_FRAMES_SHOWN);
}

static void describe_state(const json_t *place, struct buf *out)
{
    const char *state = js_field(place, "state");
    if (*js_field(place, "waits_in") && word_is_among(state, "running sleeping"))
        buf_printf(out, "waiting in %s", js_field(place, "waits_in"));
    else
        buf_puts(out, *js_field(place, "activity") ? js_field(place, "activity") : state);
}

static void show_loaders(const struct view *view, const json_t *loaders)
{
    for (size_t i = 0; i < json_array_size(loaders) && i < LOADERS_SHOWN; i++) {
        const json_t *kind = json_array_get(loaders, i);
        json_int_t count = js_integer(kind, "processes");
        struct buf text = {0};
        view_ranks(json_object_get(kind, "ranks"), &text);
        buf_puts(&text, ": ");
        if (json_is_true(json_object_get(kind, "is_idle")))
            buf_puts(&text, "waiting for work");
        else
            describe_state(kind, &text);
        view_paragraph(view->out, view->width, 4, "  %lld data loader%s of %s", count,
                       plural(count), buf_str(&text));
        if (!json_is_true(json_object_get(kind, "is_idle")))
            show_stack(view, 6, kind);
        view->out->failed |= text.failed;
        buf_free(&text);
    }
    if (json_array_size(loaders) > LOADERS_SHOWN)
        buf_puts(view->out, "  and more data loaders, which --json lists\n");
}

static void show_group(const struct view *view, const json_t *group)
{
    struct buf text = {0};
    view_ranks(json_object_get(group, "ranks"), &text);
    if (json_array_size(json_object_get(group, "hosts")))
        buf_puts(&text, " on ");
    view_names(json_object_get(group, "hosts"), &text);
    buf_puts(&text, json_is_true(json_object_get(group, "is_suspect")) ? ": SUSPECT, " : ": ");
    describe_state(group, &text);
    view_paragraph(view->out, view->width, 2, "%s", buf_str(&text));
    show_stack(view, 4, group);
    show_loaders(view, json_object_get(group, "loaders"));
    buf_putc(view->out, '\n');
    view->out->failed |= text.failed;
    buf_free(&text);
}

static int by_share(const void *a, const void *b)
{
    double first = js_number(*(const json_t *const *)a, "share");
    double second = js_number(*(const json_t *const *)b, "share");
    int64_t order = js_integer(*(const json_t *const *)a, "rank") -
                    js_integer(*(const json_t *const *)b, "rank");
    return first != second ? (first > second) - (first < second) : (order > 0) - (order < 0);
}

static void add_share(struct strv *cells, const json_t *row)
{
    double share = js_number(row, "share");
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', share > 0 && share <= 1 ? (size_t)(share * BAR_WIDTH + 0.5) : 0);
    view_cell(cells, "%lld", js_integer(row, "rank"));
    view_cell(cells, "%s", js_field(row, "host"));
    view_cell(cells, "%3.0f%%%s%s%s", 100 * share, *bar ? " " : "", bar,
              json_is_true(json_object_get(row, "is_suspect")) ? "  SUSPECT" : "");
}

/* A large job shows the ranks that wait least. */
static void show_shares(const struct view *view, const json_t *shares)
{
    static char *const heads[] = {"RANK", "HOST", "TIME WAITING IN COLLECTIVES", NULL};
    size_t count = json_array_size(shares);
    const json_t **rows = calloc(count, sizeof(json_t *));
    struct strv cells = {.failed = !rows};
    strv_add_all(&cells, heads);
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = json_array_get(shares, i);
    if (rows && count > SHARES_SHOWN)
        qsort((void *)rows, count, sizeof(json_t *), by_share);
    for (size_t i = 0; rows && i < count && i < SHARES_SHOWN; i++)
        add_share(&cells, rows[i]);
    table_fitted(&(struct table){view->out, 2}, &cells, COUNT(heads) - 1, view->width / 2);
    if (rows && count > SHARES_SHOWN)
        buf_printf(view->out, "and %zu more, from %.0f%% to %.0f%%\n", count - SHARES_SHOWN,
                   100 * js_number(rows[SHARES_SHOWN], "share"),
                   100 * js_number(rows[count - 1], "share"));
    buf_putc(view->out, '\n');
    strv_free(&cells);
    free((void *)rows);
}

void view_stacks(const json_t *stacks, int width, struct buf *out)
{
    const struct view view = {out, width};
    const json_t *groups = json_object_get(stacks, "groups");
    for (size_t i = 0; i < json_array_size(groups) && i < GROUPS_SHOWN; i++)
        show_group(&view, json_array_get(groups, i));
    if (json_array_size(groups) > GROUPS_SHOWN)
        buf_printf(out, "and %zu more groups, which --json lists\n\n",
                   json_array_size(groups) - GROUPS_SHOWN);
    if (json_array_size(json_object_get(stacks, "waiting")))
        show_shares(&view, json_object_get(stacks, "waiting"));
    view_paragraph(out, width, 0, "%s", js_field(stacks, "verdict"));
}
