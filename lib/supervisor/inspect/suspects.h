/* Naming the ranks that hold a job up, or saying that the evidence does not. A pure function. */
#pragma once

#include "base/buf.h"

enum condition {
    RANK_UNSEEN, /* no stack could be read */
    RANK_SILENT, /* its host does not answer */
    RANK_EXITED,
    RANK_STOPPED,
    RANK_IN_DISK_SLEEP,
    RANK_MOVING,  /* it has entered a collective, or left one */
    RANK_WAITING, /* in the same collective throughout */
    RANK_OUTSIDE, /* of all collectives throughout */
    CONDITIONS
};

struct finding {
    enum condition condition;
    int entries;            /* how often it began to wait */
    const char *waits_in;   /* for RANK_WAITING */
    int looks[2], waits[2]; /* in each half of the time */
    bool is_suspect;
};

/* The share of its looks in which the rank was waiting. */
double finding_share(const struct finding *finding);
/* Marks the suspects among all of a job's ranks, and adds a sentence or two that say why. */
void suspects_judge(struct finding *ranks, int count, bool is_sampled, struct buf *verdict);
