/* Asking a running job for a snapshot. */
#pragma once

#include "query/client.h"

/* Asks the supervisor of a job that the caller has started. `alive` hangs up when that ends. */
int query_own_job(mpiboot_snapshot **out, const char *token, int alive, struct query query,
                  mpiboot_error **err);
