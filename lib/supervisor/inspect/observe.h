/*
 * Watching one rank for a while, to tell a rank that is stuck from one that was only caught on its
 * way. This blocks, so it is for an offloaded child.
 */
#pragma once

#include "base/json.h"
#include "proto/control.h"
#include "proto/message.h"

struct target {
    int64_t rank;
    pid_t pid;
    const char *fifo;        /* on which its Python hook answers, or NULL */
    const char *lock;        /* a file that all who look at this rank take turns by */
    const char *search_path; /* for tools */
    const char *program;
};

/* How long a rank must stay where it is to count as stuck, if no samples are asked for. */
enum { STEADY_MS = 1000 };

/* After this long, a rank's tools are taken to be stuck. */
static inline int64_t observe_limit_ms(struct query query)
{
    return query.samples * SAMPLE_MS + 15000;
}

/*
 * Returns an object with these keys:
 *   rank
 *   state     as process_state_name() has it; "stopped" and "disk-sleep" only if that lasted
 *   looks     how many stacks were read, in the first half of the time and in the second
 *   waits     how many of those were waiting for other ranks
 *   entries   how often it was seen to begin waiting
 *   has_moved whether it has left a wait, or entered one late
 *   place     the last stack: its key, source, stack, own_frames, waits_in and activity
 *   loaders   for each data loader, its state and place
 *   dump      for QUERY_DUMP: every thread's stack, as text
 */
json_t *observe(const struct target *target, struct query query);
