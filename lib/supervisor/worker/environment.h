/* The variables of the ranks, and of whatever else the worker starts. */
#pragma once

#include "sys/address.h"
#include "worker/job.h"

#define HOSTNAME_VARIABLE "MPIBOOT_HOSTNAME"          /* read by lib/rank/shim/hostname.c */
#define ERROR_FILE_VARIABLE "TORCHELASTIC_ERROR_FILE" /* where PyTorch's @record writes */

/* What the ranks of one attempt have in common. */
struct rank_template {
    struct go go; /* only its numbers are kept */
    struct address_text master_address;
    struct strv argv;
    struct strv variables; /* a task's, over all others */
    struct buf directory, path;
};

struct rank_place {
    int64_t rank, local_rank, local_ranks;
};

/* How to start one rank. Its variables are changes to the host's own, as in `struct run`. */
struct rank_command {
    const struct rank_template *shared;
    struct strv changes, defaults;
    bool has_input;
    const char *lifeline; /* see sys/lifeline.h; or NULL */
    const char *cpus;     /* to bind it to, or "" */
};

/* Takes on the variables and limits that the leader gives a pushed host. */
void environment_inherit(struct worker_job *job, const struct job_spec *spec);
/* The host's own variables with the job's, before any that are resolved for the host or a rank. */
void environment_for_job(const struct worker_job *job, struct strv *env);
/* A variable that every rank gets, or NULL. `shared` is NULL outside an attempt. */
const char *ranks_variable(const struct worker_job *job, const struct rank_template *shared,
                           const char *name);
/* Fills in the command's variables. `hook_pipe` is the path for the Python hook, or NULL. */
void environment_for_rank(const struct worker_job *job, const struct rank_place *place,
                          const char *hook_pipe, struct rank_command *command);
/* Has the rank preload one of our helpers, or else `replacement` if that is not NULL. */
void environment_add_preload(const struct worker_job *job, struct rank_command *command,
                             const char *helper, const char *replacement);
void environment_prepend_helper(const struct worker_job *job, struct strv *env, const char *name,
                                const char *helper);
