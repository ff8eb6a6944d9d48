#include "unit.h"

#include "inspect/suspects.h"
#include "inspect/waits.h"

enum { MOST_RANKS = 16, LOOKS = 200 /* in each half, as 20 samples give */ };

/* Returns an x for each suspect and a dot for each other rank. */
static const char *judge(struct finding *ranks, size_t count, bool is_sampled, struct buf *verdict)
{
    static char marks[MOST_RANKS + 1];
    suspects_judge(ranks, (int)count, is_sampled, verdict);
    for (size_t i = 0; i < count; i++)
        marks[i] = ranks[i].is_suspect ? 'x' : '.';
    marks[count] = '\0';
    return marks;
}

TEST(whom_a_hang_is_blamed_on)
{
    static const struct finding kinds[128] = {
        ['?'] = {RANK_UNSEEN},
        ['-'] = {RANK_SILENT},
        ['0'] = {RANK_EXITED},
        ['T'] = {RANK_STOPPED},
        ['D'] = {RANK_IN_DISK_SLEEP},
        ['m'] = {RANK_MOVING},
        ['o'] = {RANK_OUTSIDE},
        ['a'] = {RANK_WAITING, .waits_in = "all_reduce"},
        ['A'] = {RANK_WAITING, .waits_in = "MPI_Allreduce"},
        ['b'] = {RANK_WAITING, .waits_in = "barrier"},
        ['s'] = {RANK_WAITING, .waits_in = "send"},
        ['r'] = {RANK_WAITING, .waits_in = "MPI_Recv"},
    };
    static const char *const cases[][3] = {
        {"ao", ".x", "Suspect: rank 1. It is outside any collective, while rank 0 waits in all_"},
        {"oooa", "xxx.", "Suspects: ranks 0-2. They are outside"},
        {"aoTa", ".xx.",
         "Rank 2 is stopped, and rank 1 is outside any collective, while ranks 0,3"},
        {"ooTo", "..x.", "It is stopped."},
        {"mmD", "..x", "It is in disk sleep."},
        {"aa-", "..x", "on a host that does not answer"},
        {"aa0", "..x", "It has exited"},
        {"ao0", ".x.", "outside"},
        {"aAba", "..x.", "The others wait in"},
        {"abo", "..x", "while ranks 0-1 wait in collectives"},
        {"aabo", "...x", "while ranks 0-2 wait in collectives"},
        {"ab", "..", "different collectives"},
        {"aabb", "....", "different collectives"},
        {"srr", "...", "every rank waits in"},
        {"aAa", "...", "every rank waits in"},
        {"ooo", "...", "no rank is waiting"},
        {"oo0-", "....", "no rank is waiting"},
        {"aom", "...", "passing through"},
        {"a?0", "...", "no stack could be read of rank 1"},
        {"o", ".", "No suspect"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct finding ranks[MOST_RANKS];
        struct buf verdict = {0};
        size_t count = strlen(cases[i][0]);
        for (size_t rank = 0; rank < count; rank++)
            ranks[rank] = kinds[(size_t)cases[i][0][rank]];
        CHECK_TEXT(judge(ranks, count, false, &verdict), cases[i][1]);
        CHECK_HAS(buf_str(&verdict), cases[i][2]);
        buf_free(&verdict);
    }
}

/* Each look is drawn by itself, which is noisier than looks that are spread over the steps. */
static struct finding sampled(size_t percent_waiting)
{
    struct finding finding = {RANK_MOVING, 20, .looks = {LOOKS, LOOKS}};
    for (int look = 0; look < 2 * LOOKS; look++)
        finding.waits[look % 2] += random_below(100) < percent_waiting;
    return finding;
}

/* Counts the jobs of 8 ranks, out of 200, whose suspects are those of `expected`. */
static int count_right(const char *expected, size_t slow_percent, size_t usual_percent)
{
    int right = 0;
    for (int job = 0; job < 200; job++) {
        struct finding ranks[8];
        struct buf verdict = {0};
        for (size_t rank = 0; rank < COUNT(ranks); rank++)
            ranks[rank] = sampled(expected[rank] == 'x' ? slow_percent : usual_percent);
        right += streq(judge(ranks, COUNT(ranks), true, &verdict), expected);
        buf_free(&verdict);
    }
    return right;
}

TEST(a_rank_that_is_30_percent_slower_is_found_and_an_even_job_is_left_alone)
{
    CU_ASSERT(count_right("...x....", 0, 23) >= 198);
    CU_ASSERT(count_right("...x....", 10, 31) >= 195);
    CU_ASSERT(count_right("xxxx....", 0, 23) >= 195);
    for (size_t percent = 0; percent < 100; percent += 10)
        CU_ASSERT(count_right("........", 0, percent) >= 198);
}

TEST(one_late_step_makes_no_slow_rank)
{
    struct buf verdict = {0};
    struct finding ranks[] = {{RANK_MOVING, 20, NULL, {LOOKS, LOOKS}, {10, 150}},
                              {RANK_MOVING, 20, NULL, {LOOKS, LOOKS}, {10, 150}},
                              {RANK_MOVING, 20, NULL, {LOOKS, LOOKS}, {10, 10}}};
    CHECK_TEXT(judge(ranks, COUNT(ranks), true, &verdict), "...");
    buf_free(&verdict);
}

TEST(two_steps_make_no_slow_rank)
{
    struct buf verdict = {0};
    struct finding ranks[] = {{RANK_MOVING, 2, NULL, {LOOKS, LOOKS}, {90, 90}},
                              {RANK_MOVING, 2, NULL, {LOOKS, LOOKS}, {90, 90}},
                              {RANK_MOVING, 0, NULL, {LOOKS, LOOKS}, {0, 0}}};
    CHECK_TEXT(judge(ranks, COUNT(ranks), true, &verdict), "...");
    CHECK_HAS(buf_str(&verdict), "too few waits");
    buf_free(&verdict);
}

#define PYTHON(frames) "Current thread 0x1 (most recent call first):\n" frames
#define IN(file, function) "  File \"/venv/lib/site-packages/" file "\", line 7 in " function "\n"
#define MAIN "  File \"train.py\", line 9 in main\n"

TEST(which_stacks_are_waiting)
{
    static const char *const cases[][3] = {
        /* The stack; what it waits in if it sleeps, and if it runs. */
        {PYTHON(IN("torch/distributed/distributed_c10d.py", "all_gather")
                    IN("torch/distributed/distributed_c10d.py", "all_gather_object") MAIN),
         "all_gather_object", "all_gather_object"},
        {PYTHON(IN("torch/autograd/graph.py", "_engine_run_backward") MAIN), "backward", ""},
        {PYTHON(MAIN IN("torch/autograd/graph.py", "_engine_run_backward") MAIN), "", ""},
        {PYTHON(IN("torch/distributed/distributed_c10d.py", "get_rank") MAIN), "", ""},
        {PYTHON("  File \"mine.py\", line 2 in all_reduce\n"), "", ""},
        {PYTHON(MAIN "@calls the GPU\n"), "the GPU", "the GPU"},
        {"#0  poll () from /lib/libc.so.6\n#1  PMPI_Wait () from /lib/libmpi.so\n"
         "#2  PMPI_Allreduce () from /lib/libmpi.so\n#3  main (argc=...) at a (b).c:3\n",
         "MPI_Allreduce", "MPI_Allreduce"},
        {"#0  PMPI_Wtime () from /lib/libmpi.so\n#1  main () at a.c:3\n", "", ""},
        {"#0  cudaStreamSynchronize () from /libcudart.so\n", "the GPU", "the GPU"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct stack stack = {0};
        CU_ASSERT(stack_read_python(&stack, cases[i][0]) || stack_read_gdb(&stack, cases[i][0]));
        CHECK_TEXT(wait_of(&stack, false).name, cases[i][1]);
        CHECK_TEXT(wait_of(&stack, true).name, cases[i][2]);
        stack_free(&stack);
    }
}

TEST(gdbs_frames_keep_their_own_parentheses)
{
    struct stack stack = {0};
    stack_read_gdb(&stack, "[New LWP 7]\n#0  <signal handler called>\n"
                           "#1  f<void (*)(int)>(int) const (this=...) at src/a (1).cc:12\n"
                           "#2  ?? () from /lib/libx.so\n#3  main ()\n");
    json_t *place = json_object();
    stack_describe(&stack, place);
    char *text = js_finish(place, JSON_COMPACT);
    CHECK_HAS(text, "\"File \\\"src/a (1).cc\\\", line 12 in f<void (*)(int)>(int) const\","
                    "\"?? in libx.so\",\"main\"]");
    free(text);
    stack_free(&stack);
}

TEST(any_text_can_be_read_as_a_stack)
{
    static const char *const pieces[] = {
        "#1 ",     "(",  ")",         ") at ",     ") from ",
        ":",       "\n", "  File \"", "\", line ", " in ",
        "@calls ", "0x", "7",         "\xff",      " (most recent call first):\n"};
    for (int round = 0; round < 5000; round++) {
        struct buf text = {0};
        struct stack stack = {0};
        for (size_t i = random_below(16); i > 0; i--)
            buf_puts(&text, pieces[random_below(COUNT(pieces))]);
        bool is_read =
            stack_read_python(&stack, buf_str(&text)) || stack_read_gdb(&stack, buf_str(&text));
        json_t *place = json_object();
        stack_describe(&stack, place);
        CHECK_NUMBER(json_array_size(json_object_get(place, "stack")) > 0, is_read);
        json_decref(place);
        stack_free(&stack);
        buf_free(&text);
    }
}
