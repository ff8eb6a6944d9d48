/* Whoever asks this supervisor about its job: over its socket (proto/control.h), or by SIGQUIT. */
#pragma once

#include "core/supervisor.h"

/* Begins to take queries, and passes them to the role. A job runs on if that cannot be done. */
void clients_listen(struct supervisor *sup, const char *token);
/* Asks for the stacks, to be said as messages. */
void clients_ask_for_caller(struct supervisor *sup);
/* Does nothing if that query's client has gone. */
void clients_answer(int64_t request_id, const struct answer *answer);

/* The part of a status that any supervisor can give. `detail` may be NULL. */
json_t *status_new(const struct supervisor *sup, const char *state, const char *detail);
/* Says the stacks as messages, line by line. */
void say_stacks(const struct supervisor *sup, const json_t *stacks);
