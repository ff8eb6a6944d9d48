/* Feeding the leader's standard input to a rank. */
#pragma once

#include "worker/uplink.h"

/* All zeros is a closed one, which drops what it is given. */
struct rank_input {
    struct uplink *uplink;
    struct watch pipe;
    struct buf unwritten;
    bool has_ended;
};

void rank_input_open(struct rank_input *input, struct loop *loop, int fd, struct uplink *uplink);
/* No bytes mark the end. */
void rank_input_add(struct rank_input *input, struct span bytes);
void rank_input_close(struct rank_input *input);
