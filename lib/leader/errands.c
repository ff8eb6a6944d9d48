/* The leader's side of a task: handing out its errands, and bringing it what comes of them. */
#include "leader/internal.h"

#include "base/error.h"

enum { LONGEST_LINE = 16 << 20 };

int errands_start(struct leader *leader, mpiboot_error **err)
{
    static const struct task_type *const types[PURPOSES] = {
        [PURPOSE_DEMO] = &task_demo,
        [PURPOSE_DOCTOR] = &task_doctor,
        [PURPOSE_BENCH] = &task_bench,
        [PURPOSE_SWEEP] = &task_sweep,
    };
    const struct task_type *type = types[leader->sup->config->purpose];
    leader->task.sup = leader->sup;
    int rc = type && type->start ? type->start(&leader->task, err) : MPIBOOT_OK;
    if (rc == MPIBOOT_OK)
        leader->task_type = type;
    return rc;
}

void errands_plan(struct leader *leader)
{
    struct errand errand = {0};
    if (!leader->task_type)
        return;
    leader->task_type->plan(&leader->task, &errand);

    buf_truncate(&leader->errand.program, 0);
    buf_truncate(&leader->errand.variables, 0);
    if (!errand.is_helper)
        terms_pack_prefix(leader->terms, &leader->errand.program);
    packed(&errand.program, &leader->errand.program);
    packed(&errand.variables, &leader->errand.variables);
    leader->errand.is_helper = errand.is_helper;
    strv_free(&errand.program);
    strv_free(&errand.variables);
}

enum showing errands_showing(const struct leader *leader)
{
    const struct task_type *type = leader->task_type;
    return !type || !type->on_line ? SHOWN : type->echoes ? SHOWN_ON_STDERR : NOT_SHOWN;
}

void errands_heard(struct leader *leader, struct rank_record *record, struct span bytes)
{
    struct buf *line = &record->task_line;
    if (errands_showing(leader) == SHOWN)
        return;
    for (bool ended = !bytes.len; bytes.len || (ended && line->len);) {
        const char *newline = memchr(bytes.data, '\n', bytes.len);
        size_t len = newline ? (size_t)(newline - bytes.data) : bytes.len;
        buf_add(line, bytes.data, len);
        len += newline != NULL;
        bytes = (struct span){bytes.data + len, bytes.len - len};
        if (newline || ended || line->len > LONGEST_LINE) {
            leader->task_type->on_line(&leader->task, (int)(record - leader->records),
                                       must_span(line));
            buf_free(line);
        }
    }
}

/* Makes the verdict the stop or the loss that came while an attempt was already ending. */
static void yield_to_interruption(struct leader *leader)
{
    if (verdict_exists(&leader->first_stop)) {
        outcome_keep(&leader->verdict.outcome, &leader->first_stop.outcome.final);
    } else {
        const char *name = "a host";
        for (size_t i = 0; i < leader->member_count; i++)
            if (leader->members[i].state == GONE)
                name = leader->members[i].name;
        char *reason = must(format("lost %s while a run was ending", name));
        outcome_keep(&leader->verdict.outcome,
                     &(struct final){STATUS_FAULT, CAUSE_HOST_LOST, reason,
                                     "check that host and the network"});
        free(reason);
    }
    leader->verdict.rank = NO_RANK;
}

bool errands_remain(struct leader *leader)
{
    const struct task_type *type = leader->task_type;
    const struct verdict *verdict = &leader->verdict;
    if (!type || !type->after_attempt || !leader->ranks || verdict_is(verdict, CAUSE_SIGNAL) ||
        verdict_is(verdict, CAUSE_TIME_LIMIT) || verdict_is(verdict, CAUSE_HOST_LOST))
        return false;
    struct final end =
        verdict_exists(verdict) ? verdict->outcome.final : (struct final){0, CAUSE_SUCCESS, "", ""};
    bool wants_more = type->after_attempt(&leader->task, &end, leader->ran_ms);

    /* A stop that came too late for this attempt is in time for those that were to follow. */
    if (leader->final && (wants_more || end.status))
        yield_to_interruption(leader);
    return wants_more && !leader->final;
}

void errands_conclude(struct leader *leader)
{
    const struct task_type *type = leader->task_type;
    struct final end = leader->verdict.outcome.final;
    if (!type || !type->conclude)
        return;
    leader->findings = must(type->conclude(&leader->task, &end));
    if (end.reason != leader->verdict.outcome.final.reason)
        leader->verdict.rank = NO_RANK;
    outcome_keep(&leader->verdict.outcome, &end);
}
