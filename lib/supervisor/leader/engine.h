/*
 * How ranks are started, as the leader sees it. The planner chooses an engine and decides what each
 * host runs with; the engine has the ranks placed. No function of either may block, and one that
 * fails raises a fault.
 */
#pragma once

#include "leader/attempt.h"
#include "leader/host_reports.h"
#include "leader/lineup.h"

/* The messages that only an engine understands. Ranks need fences to finalize MPI in their grace.
 */
#define ENGINE_GRACE_MESSAGES MSG_FENCE, MSG_FENCE_TAKEN
#define ENGINE_MESSAGES \
    ENGINE_GRACE_MESSAGES, MSG_MPI_ENDED, MSG_ABORTING, MSG_MPI_JOINED, MSG_MPI_LEFT
#define ENGINE_LAUNCH_MESSAGES ENGINE_MESSAGES, MSG_DAEMON

struct job_plan;
struct leader_engine;

/* What the planner and the engine may use. It outlasts them. */
struct leader_engine_context {
    struct supervisor *sup;
    struct roster *roster;
    const struct lineup *lineup; /* from the first plan on */
    struct host_report *reports; /* for each member of the roster */
    struct preflight *preflight;
    bool is_thorough; /* the preflight wants every fact, whatever it costs */
    struct fault_sink faults;

    void *arg;
    /* The engine is chosen, and is made with `plan`. */
    void (*on_chosen)(void *arg, const struct leader_engine *engine, const struct job_plan *plan);
    void (*on_prepared)(void *arg);
    void (*on_planned)(void *arg, int ranks);
    void (*on_ended)(void *arg); /* the engine's own processes have ended, with no fault */
};

/* In the order of a job. */
struct planner {
    /* Returns the planner's own state, which the rest are given. */
    void *(*create)(const struct leader_engine_context *context);
    /* Looks at this host and calls `on_chosen`; then checks the options, and calls `on_prepared`.
     */
    void (*prepare)(void *planner);
    /* Gives up preparing or planning, if it is doing either, and adds what it was waiting for. */
    void (*abandon)(void *planner, struct buf *waiting_for);
    /* What a worker is told of the job. It lasts until the next call. */
    struct job_spec (*job_spec)(void *planner, const struct member *member);
    /* Adds to the facts that the preflight has collected what only the leader knows. */
    void (*complete_facts)(void *planner);
    /* Plans the launch, and then calls `on_planned`. It is called again if the lineup changes. */
    void (*plan)(void *planner);
    /* A packed list of the words that go before the user's program. */
    struct span (*prefix)(void *planner);
    /* Every rank has its place. Returns the master port that the user chose, or 0. */
    int (*before_go)(void *planner, const struct attempt *attempt);
    /* At any time after a job spec: takes a worker's message about --sync. The job `began` then. */
    void (*serve_code)(void *planner, const struct member *member, const struct message *message,
                       int64_t began);
};

struct leader_engine {
    const char *name;   /* as --engine and the report have it */
    const char *title;  /* for messages */
    const char *remark; /* for the end of the job's first line */

    /* Returns the engine's own state, which the rest are given. */
    void *(*create)(const struct leader_engine_context *context, const struct job_plan *plan);
    /* Has the workers place every rank. The attempt lasts until the next launch. */
    void (*launch)(void *engine, const struct attempt *attempt);
    void (*take_message)(void *engine, struct member *member, const struct message *message);
    bool (*has_ended)(void *engine);
};
