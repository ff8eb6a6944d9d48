#include "inspect/stack.h"

#include "base/span.h"
#include "core/xalloc.h"
#include "inspect/waits.h"
#include "sys/checksum.h"

enum { MOST_FRAMES = 200, LONGEST_NAME = 500 };

void stack_add(struct stack *stack, struct span function, struct span file, long line,
               bool is_python)
{
    if (!stack->frames)
        stack->frames = xcalloc(MOST_FRAMES, sizeof *stack->frames);
    if (stack->count < MOST_FRAMES)
        stack->frames[stack->count++] = (struct frame){
            xstrndup(function.data, (size_t)min((int64_t)function.len, LONGEST_NAME)),
            xstrndup(file.data, (size_t)min((int64_t)file.len, LONGEST_NAME)), line, is_python};
}

static void keep_inner(struct stack *stack, size_t count)
{
    while (stack->count > count) {
        stack->count--;
        free(stack->frames[stack->count].function);
        free(stack->frames[stack->count].file);
    }
}

void stack_free(struct stack *stack)
{
    keep_inner(stack, 0);
    free(stack->frames);
    buf_free(&stack->dump);
    *stack = (struct stack){0};
}

static size_t find(const struct stack *stack, const char *file, const char *function)
{
    size_t i = 0;
    while (i < stack->count &&
           !(streq(stack->frames[i].function, function) && strstr(stack->frames[i].file, file)))
        i++;
    return i;
}

bool stack_has(const struct stack *stack, const char *file, const char *function)
{
    return find(stack, file, function) < stack->count;
}

void stack_drop_parents_frames(struct stack *stack)
{
    keep_inner(stack, find(stack, "multiprocessing/process.py", "_bootstrap"));
}

static bool has_python(const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].is_python)
            return true;
    return false;
}

/* Frames inside a collective are left out, since a rank that polls is in new ones at each look. */
uint64_t stack_key(const struct stack *stack)
{
    struct buf text = {0};
    bool is_python = has_python(stack);
    for (size_t i = wait_of(stack, false).frame; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if (frame->is_python == is_python)
            buf_printf(&text, "%s %ld %s\n", basename(frame->file), frame->line, frame->function);
    }
    uint64_t key = checksum_of(xspan(&text));
    buf_free(&text);
    return key;
}

static bool is_own(const struct frame *frame)
{
    const char *file = frame->file;
    if (frame->is_python)
        return !strstr(file, "-packages/") && !strstr(file, "/lib/python3") &&
               !strstr(file, "/lib64/python3") && !strstr(file, "/lib/mpiboot/") &&
               !starts_with(file, "<frozen ") && !strstr(file, "/mpiboot-");
    /* A distribution's debugging symbols name their sources by relative paths. */
    if (frame->line)
        return !starts_with(file, "../") && !starts_with(file, "./") && !starts_with(file, "/usr/");
    return !*file && !streq(frame->function, "??") && !streq(frame->function, "_start");
}

static json_t *describe_frame(const struct frame *frame)
{
    char *text =
        frame->line || frame->is_python
            ? xformat("File \"%s\", line %ld in %s", frame->file, frame->line, frame->function)
            : xformat("%s%s%s", frame->function, *frame->file ? " in " : "", basename(frame->file));
    json_t *string = js_text(text);
    free(text);
    return string;
}

void stack_describe(const struct stack *stack, json_t *object)
{
    json_t *all = json_array();
    json_t *own = json_array();
    bool is_python = has_python(stack);
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        js_push(&all, describe_frame(frame));
        if (frame->is_python == is_python && is_own(frame))
            js_push(&own, describe_frame(frame));
    }
    json_object_set_new(object, "stack", xcheck(all));
    json_object_set_new(object, "own_frames", xcheck(own));
}
