/* Telling whether a host's Python sources are the leader's. */
#pragma once

#include "base/strv.h"

/* Both `script` and `module` are NULL if the command runs no Python file that can be told. */
struct python_program {
    const char *interpreter; /* NULL for a script that is run by its #! line */
    const char *script;
    const char *module; /* of -m */
    bool is_wrapped;    /* another program starts the interpreter, such as env or numactl */
};

bool is_python_source(const char *name);

/* The next two block, so they are for an offloaded child. */

/* Packs the checksums of the sources beside the script, or of the module's top-level package. */
void sources_list(struct python_program program, struct buf *out);
/* Says how the files that this host has, from `directory`, compare with that list. */
void sources_compare(struct span list, const char *directory, struct buf *out);
