/* The ranks run the built-in collectives, and say for themselves what passed. */
#include "task/task.h"

#include "sys/helpers.h"

static void plan(struct task *task, struct errand *errand)
{
    (void)task;
    strv_add(&errand->program, HELPER_DEMO);
    errand->is_helper = true;
}

const struct task_type task_sweep = {.name = "sweep", .plan = plan};
