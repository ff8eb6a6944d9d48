/* The library's side of the demos: loading the module, inside a rank. */
#include "base/env.h"
#include "base/error.h"
#include "base/listener.h"
#include "base/parse.h"
#include "collectives/module.h"
#include "sys/helpers.h"

#include <dlfcn.h>

#define HINT \
    "install MPI's development files (apt-get install libopenmpi-dev), and build mpiboot again"

static int load(const struct module **module, mpiboot_error **err)
{
    struct buf path = {0};
    int rc = helpers_find(getenv_nonblank("MPIBOOT_HELPER_DIR"), &path, err);
    buf_puts(&path, "/" HELPER_COLLECTIVES);
    /* Global, or Open MPI's plug-ins cannot find libmpi. It is never unloaded. */
    void *handle = rc < 0 ? NULL : dlopen(buf_str(&path), RTLD_NOW | RTLD_GLOBAL);
    *module = handle ? dlsym(handle, MODULE_SYMBOL) : NULL;
    if (rc == MPIBOOT_OK && !*module)
        rc = fail(err, MPIBOOT_E_SYSTEM, HINT, "cannot load the collectives: %s", dlerror());
    else if (rc == MPIBOOT_OK && (*module)->abi != MODULE_ABI)
        rc = fail(err, MPIBOOT_E_SYSTEM, HINT, "%s is from another version of mpiboot",
                  buf_str(&path));
    buf_free(&path);
    return rc;
}

static int promised(const char *variable)
{
    const char *text = getenv(variable);
    int64_t number;
    return text && parse_int(text, 1, INT32_MAX, &number) ? (int)number : 0;
}

static void on_passed(void *listener, const char *line)
{
    say(listener, MPIBOOT_EVENT_INFO, "%s", line);
}

int mpiboot_demo_run(mpiboot_callback *listener, void *data, mpiboot_error **err)
{
    const struct module *module;
    int rc = load(&module, err);
    if (rc < 0)
        return rc;

    struct demo_request request = {promised("WORLD_SIZE"), promised("GROUP_WORLD_SIZE"), on_passed,
                                   &(struct listener){listener, data}, ""};
    if (module->run_demos(&request))
        return MPIBOOT_OK;
    return fail(err, MPIBOOT_E_WRONG, NULL, "%s", request.failure);
}
