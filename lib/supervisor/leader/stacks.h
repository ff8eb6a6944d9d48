/* What `mpiboot stacks` says, from an inspection: the ranks in groups, and the suspects. */
#pragma once

#include "leader/inspection.h"

/* docs/reference/json.md describes the result. */
json_t *stacks_of_ranks(const struct inspection *inspection, struct rank_states ranks,
                        int64_t samples);
