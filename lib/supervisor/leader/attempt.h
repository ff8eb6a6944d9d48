/* One run of the ranks: where they are, their output and input, and how each ends. */
#pragma once

#include "leader/feeds.h"
#include "leader/placement.h"
#include "leader/rank_state.h"
#include "leader/verdict.h"

/* What all the attempts of a job share. It outlasts them. */
struct attempt_context {
    struct supervisor *sup;
    struct roster *roster;
    struct relay *relay;
    struct feeds *feeds;
    struct input *input; /* or NULL */
    struct inspections *inspections;
    struct fault_sink faults;

    void *arg;
    void (*on_placed)(void *arg); /* another rank has its place */
    void (*on_all_ended)(void *arg);
    void (*on_stdout)(void *arg, int rank, struct span bytes); /* no bytes mark its end */
};

/* `number` counts from 0, as MPIBOOT_ATTEMPT does. */
struct attempt *attempt_new(const struct attempt_context *context, int ranks, int number);
/* Takes NULL. */
void attempt_free(struct attempt *attempt);

/* Takes PLACED, RANK_STARTED, RANK_ENDED, a rank's DATA or CREDIT. */
void attempt_take_message(struct attempt *attempt, struct member *member,
                          const struct message *message);
/* Notes what a fault says of a rank. */
void attempt_take_fault(struct attempt *attempt, const struct fault *fault);

/* Starts the ranks. `go` has the task's choices, and a master port if the user chose one. */
void attempt_go(struct attempt *attempt, struct go go);
/* Raises a fault if a rank has ended badly. For when no worker has given a reason. */
void attempt_check_statuses(const struct attempt *attempt);
/* Stops looking for stalls and stragglers, since the attempt is ending. */
void attempt_stop_watching(struct attempt *attempt);
/* Marks the end of the output of the member's ranks. */
void attempt_end_output(struct attempt *attempt, const struct member *member);
/* If the verdict is a stop, adds to its reason the ranks that failed or were killed meanwhile. */
void attempt_explain_stop(const struct attempt *attempt, bool was_forced, struct verdict *verdict);

/* These give a snapshot at any time. */
struct rank_states attempt_ranks(const struct attempt *attempt);
const struct placement *attempt_placement(const struct attempt *attempt);
bool attempt_is_placed(const struct attempt *attempt);
bool attempt_has_started(const struct attempt *attempt);
/* The rank that ended most recently, or NO_RANK. */
int attempt_last_ended(const struct attempt *attempt);
/* How long the ranks ran before they ended or had to be stopped. */
int64_t attempt_run_ms(const struct attempt *attempt);
