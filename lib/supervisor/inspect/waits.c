#include "inspect/waits.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>

/* A Python function that waits for other ranks, by the start of its name. */
struct rule {
    const char *file;
    const char *prefixes;
    const char *name; /* NULL for the function's own */
};

#define TORCH_COLLECTIVES                                                                         \
    "all_reduce all_gather all_to_all reduce broadcast gather scatter barrier monitored_barrier " \
    "send recv init_process_group new_group destroy_process_group"

static const struct rule rules[] = {
    {"torch/distributed/distributed_c10d.py", TORCH_COLLECTIVES},
    {"torch/distributed/_functional_collectives.py", "wait_tensor"},
    {"torch/distributed/utils.py", "_verify_param_shape _sync_params", "DDP's start"},
    {"torch/nn/parallel/distributed.py", "_distributed_broadcast", "broadcast"},
    {"horovod/", "synchronize allreduce allgather broadcast alltoall barrier"},
    {"horovod/common/basics.py", "init", "Horovod's start"},
    {"jax/experimental/multihost_utils.py", "sync_global process_allgather broadcast_one"},
    {"jax/_src/distributed.py", "initialize", "JAX's start"},
};

/* MPI's functions that can block, without "MPI_" and by the start of their names. */
#define MPI_WAITS                                                                           \
    "Barrier Bcast Allreduce Allgather Alltoall Reduce_scatter Reduce Gather Scatter Scan " \
    "Exscan Neighbor_ Send Ssend Recv Mrecv Probe Mprobe Wait Init_thread Init Finalize "   \
    "Comm_dup Comm_split Comm_create Cart_create Win_fence Win_create Win_allocate Win_free"

static bool starts_with_any(const char *text, const char *prefixes)
{
    for (size_t len; (len = strcspn(prefixes, " ")); prefixes += len + (prefixes[len] == ' '))
        if (strncmp(text, prefixes, len) == 0)
            return true;
    return false;
}

static const char *python_wait(const struct frame *frame)
{
    for (size_t i = 0; i < COUNT(rules); i++)
        if (strstr(frame->file, rules[i].file) &&
            starts_with_any(frame->function, rules[i].prefixes))
            return rules[i].name ? rules[i].name : frame->function;
    return NULL;
}

static const char *native_wait(const struct frame *frame)
{
    const char *name = frame->function + (frame->function[0] == 'P');
    if (starts_with(name, "MPI_"))
        return starts_with_any(name + strlen("MPI_"), MPI_WAITS) ? name : NULL;
    if (starts_with(frame->function, "c10d::") && strstr(frame->function, "::wait"))
        return "wait";
    /* NCCL's collectives return at once, so a rank waits for them where it waits for its GPU. */
    return word_is_among(frame->function,
                         "cudaStreamSynchronize cudaDeviceSynchronize cudaEventSynchronize "
                         "cuStreamSynchronize cuCtxSynchronize hipStreamSynchronize "
                         "hipDeviceSynchronize")
               ? "the GPU"
               : NULL;
}

/*
 * DDP waits for its gradients inside backward(), which also computes them, and for its buckets at
 * the start of forward(). Only there is a thread that is not running taken to be waiting.
 */
static const char *implicit_wait(const struct frame *frame)
{
    if (strstr(frame->file, "torch/autograd/") &&
        word_is_among(frame->function, "backward _engine_run_backward"))
        return "backward";
    if (strstr(frame->file, "torch/nn/parallel/distributed.py") &&
        word_is_among(frame->function, "_pre_forward"))
        return "DDP's forward";
    return NULL;
}

struct wait wait_of(const struct stack *stack, bool is_running)
{
    struct wait wait = {"", 0};
    const char *name = NULL;
    size_t innermost = stack->count; /* of Python's frames */
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        const char *found = frame->is_python ? python_wait(frame) : native_wait(frame);
        if (frame->is_python && innermost == stack->count)
            innermost = i;
        if (found) {
            name = found;
            wait.frame = i;
        }
    }
    const char *implicit = innermost < stack->count && wait.frame <= innermost
                               ? implicit_wait(&stack->frames[innermost])
                               : NULL;
    if (implicit && (name || !is_running))
        name = implicit;
    snprintf(wait.name, sizeof wait.name, "%s", name ? name : stack->call);
    return wait;
}

const char *wait_in_source(struct span line)
{
    static const char *const calls[][2] = {
        {".allreduce(", "allreduce"}, {".reduce(", "reduce"},
        {".scan(", "scan"},           {".exscan(", "exscan"},
        {"import MPI", "MPI_Init"},   {"mpi4py.MPI", "MPI_Init"},
        {"MPI.Init", "MPI_Init"},     {"MPI.Finalize(", "MPI_Finalize"},
    };
    for (size_t i = 0; i < COUNT(calls); i++)
        if (span_has(line, calls[i][0]))
            return calls[i][1];
    return "";
}

/* Keeps the letters of a name, in small case. A send is the other half of a receive. */
static void normalise(const char *name, char *out, size_t size)
{
    size_t len = 0;
    for (name += starts_with(name, "MPI_") ? strlen("MPI_") : 0; *name && len + 1 < size; name++)
        if (isalpha((unsigned char)*name))
            out[len++] = (char)tolower((unsigned char)*name);
    out[len] = '\0';
    if (starts_with_any(out, "send ssend recv mrecv probe mprobe"))
        snprintf(out, size, "send");
}

bool wait_is_same(const char *a, const char *b)
{
    char first[sizeof(struct wait)];
    char second[sizeof(struct wait)];
    normalise(a, first, sizeof first);
    normalise(b, second, sizeof second);
    return streq(first, second);
}
