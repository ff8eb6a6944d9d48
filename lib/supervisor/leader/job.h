/* The leader's state machine. docs/architecture.md has its diagram. */
#pragma once

#include "core/state_machine.h"
#include "leader/engine.h"
#include "leader/status.h"
#include "leader/transport.h"
#include "tasks/task.h"

enum job_state {
    JOB_PREPARING = 1, /* the planner looks at this host, and chooses the engine */
    JOB_GATHERING,     /* until enough hosts are ready; again before each attempt */
    JOB_PLANNING,      /* the planner decides what each host runs */
    JOB_PREFLIGHT,     /* the hosts are compared, and answer the task's request */
    JOB_LAUNCHING,     /* until every rank has its place */
    JOB_RUNNING,       /* until every rank has ended */
    JOB_FINISHING,     /* until the engine has ended too */
    JOB_SETTLING,      /* a fault is uncertain, so a better explanation is awaited */
    JOB_STOPPING,      /* until the ranks are gone */
    JOB_STOPPED,       /* a rank died as if of a stop, so news of that stop is awaited */
    JOB_CLEANING_UP,   /* until all else is gone, and the output is in */
    JOB_DECIDING,      /* on another attempt, or the end */
    JOB_PAUSING,       /* before that attempt */
    JOB_CLOSING,       /* until the workers have heard the end */
    JOB_DRAINING,      /* until the output is written */
    JOB_DONE,
    JOB_STATES
};

extern const struct state job_states[JOB_STATES];

/* All by which a job reaches outside its process, so that a test can stand in for each. */
struct job_parts {
    struct supervisor *sup;
    transport_opener *open_local, *open_remote;
    const struct planner *planner;
    const struct task_type *task;
    struct relay *relay;
    struct input *input; /* or NULL */

    /* As relay_finish(), supervisor_publish() and supervisor_finish(). */
    bool (*finish_output)(struct relay *relay, bool more_to_say);
    void (*publish)(struct supervisor *sup, struct outcome *outcome, json_t *report);
    void (*finish)(struct supervisor *sup, const struct outcome *outcome);
    /* Called just before the hosts are waited for; and at each change of state, unless NULL. */
    void (*introduce)(const struct supervisor *sup, const char *remark);
    void (*on_change)(int from, int to);
    /* Takes a worker's MSG_QUERY, unless NULL. */
    void (*on_query)(const struct member *from, const struct message *query);
};

/* NULL if a transport cannot be opened. */
struct job *job_new(const struct job_parts *parts, mpiboot_error **err);
/* With a `mistake`, which it frees, the job only tells the hosts of that. */
void job_begin(struct job *job, mpiboot_error *mistake);
void job_free(struct job *job);

struct job_view job_view(const struct job *job);

/* News from outside the hosts. */
void job_take_fault(struct job *job, const struct fault *fault);
/* As `struct role` has it. */
void job_take_signal(struct job *job, int signo);
/* `mpiboot stop` was run on that member, or with NULL on this host. */
void job_take_stop(struct job *job, const struct member *from);
/* The caller or the guard has died, so nobody is left to wait for the job. */
void job_take_orphaning(struct job *job, const char *who);
/* Some output has been written. */
void job_output_progressed(struct job *job);
