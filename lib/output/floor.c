#include "output/floor.h"

enum {
    PATIENCE_MS = 1000,
    BULK = 2048, /* this much at once is a long line in flight, not a pause */
};

/* How many of the bytes are in lines that have ended. */
static size_t whole_lines(struct span bytes)
{
    const char *newline = bytes.data ? memrchr(bytes.data, '\n', bytes.len) : NULL;
    return newline ? (size_t)(newline + 1 - bytes.data) : 0;
}

static void line_up(struct floor *floor, struct speaker *speaker)
{
    if (speaker->waiting || speaker == floor->holder || !speaker->unsaid.len)
        return;
    speaker->waiting = true;
    speaker->next = NULL;
    *(floor->first ? &floor->last->next : &floor->first) = speaker;
    floor->last = speaker;
}

void floor_add(struct floor *floor, struct speaker *speaker, struct span bytes, int64_t now)
{
    speaker->ended = bytes.len == 0;
    if (speaker->ended)
        return;

    size_t whole = whole_lines(bytes);
    const char *line = bytes.data + whole;
    size_t len = bytes.len - whole;
    if (whole || !speaker->mid_line) {
        speaker->fresh_at = now;
        speaker->is_bar = false;
    }
    speaker->mid_line = len > 0;
    /* A final return may be half of a CRLF, and a long line may hold any byte. */
    speaker->is_bar = len < BULK && (speaker->is_bar || (len && memchr(line, '\r', len - 1)));
    buf_add(&speaker->unsaid, bytes.data, bytes.len);
    line_up(floor, speaker);
}

struct turn floor_next(struct floor *floor, int64_t now)
{
    struct speaker *holder = floor->holder;
    struct turn turn = {.speaker = holder, .continues = true};
    if (!holder || !holder->unsaid.len) {
        if (!floor->first)
            return (struct turn){0};
        if (holder && !holder->ended && !holder->is_bar && now < holder->fresh_at + PATIENCE_MS)
            return (struct turn){.retry_at = holder->fresh_at + PATIENCE_MS};
        turn = (struct turn){.speaker = floor->first, .break_first = holder != NULL};
        floor->first = turn.speaker->next;
        turn.speaker->waiting = false;
    }

    /* With others waiting, do not begin a line after ending one. */
    turn.bytes = buf_span(&turn.speaker->unsaid);
    size_t whole = floor->first ? whole_lines(turn.bytes) : 0;
    if (whole)
        turn.bytes.len = whole;
    return turn;
}

void floor_said(struct floor *floor, const struct turn *turn, int64_t now)
{
    struct speaker *speaker = turn->speaker;
    floor->holder = turn->bytes.data[turn->bytes.len - 1] == '\n' ? NULL : speaker;
    if (turn->bytes.len >= BULK)
        speaker->fresh_at = now;
    if (turn->bytes.len == speaker->unsaid.len)
        buf_free(&speaker->unsaid);
    else
        buf_drop(&speaker->unsaid, turn->bytes.len);
    line_up(floor, speaker);
}
