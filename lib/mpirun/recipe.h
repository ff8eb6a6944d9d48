/* The pieces that profiles are made of. */
#pragma once

#include "mpirun/launch.h"

/* Adds defaults from words with single spaces between, as a recipe is usually written. */
void recipe_add(struct launch *launch, const char *words);
/* --host and -np. */
void recipe_add_hosts(struct launch *launch, bool with_counts);
/* Keeps one of MPI's networks, "btl" or "oob", to the interface, if there is one. */
void recipe_add_interface(struct launch *launch, const char *network);
/* The same for a library's variable, such as NCCL_SOCKET_IFNAME. */
void recipe_add_interface_variable(struct launch *launch, const char *name);
/* Passes a variable on, if it is set. */
void recipe_forward(struct launch *launch, const char *name);
/* The port, key and user that were given for ssh. */
void recipe_add_ssh_options(struct launch *launch);

/* Whether the toolkit sets EFA's variables for a type, and whether its EFA can do RDMA reads. */
enum { EFA_IN_TOOLKIT = 1, EFA_RDMA = 2 };
/* Those bits, or 0 for any other type. */
int instance_efa(const char *type);
