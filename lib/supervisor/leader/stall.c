#include "leader/stall.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "core/clients.h"
#include "core/matcher.h"
#include "leader/stacks.h"
#include "view/view.h"

enum { MAX_LINE = 4096, PRINTED_RANKS = 8, LONGEST_PLACE = 300 };

struct stall {
    struct supervisor *sup;
    struct inspections *inspections;
    struct relay *relay;
    struct rank_states ranks;
    struct fault_sink faults;
    int64_t limit;
    struct matcher *matcher; /* NULL without --progress-pattern */
    struct buf *lines;       /* for that: the unfinished line of each rank's stdout and stderr */
    struct timer timer;
    int64_t progressed_at;
    struct inspection *inspection; /* NULL unless the hosts are being asked for stacks */
    int64_t inspected_at;
};

static const json_t *place_of(const struct stall *stall, int rank)
{
    return json_object_get(inspection_of_rank(stall->inspection, stall->ranks, rank), "place");
}

static void describe_silence(const struct stall *stall, int rank, struct buf *out)
{
    int64_t spoke_at = stall->ranks.of[rank].spoke_at;
    if (spoke_at)
        buf_printf(out, "last spoke %.1f s ago", seconds(stall->inspected_at - spoke_at));
    else
        buf_puts(out, "never spoke");
}

static void describe(const struct stall *stall, int rank, struct buf *out)
{
    const json_t *place = place_of(stall, rank);
    const char *frame = json_string_value(json_array_get(json_object_get(place, "own_frames"), 0));
    const char *state = inspection_state_of_rank(stall->inspection, stall->ranks, rank);
    describe_silence(stall, rank, out);
    buf_puts(out, streq(state, "exited") ? ", and has " : ", and is ");
    if (!frame || !word_is_among(state, "running sleeping")) {
        text_add_clean(out, span_of(place ? js_field(place, "activity") : state), LONGEST_PLACE);
        buf_puts(out, frame ? " " : "");
    }
    if (frame) {
        buf_puts(out, "at ");
        text_add_clean(out, span_of(frame), LONGEST_PLACE);
    }
}

/* A stack from another tool than Python has no head of its own, which the report's always had. */
static void keep_for_report(const struct stall *stall, int rank)
{
    const json_t *seen = inspection_of_rank(stall->inspection, stall->ranks, rank);
    const json_t *place = json_object_get(seen, "place");
    if (!place)
        return;
    json_t *stack = json_incref(json_object_get(seen, "dump"));
    if (!stack && json_array_size(json_object_get(place, "stack"))) {
        stack = json_pack("[s]", "Stack (most recent call first):");
        json_array_extend(stack, json_object_get(place, "stack"));
    }
    stall->ranks.of[rank].at_stall =
        json_pack("{ss so*}", "state", js_field(place, "activity"), "stack", stack);
}

/* The first suspect; or the only rank that is left, since no other can be to blame. */
static int culprit_of(const struct stall *stall, const json_t *suspects)
{
    int left = NO_RANK;
    if (json_array_size(suspects))
        return (int)json_integer_value(json_array_get(suspects, 0));
    for (int rank = 0; rank < stall->ranks.count; rank++) {
        if (!stall->ranks.of[rank].ended_at && left != NO_RANK)
            return NO_RANK;
        left = stall->ranks.of[rank].ended_at ? left : rank;
    }
    return left;
}

static void word_reason(const struct stall *stall, const json_t *suspects, int culprit,
                        struct buf *out)
{
    if (culprit == NO_RANK)
        buf_puts(out, "the job stalled: it");
    else
        buf_printf(out, "rank %d on %s stalled: the job", culprit,
                   stall->ranks.of[culprit].member->name);
    buf_printf(out, " printed nothing%s for %g s; ",
               stall->matcher ? " that matches --progress-pattern" : "", seconds(stall->limit));
    if (culprit == NO_RANK) {
        buf_puts(out, "the stacks show no suspect");
        return;
    }
    buf_puts(out, "this rank ");
    describe(stall, culprit, out);
    if (json_array_size(suspects) > 1) {
        buf_puts(out, "; the suspects are ");
        view_ranks(suspects, out);
    }
}

static void blame(const struct stall *stall)
{
    struct buf text = {0};
    for (int rank = 0; rank < stall->ranks.count; rank++) {
        keep_for_report(stall, rank);
        if (stall->ranks.count > PRINTED_RANKS || stall->ranks.of[rank].ended_at)
            continue;
        describe_silence(stall, rank, &text);
        say(&stall->sup->logger, MPIBOOT_EVENT_INFO, "rank %d on %s %s", rank,
            stall->ranks.of[rank].member->name, buf_str(&text));
        buf_truncate(&text, 0);
    }

    json_t *stacks = stacks_of_ranks(stall->inspection, stall->ranks, 0);
    const json_t *suspects = json_object_get(stacks, "suspects");
    int culprit = culprit_of(stall, suspects);
    for (size_t i = 0; i < json_array_size(suspects); i++)
        stall->ranks.of[json_integer_value(json_array_get(suspects, i))].is_suspect = true;
    if (culprit != NO_RANK && !json_array_size(suspects))
        json_object_set_new(stacks, "verdict", json_string("No other rank is running."));
    say_stacks(stall->sup, stacks);
    word_reason(stall, suspects, culprit, &text);
    raise_fault(stall->faults,
                &(struct fault){CAUSE_STALL, STATUS_TIMEOUT, culprit, now_us(), buf_str(&text),
                                "--report has every rank's stack; if the job was only quiet, "
                                "raise --stall-timeout"});
    json_decref(stacks);
    buf_free(&text);
}

/* Such a host's ranks may be printing still. --peer-timeout decides whether it is lost. */
static const struct member *silent_host(const struct stall *stall)
{
    for (int rank = 0; rank < stall->ranks.count; rank++) {
        const struct rank_state *state = &stall->ranks.of[rank];
        if (!state->ended_at && inspection_found_silent(stall->inspection, state->member) &&
            link_last_heard(state->member->link) < stall->inspected_at)
            return state->member;
    }
    return NULL;
}

static void watch(void *arg);

static void on_inspected(void *arg)
{
    struct stall *stall = arg;
    const struct member *silent = silent_host(stall);
    if (silent)
        say(&stall->sup->logger, MPIBOOT_EVENT_INFO,
            "the job is quiet, but %s is out of touch, so that is not counted as a stall",
            silent->name);
    if (!silent && stall->progressed_at < stall->inspected_at) {
        blame(stall);
        return;
    }
    inspection_free(stall->inspection);
    stall->inspection = NULL;
    stall->progressed_at = now_ms();
    watch(stall);
}

static void watch(void *arg)
{
    struct stall *stall = arg;
    int64_t now = now_ms();
    if (relay_is_blocked(stall->relay)) /* then it is we who keep the ranks quiet */
        stall->progressed_at = now;
    int64_t left = stall->progressed_at + stall->limit - now;
    if (left > 0) {
        timer_start(&stall->timer, &stall->sup->loop, min(left, stall->limit / 4 + 1), watch,
                    stall);
        return;
    }
    stall->inspected_at = now;
    stall->inspection =
        inspection_start(stall->inspections, (struct query){QUERY_DUMP}, on_inspected, stall);
}

/* A line is tried as it grows, since a progress bar may never end. */
static void try_lines(struct matcher *matcher, struct buf *line, struct span bytes)
{
    for (size_t at = 0; at < bytes.len;) {
        size_t len = 0;
        while (at + len < bytes.len && !strchr("\r\n", bytes.data[at + len]))
            len++;
        buf_add_tail(line, bytes.data + at, len, MAX_LINE);
        if (len)
            matcher_try(matcher, buf_span(line));
        if (at + len < bytes.len)
            buf_truncate(line, 0);
        at += len + 1;
    }
}

void stall_take_output(struct stall *stall, int rank, int64_t stream, struct span bytes)
{
    if (stall && stall->matcher)
        try_lines(stall->matcher, &stall->lines[2 * rank + (stream == STREAM_ERR)], bytes);
    else if (stall && bytes.len)
        stall->progressed_at = now_ms();
}

/* An unfinished line that has matched must not match again with each byte that is added to it. */
static void on_match(void *arg)
{
    struct stall *stall = arg;
    stall->progressed_at = now_ms();
    for (int i = 0; i < 2 * stall->ranks.count; i++)
        buf_truncate(&stall->lines[i], 0);
}

static void on_matcher_stuck(void *stall, const char *why)
{
    say(&((struct stall *)stall)->sup->logger, MPIBOOT_EVENT_WARNING, "%s", why);
}

struct stall *stall_new(struct supervisor *sup, struct inspections *inspections,
                        struct relay *relay, struct rank_states ranks, struct fault_sink faults)
{
    int64_t limit = config_number(sup->config, OPT_STALL_TIMEOUT);
    const char *pattern = config_text(sup->config, OPT_PROGRESS_PATTERN);
    if (!limit)
        return NULL;
    struct stall *stall = xmalloc(sizeof *stall);
    *stall =
        (struct stall){sup, inspections, relay, ranks, faults, limit, .progressed_at = now_ms()};
    if (pattern) {
        stall->matcher = matcher_new(&sup->loop, pattern, on_match, on_matcher_stuck, stall);
        stall->lines = xcalloc(2 * (size_t)ranks.count, sizeof *stall->lines);
    }
    watch(stall);
    return stall;
}

void stall_free(struct stall *stall)
{
    if (!stall)
        return;
    timer_stop(&stall->timer);
    inspection_free(stall->inspection);
    matcher_free(stall->matcher);
    for (int i = 0; stall->lines && i < 2 * stall->ranks.count; i++)
        buf_free(&stall->lines[i]);
    free(stall->lines);
    free(stall);
}
