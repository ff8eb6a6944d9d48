/* The library's side of the demos: loading the module, inside a rank. */
#include "base/env.h"
#include "base/error.h"
#include "base/listener.h"
#include "base/parse.h"
#include "collectives/module.h"
#include "sys/helpers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

/* One build serves a family, whose members share their handles' types but not their file names. */
static const struct family {
    const char *name;
    const char *rank_variable; /* which its launcher sets */
    const char *libraries[3];
    const char *hint;
} families[] = {
    {"openmpi",
     "OMPI_COMM_WORLD_RANK",
     {"libmpi.so.40"},
     "install Open MPI's headers (apt-get install libopenmpi-dev), and in mpiboot's source run: "
     "make install MPICC=/path/to/its/mpicc"},
    {"mpich",
     "PMI_RANK",
     {"libmpi.so.12", "libmpich.so.12"},
     "install MPICH's headers (apt-get install libmpich-dev), and in mpiboot's source run: "
     "make install MPICC=/path/to/its/mpicc"},
};

/* Global, for the module and for Open MPI's plug-ins. Nothing is ever unloaded. */
static bool open_library(const struct family *family, const char *folder, int flags)
{
    char path[PATH_MAX];
    for (const char *const *name = family->libraries; *name; name++) {
        snprintf(path, sizeof path, "%s%s", folder, *name);
        if (dlopen(path, RTLD_NOW | RTLD_GLOBAL | flags))
            return true;
    }
    return false;
}

/* The MPI that the caller has loaded, else the launcher's own, else the system's. */
static int load_mpi(const struct family **chosen, mpiboot_error **err)
{
    *chosen = families;
    for (size_t i = COUNT(families); i-- > 0;)
        if (getenv(families[i].rank_variable))
            *chosen = &families[i];
    for (size_t i = 0; i < COUNT(families); i++) {
        if (open_library(&families[i], "", RTLD_NOLOAD)) {
            *chosen = &families[i];
            return MPIBOOT_OK;
        }
    }

    static const char *const beside[] = {"/../lib/", "/../lib64/", "/../lib/release/"};
    const char *launcher_dir = getenv_nonblank(MPI_DIR_VARIABLE);
    for (size_t i = 0; launcher_dir && i < COUNT(beside); i++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s", launcher_dir, beside[i]);
        if (open_library(*chosen, folder, 0))
            return MPIBOOT_OK;
    }
    if (open_library(*chosen, "", 0))
        return MPIBOOT_OK;
    return fail(err, MPIBOOT_E_SYSTEM, "put MPI's lib folder in LD_LIBRARY_PATH",
                "cannot load MPI: %s", dlerror());
}

static const struct module *load(mpiboot_error **err)
{
    const struct family *family;
    struct buf path = {0};
    const struct module *module = NULL;
    if (helpers_find(getenv_nonblank("MPIBOOT_HELPER_DIR"), &path, err) == MPIBOOT_OK &&
        load_mpi(&family, err) == MPIBOOT_OK) {
        buf_printf(&path, "/collectives-%s.so", family->name);
        void *handle = dlopen(buf_str(&path), RTLD_NOW);
        if (!(module = handle ? dlsym(handle, MODULE_SYMBOL) : NULL)) {
            error_set(err, MPIBOOT_E_SYSTEM, family->hint,
                      "the collectives are not built for this MPI: %s", dlerror());
        } else if (module->abi != MODULE_ABI) {
            error_set(err, MPIBOOT_E_SYSTEM, family->hint, "%s is from another version of mpiboot",
                      buf_str(&path));
            module = NULL;
        }
    }
    buf_free(&path);
    return module;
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
    mpiboot_error *error = NULL;
    const struct module *module = load(&error);
    if (!module) {
        int code = mpiboot_error_code(error);
        error_pass(err, error);
        return code;
    }

    struct demo_request request = {promised("WORLD_SIZE"), promised("GROUP_WORLD_SIZE"), on_passed,
                                   &(struct listener){listener, data}, ""};
    if (module->run_demos(&request))
        return MPIBOOT_OK;
    return fail(err, MPIBOOT_E_WRONG, NULL, "%s", request.failure);
}
