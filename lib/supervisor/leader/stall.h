/* --stall-timeout: noticing that an attempt has gone quiet, and finding out where each rank is. */
#pragma once

#include "leader/inspection.h"
#include "output/relay.h"

/* Begins to watch. NULL without --stall-timeout, and the functions below then do nothing. */
struct stall *stall_new(struct supervisor *sup, struct inspections *inspections,
                        struct relay *relay, struct rank_states ranks, struct fault_sink faults);
void stall_free(struct stall *stall);

void stall_take_output(struct stall *stall, int rank, int64_t stream, struct span bytes);
