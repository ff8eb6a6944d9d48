/* Reading a stack from what the Python hook, py-spy and gdb print. */
#include "inspect/stack.h"

#include "base/span.h"
#include "core/xalloc.h"

#include <stdio.h>

#define THREAD_HEAD " (most recent call first):"

/* The last `part` in the text, or NULL. */
static const char *last_in(const char *text, const char *part)
{
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, part)); at++)
        last = at;
    return last;
}

static struct span between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

/* A line such as:   File "train.py", line 12 in main */
static void add_python_frame(struct stack *stack, const char *line)
{
    const char *file = line + strlen("  File \"");
    const char *end = last_in(file, "\", line ");
    const char *function = end ? strstr(end, " in ") : NULL;
    if (function)
        stack_add(stack, span_of(function + strlen(" in ")), between(file, end),
                  strtol(end + strlen("\", line "), NULL, 10), true);
}

/* The thread that matters is printed last. */
bool stack_read_python(struct stack *stack, const char *text)
{
    const char *head = last_in(text, THREAD_HEAD "\n");
    if (!head)
        return false;
    while (head > text && head[-1] != '\n')
        head--;

    struct strv lines = {0};
    strv_split(&lines, head, "\n");
    const char *id = strstr(xitems(&lines)[0], "0x");
    for (size_t i = 1; i < lines.count; i++) {
        if (starts_with(lines.items[i], "  File \""))
            add_python_frame(stack, lines.items[i]);
        else if (starts_with(lines.items[i], "@calls ") && stack->count)
            snprintf(stack->call, sizeof stack->call, "%s", lines.items[i] + strlen("@calls "));
    }
    if (stack->count) {
        const char *marks = strstr(head, "\n@");
        stack->source = "python";
        stack->thread = id ? strtoull(id, NULL, 16) : 0;
        buf_add(&stack->dump, text, marks ? (size_t)(marks - text) : strlen(text));
    }
    strv_free(&lines);
    return stack->count > 0;
}

bool stack_read_py_spy(struct stack *stack, const char *text, pid_t pid, uint64_t thread)
{
    json_t *threads = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *chosen = json_array_get(threads, json_array_size(threads) - 1); /* the oldest */
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *each = json_array_get(threads, i);
        if (thread ? (uint64_t)js_integer(each, "thread_id") == thread
                   : js_integer(each, "os_thread_id") == pid)
            chosen = each;
    }

    const json_t *frames = json_object_get(chosen, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *name = js_field(frame, "name");
        bool is_python = !json_is_string(json_object_get(frame, "module"));
        if (is_python && strrchr(name, '.')) /* the class, which the hook does not give */
            name = strrchr(name, '.') + 1;
        /* A frame with no symbol is named by its address, which differs in every process. */
        if (is_python || !starts_with(name, "0x"))
            stack_add(stack, span_of(name), span_of(js_field(frame, "filename")),
                      (long)js_integer(frame, "line"), is_python);
    }
    json_decref(threads);
    stack->source = stack->count ? "py-spy" : NULL;
    return stack->count > 0;
}

/* Where the parenthesis opens that closes at `close`. */
static const char *opening_of(const char *start, const char *close)
{
    const char *at = close;
    for (int depth = 0; at > start; at--)
        if ((depth += (*at == ')') - (*at == '(')) == 0)
            break;
    return at;
}

/* A line such as: #3  main (argc=...) at ring.c:12, or: #2  PMPI_Barrier () from /lib/libmpi.so */
static void add_gdb_frame(struct stack *stack, const char *line)
{
    const char *name = line + strspn(line, "#0123456789");
    name += strspn(name, " ");
    const char *source = last_in(name, ") at ");
    const char *library = last_in(name, ") from ");
    const char *close = source ? source : library ? library : strrchr(name, ')');
    const char *colon = source ? strrchr(source, ':') : NULL;
    struct span function = close ? between(name, opening_of(name, close)) : span_of(name);
    function.len -= function.len && function.data[function.len - 1] == ' ';
    if (colon)
        stack_add(stack, function, between(source + strlen(") at "), colon),
                  strtol(colon + 1, NULL, 10), false);
    else
        stack_add(stack, function, span_of(library ? library + strlen(") from ") : ""), 0, false);
}

bool stack_read_gdb(struct stack *stack, const char *text)
{
    struct strv lines = {0};
    strv_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] == '#')
            add_gdb_frame(stack, lines.items[i]);
    strv_free(&lines);
    stack->source = stack->count ? "gdb" : NULL;
    return stack->count > 0;
}
