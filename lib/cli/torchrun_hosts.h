#pragma once

#include "cli/torchrun_flags.h"

/* Sets the options that find the other hosts. Returns 0, or a status after complaining. */
int torchrun_set_hosts(mpiboot_config *config, const struct torchrun_line *line);
