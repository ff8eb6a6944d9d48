/* The one place where a launch looks at the machine. */
#include "mpirun/dialect.h"

#include "base/env.h"
#include "sys/file.h"

static bool is_installed(const struct circumstances *given, const char *program)
{
    struct buf path = {0};
    bool found = find_program(program, env_get(given->env, "PATH"), NULL, &path) == 0;
    buf_free(&path);
    return found;
}

int launch_survey(struct circumstances *given, mpiboot_error **err)
{
    given->machine = machine_survey("");
    given->has_smddprun = is_installed(given, "smddprun");
    given->has_smddpmprun = is_installed(given, "smddpmprun");
    return dialect_choose(&given->dialect, given->config, err);
}
