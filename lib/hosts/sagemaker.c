/* Hosts from SageMaker's resourceconfig.json. The platform starts the command on all of them. */
#include "hosts/sagemaker.h"

#include "base/env.h"
#include "base/error.h"
#include "base/json.h"
#include "hosts/hosts.h"
#include "sys/file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#define RESOURCES "input/config/resourceconfig.json"
#define HINT                                                                                    \
    "it should look like {\"current_host\": \"algo-1\", \"hosts\": [\"algo-1\", \"algo-2\"]}; " \
    "or name the hosts with -H"

struct sagemaker_path sagemaker_path(const char *below)
{
    struct sagemaker_path path;
    const char *base = getenv_nonblank("SAGEMAKER_BASE_DIR");
    snprintf(path.text, sizeof path.text, "%s/%s", base ? base : "/opt/ml", below);
    return path;
}

bool on_sagemaker(void)
{
    struct stat info;
    return lstat(sagemaker_path(RESOURCES).text, &info) == 0;
}

static bool is_present(const mpiboot_config *config)
{
    (void)config;
    return on_sagemaker();
}

static int load(const char *path, json_t **root, mpiboot_error **err)
{
    struct buf text = {0};
    json_error_t problem;
    int rc = MPIBOOT_OK;
    if (file_read(path, &text, MAX_HOST_FILE) < 0) {
        rc = text.failed ? fail_nomem(err)
                         : fail_invalid(err, HINT, "cannot read %s: %s", path, strerror(errno));
    } else {
        size_t mark = starts_with(buf_str(&text), "\xef\xbb\xbf") ? 3 : 0;
        if (!(*root = json_loadb(buf_str(&text) + mark, text.len - mark, 0, &problem)))
            rc = fail_invalid(err, HINT, "%s is not valid JSON: line %d, column %d: %s", path,
                              problem.line, problem.column, problem.text);
    }
    buf_free(&text);
    return rc;
}

static int read_names(mpiboot_hosts *hosts, const json_t *root, const char *path,
                      mpiboot_error **err)
{
    const json_t *names = json_object_get(root, "hosts");
    if (json_array_size(names) == 0)
        return fail_invalid(err, HINT, "%s has no list of \"hosts\"", path);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return fail_invalid(err, HINT, "%s: item %zu of \"hosts\" is not a string", path,
                                i + 1);
        if (hosts_find(hosts, name))
            return fail_invalid(err, HINT, "%s: \"hosts\" has %s twice", path, name);
        int rc = hosts_add(hosts, name, 0, path, err);
        if (rc < 0)
            return rc;
    }

    const char *current = json_string_value(json_object_get(root, "current_host"));
    if (!current)
        return fail_invalid(err, HINT, "%s has no \"current_host\"", path);
    if (!(hosts->current = hosts_find(hosts, current)))
        return fail_invalid(err, HINT, "%s: current_host \"%.80s\" is not in \"hosts\"", path,
                            current);
    return MPIBOOT_OK;
}

static int read_sagemaker(mpiboot_hosts *hosts, const mpiboot_config *config, mpiboot_error **err)
{
    (void)config;
    struct sagemaker_path path = sagemaker_path(RESOURCES);
    json_t *root = NULL;
    int rc = load(path.text, &root, err);
    if (rc == MPIBOOT_OK)
        rc = read_names(hosts, root, path.text, err);
    if (rc == MPIBOOT_OK)
        rc =
            hosts_set_fact(hosts, FACT_INTERFACE,
                           json_string_value(json_object_get(root, "network_interface_name")), err);
    if (rc == MPIBOOT_OK)
        rc = hosts_set_fact(hosts, FACT_JOB_ID, getenv("TRAINING_JOB_NAME"), err);
    json_decref(root);
    return rc;
}

const struct source source_sagemaker = {
    .name = "sagemaker",
    .description = "SageMaker",
    .joined = true,
    .grace_ms = 110000, /* of 120 s */
    .is_present = is_present,
    .read = read_sagemaker,
};
