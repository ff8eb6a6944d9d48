/* What the leader knows of one rank in one attempt. An instant of 0 means never. */
#pragma once

#include "leader/roster.h"

struct rank_state {
    const struct member *member; /* NULL until it is placed */
    pid_t pid;                   /* 0 until it has started */
    int64_t spoke_at;
    int64_t ended_at;
    int wait_status;
    json_t *at_stall; /* its "state" and "stack" for the report, or NULL */
    bool is_suspect;  /* of a stall */
    bool failed;      /* of itself, and not of the signal that stopped it */
    bool outlasted_grace;
};

/* A view of all the ranks of an attempt, in order. */
struct rank_states {
    struct rank_state *of;
    int count;
};
