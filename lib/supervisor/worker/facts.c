#include "worker/facts.h"

#include "base/env.h"
#include "base/error.h"
#include "base/text.h"
#include "sync/sources.h"
#include "sys/capture.h"
#include "sys/checksum.h"
#include "sys/devices.h"
#include "sys/file.h"
#include "worker/check.h"
#include "worker/environment.h"
#include "worker/program.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

enum { FREE_BYTES = 256 << 10, VERSION_TIMEOUT_MS = 10000, LONGEST_VERSION = 80 };

static void add_text(struct facts *facts, const char *key, const char *text)
{
    json_object_set_new(facts->values, key, js_text(text));
}

static void add_number(struct facts *facts, const char *key, int64_t number)
{
    json_object_set_new(facts->values, key, json_integer(number));
}

void facts_add_trouble(struct facts *facts, const char *key, const char *message, const char *fix)
{
    if (!json_object_get(facts->values, "troubles"))
        json_object_set_new(facts->values, "troubles", json_object());
    json_object_set_new(json_object_get(facts->values, "troubles"), key,
                        json_pack("{so so}", "message", js_text(message), "fix", js_text(fix)));
}

static void add_interpreter(struct facts *facts, const char *path)
{
    struct buf text = {0};
    struct buf version = {0};
    buf_puts(&text, path);
    check_doing("waiting for %s to print its version", path);
    if (facts->thorough && starts_with(basename(path), "python") &&
        capture_in(strv_items(&facts->job->sup->env), (char *[]){(char *)path, "--version", NULL},
                   VERSION_TIMEOUT_MS, &version) == 0) {
        buf_puts(&text, " (");
        text_add_clean(&text, text_trim(buf_span(&version)), LONGEST_VERSION);
        buf_putc(&text, ')');
    }
    add_text(facts, "interpreter", buf_str(&text));
    buf_free(&version);
    buf_free(&text);
}

static void add_contents(struct facts *facts, const char *path)
{
    check_touching(path);
    struct checksum file = checksum_of_file(path, facts->thorough ? INT64_MAX : FREE_BYTES);
    if (file.size < 0)
        return;
    char *text = xformat("%" PRId64 " bytes with checksum %08" PRIx64, file.size,
                         (file.sum >> 32 ^ file.sum) & UINT32_MAX);
    add_text(facts, "contents", text);
    free(text);
}

static bool find(struct facts *facts, const char *key, const char *program, const char *directory,
                 struct buf *path)
{
    if (find_program(program, ranks_variable(facts->job, NULL, "PATH"), directory, path) == 0)
        return true;
    struct buf text = {0};
    struct fault fault = program_fault(program, false, facts->job->name, errno, &text);
    if (facts->thorough || config_flag(facts->job->config, OPT_DRY_RUN))
        facts_add_trouble(facts, key, fault.reason, fault.hint);
    buf_free(&text);
    return false;
}

static void add_script(struct facts *facts, const char *script, const char *directory)
{
    char *path = xcheck(*script == '/' ? strdup(script) : format("%s/%s", directory, script));
    if (file_exists(path)) {
        add_text(facts, "program", script);
        add_contents(facts, path);
    } else if (!strchr(script, '/') &&
               program_exists(script, ranks_variable(facts->job, NULL, "PATH"))) {
        add_text(facts, "program", script); /* bash looks there too */
    } else {
        char *message = xformat("%s does not exist on %s", path, facts->job->name);
        facts_add_trouble(facts, "program", message,
                          "copy it to every host, as --sync does, or run it from a shared folder");
        free(message);
    }
    free(path);
}

/* For `python3 train.py` the program that matters is train.py, and python3 is its interpreter. */
static void add_program(struct facts *facts, const char *directory)
{
    const struct strv *words = &facts->job->config->program;
    const char *script = program_script(words);
    struct buf path = {0};
    struct buf named = {0};
    if (script) {
        if (find(facts, "interpreter", words->items[0], directory, &path))
            add_interpreter(facts, buf_str(&path));
        if (*script)
            add_script(facts, script, directory);
        else
            add_text(facts, "program",
                     "not examined, since no script could be told from the options");
    } else if (find(facts, "program", words->items[0], directory, &path)) {
        add_text(facts, "program", strchr(words->items[0], '/') ? words->items[0] : buf_str(&path));
        add_contents(facts, buf_str(&path));
        program_interpreter(buf_str(&path), &named);
        buf_truncate(&path, 0);
        if (named.len && find(facts, "interpreter", buf_str(&named), directory, &path))
            add_interpreter(facts, buf_str(&path));
    }
    buf_free(&named);
    buf_free(&path);
}

static void add_sources(struct facts *facts, const char *directory)
{
    struct buf text = {0};
    sources_compare(xspan(&facts->job->sources), directory, &text);
    add_text(facts, "sources", buf_str(&text));
    buf_free(&text);
}

static bool add_directory(struct facts *facts, struct buf *directory)
{
    struct buf text = {0};
    struct fault fault;
    bool exists = directory_check(buf_str(directory), facts->job->name, &fault, &text);
    if (exists) {
        add_text(facts, "directory", buf_str(directory));
    } else {
        facts_add_trouble(facts, "directory", fault.reason, fault.hint);
        buf_truncate(directory, 0);
        buf_putc(directory, '/'); /* the collective can run anywhere */
    }
    buf_free(&text);
    return exists;
}

static void add_network(struct facts *facts, const struct host_info *info)
{
    const char *names = buf_str(&info->interfaces);
    if (!*names)
        return;
    char *first = xstrndup(names, strcspn(names, ","));
    int mtu = interface_mtu(first);
    add_text(facts, "interface", names);
    add_text(facts, "address", buf_str(&info->address));
    if (mtu > 0 && !streq(first, "lo") && (facts->job->has_ranks || facts->thorough))
        add_number(facts, "mtu", mtu);
    free(first);
}

static void add_devices(struct facts *facts, const struct host_info *info)
{
    const struct machine *machine = &info->machine;
    struct buf driver = {0};
    check_doing("waiting for NVIDIA's driver to give its version");
    devices_gpu_driver("", &driver);
    if (driver.len || facts->thorough)
        add_text(facts, "driver", driver.len ? buf_str(&driver) : "none");
    if (facts->thorough)
        add_number(facts, "gpus", info->gpus);
    add_number(facts, "efa_devices", machine->efa_devices);
    json_object_set_new(facts->values, "fabric", json_boolean(machine->fabric != FABRIC_NONE));
    json_object_set_new(facts->values, "single_copy", json_boolean(machine->allows_single_copy));
    buf_free(&driver);
}

static void add_limits(struct facts *facts)
{
    struct statvfs shm;
    struct rlimit locked;
    int64_t shm_bytes = 0;
    if (statvfs("/dev/shm", &shm) == 0) /* a tmpfs with no limit has no blocks */
        shm_bytes = shm.f_blocks ? (int64_t)(shm.f_blocks * shm.f_frsize) : -1;
    add_number(facts, "shm_bytes", shm_bytes);
    if (getrlimit(RLIMIT_MEMLOCK, &locked) == 0)
        add_number(facts, "memlock_bytes",
                   locked.rlim_cur == RLIM_INFINITY ? -1 : (int64_t)locked.rlim_cur);
    add_number(facts, "open_files", facts->job->sup->file_limit);
}

void facts_init(struct facts *facts, const struct worker_job *job)
{
    *facts = (struct facts){job, xcheck(json_object()), job->config->purpose == PURPOSE_DOCTOR};
    add_text(facts, "mpiboot", MPIBOOT_VERSION);
}

void facts_gather(struct facts *facts, const struct host_info *info, struct buf *directory)
{
    const mpiboot_config *config = facts->job->config;
    if (facts->job->sources.len)
        add_sources(facts, buf_str(directory));
    if (!facts->job->has_ranks)
        return;
    bool awaits_sync =
        config_has(config, OPT_SYNC) && config_flag(config, OPT_DRY_RUN) && !facts->job->is_local;
    bool has_directory = !facts->thorough || add_directory(facts, directory);
    /* A sweep's program depends on the variant. */
    if (has_directory && !awaits_sync && config->program.count &&
        (facts->thorough || config->purpose == PURPOSE_RUN))
        add_program(facts, buf_str(directory));
    add_devices(facts, info);
    add_limits(facts);
}

char *facts_finish(struct facts *facts)
{
    return xcheck(js_finish(facts->values, JSON_COMPACT));
}

/* The report lists the facts in order, and has the network's after the versions. */
char *facts_with_network(const struct worker_job *job, const char *json,
                         const struct host_info *info)
{
    struct facts facts;
    json_t *gathered = xcheck(json_loads(json, 0, NULL));
    facts_init(&facts, job);
    if (json_object_get(gathered, "mpi"))
        json_object_set_new(facts.values, "mpi", json_null());
    add_network(&facts, info);
    json_object_update(facts.values, gathered);
    json_decref(gathered);
    return facts_finish(&facts);
}
