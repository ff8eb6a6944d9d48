/* The helper programs and objects, which are installed in a folder beside the library. */
#pragma once

#include "base/buf.h"
#include "mpiboot.h"

#define HELPER_SUPERVISOR "mpiboot-supervisor"
#define HELPER_KEEPER "mpiboot-keeper"
#define HELPER_LOGS "mpiboot-logs"
#define HELPER_RSH "mpiboot-rsh"
#define HELPER_PMIX "mpiboot-pmix"
#define HELPER_DEMO "mpiboot-demo"
#define HELPER_BENCH "mpiboot-bench"
#define HELPER_SHIM "hostname.so"
#define HELPER_ONE_ADDRESS "one_address.so"
#define HELPER_PYTHON "python"

/* The supervisor's descriptors from the library: messages, and signals as one byte each. */
enum { CALLER_FD = 3, SIGNALS_FD = 4 };

/* What mpiboot-logs does with a rank's stream. */
enum log_way { LOG_SHOWN = 's', LOG_HIDDEN = 'h', LOG_TO_FILE = 'f', LOG_TO_BOTH = 'b' };

/* The PMIx helper's descriptor for its worker's messages. */
enum { PMIX_WORKER_FD = 3 };

/* The exit status of a guard that had to kill its supervisor. */
enum { SUPERVISOR_STUCK = 124 };

/* These tell a rank its launcher's folder and family, so that the demos load the same MPI. */
#define MPI_FAMILY_VARIABLE "MPIBOOT_LAUNCHER_FAMILY"
#define MPI_DIR_VARIABLE "MPIBOOT_LAUNCHER_DIR"

/* Tells a rank its host's name in the list, which the system's name need not be. */
#define LISTED_NAME_VARIABLE "MPIBOOT_HOST"

/* The variable that leads a helper to its supervisor's folder, and the sockets in that. */
#define SCRATCH_VARIABLE "_MPIBOOT_SCRATCH"
#define KEEPER_SOCKET "keepers"
#define RSH_SOCKET "rsh"

/* Connects a helper to one of those sockets. Returns -1 with errno. */
int helper_connect(const char *socket_name);

/* Finds the helpers' folder, as an absolute path. `given` is the user's choice, or NULL. */
int helpers_find(const char *given, struct buf *dir, mpiboot_error **err);
