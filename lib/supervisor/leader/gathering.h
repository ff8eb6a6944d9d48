/* Waiting for enough hosts before each attempt: when to start, what to say, and when to give up. */
#pragma once

#include "leader/succession.h"
#include "leader/transport.h"

struct gathering_parts {
    struct supervisor *sup;
    struct roster *roster;
    struct link_transport *transport;
    const struct history *history;
    const struct standings *standings;
    struct seating *seating;
    const struct succession *succession;
    struct fault_sink fatal_faults; /* which end even a job that recovers */
    /* The lineup has been committed. */
    void (*on_gathered)(void *arg, bool has_changed);
    void *arg;
};

struct gathering *gathering_new(const struct gathering_parts *parts);
void gathering_free(struct gathering *gathering);

void gathering_start(struct gathering *gathering);
/* Call whenever a host's presence or standing has changed. */
void gathering_review(struct gathering *gathering);
/* The job had begun under an earlier leader, so this wait is one for lost hosts. */
void gathering_succeed_leader(struct gathering *gathering);
/* Ends a wait that has not succeeded, and says what the hosts that came were still doing. */
void gathering_abandon(struct gathering *gathering);

/* If the member cannot be used yet, adds why and is true. */
bool gathering_awaits(const struct gathering *gathering, const struct member *member,
                      struct buf *why);

int64_t gathering_time_left(const struct gathering *gathering);
/* Call when no time is left. Raises a fault and is true, unless a later deadline takes over. */
bool gathering_give_up(struct gathering *gathering);
