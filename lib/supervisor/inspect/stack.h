/* One thread's stack, wherever it was read from, and what follows from it. */
#pragma once

#include "base/json.h"
#include "base/strv.h"

struct frame {
    char *function;
    char *file; /* the source, or else the library; may be "" */
    long line;  /* 0 if there is no source */
    bool is_python;
};

/* All zeros is none. */
struct stack {
    const char *source;   /* what read it: "python", "py-spy" or "gdb" */
    struct frame *frames; /* the innermost first */
    size_t count;
    uint64_t thread; /* Python's id for it, or 0 */
    char call[32];   /* the collective that Python says the innermost frame is calling, or "" */
    struct buf dump; /* every thread, as faulthandler prints them; may be empty */
};

void stack_add(struct stack *stack, struct span function, struct span file, long line,
               bool is_python);
void stack_free(struct stack *stack);

/* These read what each tool prints. They return false, and add nothing, if it holds no stack. */
bool stack_read_python(struct stack *stack, const char *text);
/* Takes the thread that Python has that id for; with 0, the main thread of `pid`. */
bool stack_read_py_spy(struct stack *stack, const char *text, pid_t pid, uint64_t thread);
bool stack_read_gdb(struct stack *stack, const char *text);

/* Forgets the frames that a forked worker has from its parent. */
void stack_drop_parents_frames(struct stack *stack);
/* Whether some frame is that function, in a file whose path holds `file`. */
bool stack_has(const struct stack *stack, const char *file, const char *function);
/* Equal for ranks that are at the same place, whichever tool read them. */
uint64_t stack_key(const struct stack *stack);
/* Sets the object's "stack", and its "own_frames" to those of them that are the user's code. */
void stack_describe(const struct stack *stack, json_t *object);
