/*
 * Deciding who speaks next on one stream, so that output is prompt and lines stay whole.
 *
 * A speaker that has begun a line holds the floor until it ends the line, and the others wait. It
 * loses the floor, and its line is broken, only if it pauses while they wait: after a second, or at
 * once if the line is a progress bar. A line may be of any length, since none is held back.
 */
#pragma once

#include "base/buf.h"

struct speaker {
    struct buf unsaid;
    struct speaker *next;
    bool waiting;
    bool mid_line; /* in what it has added */
    bool is_bar;   /* that line has a carriage return */
    bool ended;
    int64_t fresh_at;
};

struct floor {
    struct speaker *holder;
    struct speaker *first, *last;
};

/* The next thing to write. */
struct turn {
    struct speaker *speaker; /* NULL: nothing now */
    struct span bytes;       /* pass to floor_said() before any other call */
    bool break_first;        /* another's line must be ended first */
    bool continues;          /* these bytes go on with the line being written */
    int64_t retry_at;        /* with no speaker: when there may be one without new bytes, or 0 */
};

/* No bytes mark the end of the speaker's output. */
void floor_add(struct floor *floor, struct speaker *speaker, struct span bytes, int64_t now);
struct turn floor_next(struct floor *floor, int64_t now);
void floor_said(struct floor *floor, const struct turn *turn, int64_t now);
