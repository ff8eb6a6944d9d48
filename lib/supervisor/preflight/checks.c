#include "preflight/checks.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    ENOUGH_SHM = 1 << 30,
    ENOUGH_LOCKED_GIB = 16,
    ENOUGH_FILES = 4096,
    TOLERABLE_SKEW_MS = 1000,
    NAMES_SHOWN = 4,
    LONGEST_VALUE = 300,
};

static bool is_below(const json_t *value, int64_t enough)
{
    return json_integer_value(value) >= 0 && json_integer_value(value) < enough;
}

static bool shm_is_small(const json_t *value, const json_t *host)
{
    (void)host;
    return is_below(value, ENOUGH_SHM);
}

static bool files_are_few(const json_t *value, const json_t *host)
{
    (void)host;
    return is_below(value, ENOUGH_FILES);
}

/* A limit on locked memory matters only with RDMA, which pins the memory that it sends from. */
static bool memlock_is_limited(const json_t *value, const json_t *host)
{
    return is_below(value, (int64_t)ENOUGH_LOCKED_GIB << 30) &&
           json_is_true(json_object_get(host, "fabric"));
}

static bool is_off(const json_t *value, const json_t *host)
{
    (void)host;
    return json_is_false(value);
}

static bool is_skewed(const json_t *value, const json_t *host)
{
    (void)host;
    return json_integer_value(value) > TOLERABLE_SKEW_MS ||
           json_integer_value(value) < -TOLERABLE_SKEW_MS;
}

#define SAME_IMAGE "run the same image, or activate the same environment, on every host"

/* clang-format off */
const struct fact_check checks[] = {
    {"mpiboot", "mpiboot", UNIT_TEXT, .fix_if_different =
     "install the same version on every host"},
    {"mpi", "MPI", UNIT_TEXT, .fix_if_different =
     "install the same MPI on every host, and put it first on PATH or name it with --mpirun"},
    {"program", "program", UNIT_TEXT, .fix_if_different = SAME_IMAGE},
    {"interpreter", "interpreter", UNIT_TEXT, .fix_if_different = SAME_IMAGE},
    {"contents", "program contents", UNIT_TEXT, .fix_if_different =
     "copy the same file to every host, as --sync does, or run it from a shared folder"},
    {"sources", "Python sources", UNIT_TEXT, .fix_if_different =
     "--sync DIR copies the leader's, unless git ignores them; or use a shared folder"},
    {"directory", "working directory", UNIT_TEXT, .fix_if_different =
     "start in the same folder on every host, or give --wdir"},
    {"interface", "interface", UNIT_TEXT},
    {"address", "address", UNIT_TEXT},
    {"mtu", "MTU", UNIT_COUNT, .fix_if_different =
     "give every host the same, with ip link set INTERFACE mtu N, or large messages may hang"},
    {"gpus", "GPUs", UNIT_COUNT, .fix_if_different =
     "look at nvidia-smi, CUDA_VISIBLE_DEVICES and the container's --gpus there, "
     "or leave the host out with --exclude"},
    {"driver", "GPU driver", UNIT_TEXT, .fix_if_different =
     "install the same driver on every host"},
    {"efa_devices", "EFA devices", UNIT_COUNT, .fix_if_different =
     "attach the same EFA interfaces to every instance, and give the container /dev/infiniband"},
    {"transport", "MPI transport", UNIT_TEXT},
    {"shm_bytes", "/dev/shm", UNIT_BYTES, .when = WITH_GPUS,
     .is_bad = shm_is_small, "is small for NCCL and data loaders",
     "raise it to 1 GiB or more: docker run --shm-size, "
     "or on Kubernetes an emptyDir with medium Memory"},
    {"memlock_bytes", "locked memory", UNIT_BYTES, .when = WITH_PEERS,
     .is_bad = memlock_is_limited, "is too little for RDMA",
     "lift the limit: ulimit -l unlimited, or docker run --ulimit memlock=-1"},
    {"open_files", "open files", UNIT_COUNT,
     .is_bad = files_are_few, "are few for many peers or data loaders",
     "raise the limit: ulimit -n 65536, or docker run --ulimit nofile=65536"},
    {"single_copy", "single-copy", UNIT_SWITCH,
     .is_bad = is_off, "shared memory is not allowed, so ranks on one host copy twice",
     "allow it: docker run --cap-add SYS_PTRACE, and kernel.yama.ptrace_scope of 1 or 0"},
    {"skew_ms", "clock", UNIT_MS, .when = WITH_PEERS,
     .is_bad = is_skewed, "is off, which confuses logs, credentials and checkpoints' ages",
     "keep the clocks in step, with chrony or systemd-timesyncd"},
    {0},
};
/* clang-format on */

static void spell_bytes(int64_t bytes, struct buf *out)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    double size = (double)bytes;
    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    buf_printf(out, size < 100 ? "%.3g %s" : "%.0f %s", size, units[unit]);
}

void check_spell(const struct fact_check *check, const json_t *value, struct buf *out)
{
    int64_t number = json_integer_value(value);
    if (check->unit == UNIT_TEXT)
        text_add_clean(out, span_of(json_is_string(value) ? json_string_value(value) : UNKNOWN),
                       LONGEST_VALUE);
    else if (check->unit == UNIT_SWITCH)
        buf_puts(out, json_is_true(value) ? "allowed" : "forbidden");
    else if (check->unit == UNIT_MS && !is_skewed(value, NULL))
        buf_printf(out, "within %d s", TOLERABLE_SKEW_MS / 1000);
    else if (check->unit == UNIT_MS)
        buf_printf(out, "%.0f s %s", (double)number / (number < 0 ? -1000 : 1000),
                   number < 0 ? "behind" : "ahead");
    else if (number < 0)
        buf_puts(out, "unlimited");
    else if (check->unit == UNIT_BYTES)
        spell_bytes(number, out);
    else
        buf_printf(out, "%" PRId64, number);
}

static size_t size_of(const json_t *group)
{
    return json_array_size(json_object_get(group, "hosts"));
}

static void put_largest_first(json_t *groups)
{
    size_t largest = 0;
    for (size_t i = 1; i < json_array_size(groups); i++)
        if (size_of(json_array_get(groups, i)) > size_of(json_array_get(groups, largest)))
            largest = i;
    if (largest && json_array_insert(groups, 0, json_array_get(groups, largest)) == 0)
        json_array_remove(groups, largest + 1);
}

json_t *check_groups(const struct fact_check *check, const json_t *hosts, bool only_bad)
{
    json_t *groups = json_array();
    json_t *by_value = json_object();
    struct buf text = {0};
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        const json_t *value = json_object_get(host, check->key);
        if (!value || (only_bad && !check->is_bad(value, host)))
            continue;
        buf_truncate(&text, 0);
        check_spell(check, value, &text);
        json_t *names = json_object_get(by_value, buf_str(&text));
        if (!names) {
            names = json_array();
            json_object_set(by_value, buf_str(&text), names);
            js_push(&groups, json_pack("{ss sO}", "value", buf_str(&text), "hosts", names));
            json_decref(names);
        }
        if (groups)
            json_array_append(names, json_object_get(host, "name"));
    }
    put_largest_first(groups);
    json_decref(by_value);
    buf_free(&text);
    return groups;
}

void names_spell(const json_t *names, struct buf *out)
{
    struct roll roll = {.shown = NAMES_SHOWN};
    for (size_t i = 0; i < json_array_size(names); i++)
        roll_add(&roll, "%s", json_string_value(json_array_get(names, i)));
    buf_puts(out, roll_finish(&roll));
    buf_free(&roll.text);
}

void names_spell_count(const json_t *names, struct buf *out)
{
    if (json_array_size(names) > 1) {
        buf_printf(out, " (%zu hosts in all: ", json_array_size(names));
        names_spell(names, out);
        buf_putc(out, ')');
    }
}
