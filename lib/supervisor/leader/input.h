/* Sending the leader's standard input to the rank of --stdin-rank, under flow control. */
#pragma once

#include "leader/roster.h"

/* There is one in a process. The functions below do nothing if they are given NULL. */
struct input *input_new(struct supervisor *sup);
/* Begins an attempt, with that rank on `member`, or with no such rank. A file is sent again from
 * its start. */
void input_start(struct input *input, const struct member *member);
void input_credit(struct input *input, int64_t bytes);
void input_stop(struct input *input);
