/* The flags of Open MPI's and MPICH's mpirun, and what each means here. */
#pragma once

#include "cli/cli.h"

enum mpirun_kind {
    MPIRUN_OPTION,    /* sets our option `target` */
    MPIRUN_HOSTS,     /* likewise, and repeats add up */
    MPIRUN_VARIABLE,  /* NAME=VALUE or NAME; in MPICH's spelling also NAME VALUE */
    MPIRUN_PER_HOST,  /* mpirun gets it, and it tells how many ranks a host has */
    MPIRUN_MAPPING,   /* mpirun gets it, and it may tell that */
    MPIRUN_PARAMETER, /* NAME VALUE; mpirun gets it, unless it is about ssh */
    MPIRUN_STDIN,
    MPIRUN_PREFIX,
    MPIRUN_PASSED, /* mpirun gets it */
    MPIRUN_IGNORED,
    MPIRUN_REFUSED, /* `target` says why */
};

struct mpirun_flag {
    const char *names; /* with blanks between; each may have one dash or two */
    enum mpirun_kind kind;
    const char *value_name; /* NULL for a switch */
    const char *target;
};

/* NULL if the argument is no flag that is known. */
const struct mpirun_flag *mpirun_find_flag(const char *arg);
bool mpirun_flag_at(size_t index, struct own_flag *out);
