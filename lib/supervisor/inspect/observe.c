#include "inspect/observe.h"

#include "base/clock.h"
#include "core/xalloc.h"
#include "inspect/processes.h"
#include "inspect/readers.h"
#include "inspect/waits.h"
#include "sys/checksum.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    GAP_US = 12000,   /* between two looks, on average */
    FEWEST_LOOKS = 4, /* for a rank to count as stuck, however slow each is */
    ARRIVAL_MS = 250, /* a rank that begins to wait this early may be joining a hang */
    SLOW_LOOKS_MS = 4000,
    LOADERS_MS = 2000,
};

/* One process, as it is watched. */
struct watched {
    const struct readers *readers;
    int lock;
    pid_t pid, thread;
    struct usage usage;
    struct buf activity;
    struct stack stack;
    struct wait wait;
    uint64_t key;
    bool is_slow; /* its stack needed another program */

    int64_t began;
    int looks[2], waits[2];
    int entries;
    bool has_moved;
    bool was_stopped, was_in_disk_sleep; /* at every look */
};

static bool read_stack(struct watched *watched, struct stack *stack)
{
    const struct readers *readers = watched->readers;
    watched->is_slow = !read_by_hook(readers, watched->pid, &watched->thread, stack);
    return !watched->is_slow || read_by_py_spy(readers, watched->pid, 0, stack) ||
           read_by_py_spy_unpaused(readers, watched->pid, stack) ||
           read_by_gdb(readers, watched->pid, stack);
}

/* The state is read under the lock, so that it is never the stop of another look's tracer. */
static void look(struct watched *watched, int half)
{
    flock(watched->lock, LOCK_EX);
    struct usage before = watched->usage;
    watched->usage = procfs_usage(watched->pid);
    char state = watched->usage.state;
    watched->was_stopped &= state == 'T' || state == 't';
    watched->was_in_disk_sleep &= state == 'D';
    buf_truncate(&watched->activity, 0);
    procfs_describe(watched->pid, &watched->activity);

    struct stack stack = {0};
    bool has_slept = watched->is_slow && state != 'R' && state == before.state &&
                     watched->usage.cpu_ms == before.cpu_ms;
    if (!has_slept && read_stack(watched, &stack)) {
        struct wait wait = wait_of(&stack, state == 'R');
        uint64_t key = stack_key(&stack);
        watched->entries += *wait.name && !*watched->wait.name;
        if (*watched->wait.name)
            watched->has_moved |= key != watched->key || !*wait.name;
        else if (*wait.name && watched->stack.count)
            watched->has_moved |= now_ms() > watched->began + ARRIVAL_MS;
        stack_free(&watched->stack);
        watched->stack = stack;
        watched->wait = wait;
        watched->key = key;
    }
    watched->looks[half] += watched->stack.count > 0;
    watched->waits[half] += *watched->wait.name != '\0';
    flock(watched->lock, LOCK_UN);
}

static bool has_ended(const struct watched *watched)
{
    return !watched->usage.state || watched->usage.state == 'Z';
}

/* The pause varies, so that the looks cannot keep time with the job's steps. */
static void pause_about(int64_t us)
{
    int64_t seed = now_us();
    uint64_t random = checksum_of((struct span){(const char *)&seed, sizeof seed});
    usleep((useconds_t)(us / 2 + (int64_t)(random % (uint64_t)us)));
}

static void take_samples(struct watched *watched, int64_t window_ms)
{
    for (int64_t spent = 0; spent < window_ms; spent = now_ms() - watched->began) {
        look(watched, 2 * spent >= window_ms);
        if (has_ended(watched))
            return;
        pause_about(watched->is_slow ? SAMPLE_MS * 1000 : GAP_US);
    }
}

/* A rank that moves is not stuck, so a healthy job is soon done with. */
static void await_movement(struct watched *watched)
{
    for (int looks = 1;; looks++) {
        look(watched, 0);
        int64_t spent = now_ms() - watched->began;
        if (watched->has_moved || has_ended(watched) ||
            spent >= (looks < FEWEST_LOOKS && watched->is_slow ? SLOW_LOOKS_MS : STEADY_MS))
            return;
        pause_about(max(min(spent / 3, STEADY_MS - spent) * 1000, GAP_US / 2));
    }
}

/* Native frames can show a wait that Python's do not, as in a call of MPI through ctypes. */
static void add_native_frames(struct watched *watched)
{
    struct stack stack = {0};
    flock(watched->lock, LOCK_EX);
    bool is_running = procfs_usage(watched->pid).state == 'R';
    bool is_read = read_by_py_spy(watched->readers, watched->pid, watched->stack.thread, &stack);
    flock(watched->lock, LOCK_UN);
    if (!is_read)
        return;

    struct wait wait = wait_of(&stack, is_running);
    bool is_same = stack_key(&stack) == watched->key;
    if (*watched->wait.name && !is_same && !watched->has_moved) { /* many looks outweigh this one */
        stack_free(&stack);
        return;
    }
    if (*wait.name && !*watched->wait.name && is_same && !watched->has_moved)
        memcpy(watched->waits, watched->looks, sizeof watched->waits);
    else if (*wait.name && !is_same)
        watched->has_moved = true;
    if (!*watched->wait.name || !is_same)
        watched->wait = wait;
    stack.dump = watched->stack.dump;
    watched->stack.dump = (struct buf){0};
    stack_free(&watched->stack);
    watched->stack = stack;
}

static const char *state_of(const struct watched *watched)
{
    char state = watched->usage.state;
    bool has_passed = state == 'D' ? !watched->was_in_disk_sleep
                                   : (state == 'T' || state == 't') && !watched->was_stopped;
    return has_passed ? "sleeping" : process_state_name(state);
}

/* With no stack, what the kernel says is all that there is to group by. */
static json_t *describe_place(const struct watched *watched)
{
    char key[24];
    const struct stack *stack = &watched->stack;
    snprintf(key, sizeof key, "%016" PRIx64,
             stack->count ? stack_key(stack) : checksum_of(buf_span(&watched->activity)));
    json_t *place = xcheck(json_pack("{ss ss? ss? so}", "key", key, "source", stack->source,
                                     "waits_in", *watched->wait.name ? watched->wait.name : NULL,
                                     "activity", js_text(buf_str(&watched->activity))));
    stack_describe(stack, place);
    return place;
}

static void forget(struct watched *watched)
{
    stack_free(&watched->stack);
    buf_free(&watched->activity);
}

/* The loaders are many, so they are not paused, and past the deadline only /proc is read. */
static json_t *describe_loader(const struct watched *rank, pid_t pid, int64_t deadline)
{
    struct watched loader = {rank->readers, rank->lock, pid};
    flock(rank->lock, LOCK_EX);
    loader.usage = procfs_usage(pid);
    procfs_describe(pid, &loader.activity);
    if (now_ms() < deadline && !read_by_hook(rank->readers, pid, &loader.thread, &loader.stack))
        read_by_py_spy_unpaused(rank->readers, pid, &loader.stack);
    flock(rank->lock, LOCK_UN);
    stack_drop_parents_frames(&loader.stack);

    json_t *place = describe_place(&loader);
    bool is_idle =
        loader.usage.state == 'S' && stack_has(&loader.stack, "multiprocessing/queues.py", "get");
    json_object_set_new(place, "is_idle", json_boolean(is_idle));
    json_t *described =
        json_pack("{ss so}", "state", process_state_name(loader.usage.state), "place", place);
    forget(&loader);
    return described;
}

static json_t *describe_loaders(const struct watched *rank, pid_t group)
{
    struct members members = members_with_descendants(group);
    json_t *loaders = json_array();
    int64_t deadline = now_ms() + LOADERS_MS;
    for (size_t i = 0; i < members.count; i++)
        if (members_is_loader(&members, &members.list[i]))
            js_push(&loaders, describe_loader(rank, members.list[i].pid, deadline));
    free(members.list);
    return loaders;
}

/* A dump is lines of text, and only each line need be clean. */
static json_t *lines_of(const struct buf *text)
{
    json_t *array = json_array();
    struct strv lines = {0};
    strv_split(&lines, buf_str(text), "\n");
    for (size_t i = 0; i < lines.count; i++)
        js_push(&array, js_text(lines.items[i]));
    strv_free(&lines);
    return array;
}

json_t *observe(const struct target *target, struct query query)
{
    struct readers readers;
    readers_open(&readers, target->fifo, target->search_path, target->program);
    struct members members = members_with_descendants(target->pid);
    struct watched rank = {&readers,
                           open(target->lock, O_RDONLY | O_CREAT | O_CLOEXEC, 0600),
                           members_main(&members, target->pid),
                           .began = now_ms(),
                           .was_stopped = true,
                           .was_in_disk_sleep = true};
    free(members.list);

    if (query.samples)
        take_samples(&rank, max(query.samples * SAMPLE_MS, STEADY_MS));
    else
        await_movement(&rank);
    if (rank.stack.count && !rank.is_slow)
        add_native_frames(&rank);
    bool is_wrapper_stopped = rank.pid != target->pid && procfs_is_stopped(target->pid);

    json_t *seen = xcheck(json_pack(
        "{sI ss s[ii] s[ii] si sb so so}", "rank", (json_int_t)target->rank, "state",
        is_wrapper_stopped ? "stopped" : state_of(&rank), "looks", rank.looks[0], rank.looks[1],
        "waits", rank.waits[0], rank.waits[1], "entries", rank.entries, "has_moved", rank.has_moved,
        "place", describe_place(&rank), "loaders", describe_loaders(&rank, target->pid)));
    if (query.kind == QUERY_DUMP && rank.stack.dump.len)
        json_object_set_new(seen, "dump", lines_of(&rank.stack.dump));
    forget(&rank);
    return seen;
}
