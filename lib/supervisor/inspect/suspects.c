#include "inspect/suspects.h"

#include "base/median.h"
#include "core/xalloc.h"
#include "inspect/waits.h"
#include "view/view.h"

#include <ctype.h>

/* A slow rank is busy for this much more of the time than the typical rank. */
static const double SLOW_RATIO = 1.15;
static const double SLOW_RATIO_IN_EACH_HALF = 1.05;
static const double LEAST_GAP = 0.05; /* of the whole time */
static const double STANDARD_ERRORS = 3;
/* Over fewer steps, any rank can be the last each time by chance. */
static const int FEWEST_ENTRIES = 6;

struct jury {
    struct finding *ranks;
    int count;
    int among[CONDITIONS];
    struct buf *verdict;
};

static bool is_suspect(const struct finding *finding, int unused)
{
    (void)unused;
    return finding->is_suspect;
}

static bool is_in(const struct finding *finding, int condition)
{
    return (int)finding->condition == condition;
}

/* Adds "rank 3" or "ranks 0-2", and returns how many those are. */
static size_t name_ranks(const struct jury *jury, bool (*fits)(const struct finding *, int),
                         int arg)
{
    json_t *numbers = json_array();
    for (int rank = 0; rank < jury->count; rank++)
        if (fits(&jury->ranks[rank], arg))
            js_push(&numbers, json_integer(rank));
    size_t count = json_array_size(xcheck(numbers));
    view_ranks(numbers, jury->verdict);
    json_decref(numbers);
    return count;
}

/* Returns how many are accused. */
static int begin_accusation(const struct jury *jury)
{
    int count = 0;
    for (int rank = 0; rank < jury->count; rank++)
        count += jury->ranks[rank].is_suspect;
    buf_printf(jury->verdict, "Suspect%s: ", plural(count));
    name_ranks(jury, is_suspect, 0);
    buf_puts(jury->verdict, ". ");
    return count;
}

static int accuse(struct jury *jury, enum condition condition)
{
    for (int rank = 0; rank < jury->count; rank++)
        jury->ranks[rank].is_suspect |= jury->ranks[rank].condition == condition;
    return jury->among[condition];
}

/* The collective that more than half of the waiting ranks are in, by Boyer and Moore's vote. */
static const char *usual_wait(const struct jury *jury)
{
    const char *usual = NULL;
    int votes = 0;
    for (int rank = 0; rank < jury->count; rank++) {
        const struct finding *finding = &jury->ranks[rank];
        if (finding->condition != RANK_WAITING)
            continue;
        usual = votes ? usual : finding->waits_in;
        votes += wait_is_same(usual, finding->waits_in) ? 1 : -1;
    }
    votes = 0;
    for (int rank = 0; rank < jury->count; rank++)
        votes += jury->ranks[rank].condition == RANK_WAITING &&
                 wait_is_same(usual, jury->ranks[rank].waits_in);
    return 2 * votes > jury->among[RANK_WAITING] ? usual : NULL;
}

static void explain_suspects(const struct jury *jury)
{
    static const char *const phrases[CONDITIONS][2] = {
        [RANK_SILENT] = {"is on a host that does not answer", "are on hosts that do not answer"},
        [RANK_EXITED] = {"has exited", "have exited"},
        [RANK_STOPPED] = {"is stopped", "are stopped"},
        [RANK_IN_DISK_SLEEP] = {"is in disk sleep", "are in disk sleep"},
        [RANK_OUTSIDE] = {"is outside any collective", "are outside any collective"},
    };
    struct buf *verdict = jury->verdict;
    int suspects = begin_accusation(jury);
    size_t start = verdict->len;
    for (int condition = 0; condition < CONDITIONS; condition++) {
        bool is_accused = false;
        for (int rank = 0; rank < jury->count; rank++)
            is_accused |= jury->ranks[rank].is_suspect && is_in(&jury->ranks[rank], condition);
        if (!is_accused)
            continue;
        buf_puts(verdict, verdict->len > start ? ", and " : "");
        if (jury->among[condition] == suspects)
            buf_puts(verdict, suspects > 1 ? "they" : "it");
        else
            name_ranks(jury, is_in, condition);
        buf_printf(verdict, " %s", phrases[condition][jury->among[condition] > 1]);
    }
    if (jury->among[RANK_WAITING]) {
        const char *usual = usual_wait(jury);
        for (int rank = 0; usual && rank < jury->count; rank++)
            if (is_in(&jury->ranks[rank], RANK_WAITING) &&
                !wait_is_same(usual, jury->ranks[rank].waits_in))
                usual = NULL;
        buf_puts(verdict, ", while ");
        size_t count = name_ranks(jury, is_in, RANK_WAITING);
        buf_printf(verdict, " wait%s in %s", count == 1 ? "s" : "", usual ? usual : "collectives");
    }
    buf_putc(verdict, '.');
    if (!verdict->failed)
        verdict->data[start] = (char)toupper((unsigned char)verdict->data[start]);
}

/* While any rank passes through collectives, one that is outside them may only be on its way. */
static bool judge_absence(struct jury *jury)
{
    bool is_hung = jury->among[RANK_WAITING] && !jury->among[RANK_MOVING];
    int suspects = accuse(jury, RANK_STOPPED) + accuse(jury, RANK_IN_DISK_SLEEP);
    if (is_hung)
        suspects += accuse(jury, RANK_OUTSIDE) + accuse(jury, RANK_SILENT);
    /* A rank may finish early, so its exit explains a wait only if nothing else does. */
    if (is_hung && !suspects && !jury->among[RANK_UNSEEN])
        suspects += accuse(jury, RANK_EXITED);
    if (suspects)
        explain_suspects(jury);
    return suspects > 0;
}

/* For when every rank waits. */
static void judge_mismatch(struct jury *jury)
{
    const char *usual = usual_wait(jury);
    const char *odd = NULL;
    for (int rank = 0; usual && rank < jury->count; rank++) {
        struct finding *finding = &jury->ranks[rank];
        finding->is_suspect = !wait_is_same(usual, finding->waits_in);
        odd = finding->is_suspect ? finding->waits_in : odd;
    }
    if (odd) {
        begin_accusation(jury);
        buf_printf(jury->verdict, "The others wait in %s, which does not match %s.", usual, odd);
    } else if (usual) {
        buf_printf(jury->verdict,
                   "No suspect: every rank waits in %s. If that lasts, the network may have "
                   "failed, or the ranks' calls may differ in size or in group.",
                   usual);
    } else {
        buf_puts(jury->verdict, "No suspect: the ranks wait in different collectives, and none of "
                                "those has most of the ranks.");
    }
}

static int looks_of(const struct finding *finding)
{
    return finding->looks[0] + finding->looks[1];
}

double finding_share(const struct finding *finding)
{
    return (double)(finding->waits[0] + finding->waits[1]) / (double)max(looks_of(finding), 1);
}

enum { WHOLE = -1 };

static double busy_share(const struct finding *finding, int half)
{
    if (half == WHOLE)
        return 1 - finding_share(finding);
    return 1 - (double)finding->waits[half] / (double)max(finding->looks[half], 1);
}

/* The lower median, so that half of the ranks can be slow. */
static double typical_busy_share(const struct jury *jury, int half)
{
    double *shares = xcalloc((size_t)jury->count, sizeof *shares);
    size_t count = 0;
    for (int rank = 0; rank < jury->count; rank++)
        if (looks_of(&jury->ranks[rank]))
            shares[count++] = busy_share(&jury->ranks[rank], half);
    sort_numbers(shares, count);
    double typical = count ? shares[(count - 1) / 2] : 1;
    free(shares);
    return typical;
}

/* The gap must be large, must be there in both halves of the time, and must not be chance. */
static bool is_slow(const struct finding *finding, double typical, const double in_half[2])
{
    double gap = busy_share(finding, WHOLE) - typical;
    double mean = typical + gap / 2;
    double variance = 2 * mean * (1 - mean) / (double)max(looks_of(finding), 1);
    return looks_of(finding) && gap >= LEAST_GAP && typical + gap >= SLOW_RATIO * typical &&
           gap * gap >= STANDARD_ERRORS * STANDARD_ERRORS * variance &&
           busy_share(finding, 0) >= SLOW_RATIO_IN_EACH_HALF * in_half[0] &&
           busy_share(finding, 1) >= SLOW_RATIO_IN_EACH_HALF * in_half[1];
}

static bool has_seen_enough_steps(const struct jury *jury)
{
    for (int rank = 0; rank < jury->count; rank++)
        if (jury->ranks[rank].entries >= FEWEST_ENTRIES)
            return true;
    return false;
}

static void judge_pace(struct jury *jury)
{
    if (!has_seen_enough_steps(jury)) {
        buf_puts(jury->verdict, "No suspect: too few waits were seen to compare the ranks. Take "
                                "enough samples to cover ten steps of the job.");
        return;
    }
    double typical = typical_busy_share(jury, WHOLE);
    double in_half[] = {typical_busy_share(jury, 0), typical_busy_share(jury, 1)};
    double shares = 0;
    int suspects = 0;
    for (int rank = 0; rank < jury->count; rank++) {
        struct finding *finding = &jury->ranks[rank];
        finding->is_suspect = is_slow(finding, typical, in_half);
        shares += finding->is_suspect ? finding_share(finding) : 0;
        suspects += finding->is_suspect;
    }
    if (!suspects) {
        buf_puts(jury->verdict, "No suspect: no rank waits clearly less than the others. More "
                                "samples can show a smaller difference.");
        return;
    }
    begin_accusation(jury);
    buf_printf(jury->verdict,
               "%s in collectives for %.0f%% of the time, and a typical rank for %.0f%%, so the "
               "others are waiting for %s.",
               suspects == 1 ? "It waits" : "They wait", 100 * shares / suspects,
               100 * (1 - typical), suspects == 1 ? "it" : "them");
}

static void explain_doubt(const struct jury *jury)
{
    struct buf *verdict = jury->verdict;
    buf_puts(verdict, "No suspect: ");
    if (jury->among[RANK_MOVING]) {
        buf_puts(verdict, "the ranks are passing through their collectives. To find a slow one, "
                          "run mpiboot stacks --samples 20.");
    } else if (jury->among[RANK_UNSEEN]) {
        buf_puts(verdict, "no stack could be read of ");
        name_ranks(jury, is_in, RANK_UNSEEN);
        buf_puts(verdict, ". Install py-spy for Python, or gdb for other programs; in a container, "
                          "they need the capability SYS_PTRACE.");
    } else {
        buf_puts(verdict, "no rank is waiting in a collective.");
    }
}

void suspects_judge(struct finding *ranks, int count, bool is_sampled, struct buf *verdict)
{
    struct jury jury = {ranks, count, .verdict = verdict};
    for (int rank = 0; rank < count; rank++)
        jury.among[ranks[rank].condition]++;
    if (judge_absence(&jury))
        return;
    if (count && jury.among[RANK_WAITING] == count)
        judge_mismatch(&jury);
    else if (is_sampled && jury.among[RANK_MOVING])
        judge_pace(&jury);
    else
        explain_doubt(&jury);
}
