/*
 * Asking every host about its ranks. Unlike a request, several inspections can be open, in any of
 * the job's states, and a host that is silent is only noted.
 */
#pragma once

#include "leader/rank_state.h"

struct inspections *inspections_new(struct supervisor *sup, const struct roster *roster);
/* Every inspection must have been freed. */
void inspections_free(struct inspections *inspections);
/* Takes a MSG_INSPECTED. */
void inspections_take_answer(struct inspections *inspections, const struct member *member,
                             const struct message *message);
/* The member has lost its link. */
void inspections_drop(struct inspections *inspections, const struct member *member);

/* `on_done` is called from the loop. The inspection is then still the caller's to free. */
struct inspection *inspection_start(struct inspections *inspections, struct query query,
                                    loop_fn *on_done, void *arg);
/* Takes NULL. Tells any host that is still at work to stop. */
void inspection_free(struct inspection *inspection);

bool inspection_found_silent(const struct inspection *inspection, const struct member *member);
/* What the rank's host said of it, as inspect/observe.h and worker/inspections.c have it; or NULL.
 */
const json_t *inspection_of_rank(const struct inspection *inspection, struct rank_states ranks,
                                 int rank);
/* A word for the rank's state, whether or not its host has said anything. */
const char *inspection_state_of_rank(const struct inspection *inspection, struct rank_states ranks,
                                     int rank);
