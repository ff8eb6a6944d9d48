/* Telling from its stack whether a rank is waiting for other ranks. */
#pragma once

#include "inspect/stack.h"

struct wait {
    char name[48]; /* such as "all_reduce" or "MPI_Barrier"; "" if the rank is not waiting */
    size_t frame;  /* the outermost that is part of the wait; 0 if none is */
};

/* `is_running` says that the thread has a CPU, or wants one. */
struct wait wait_of(const struct stack *stack, bool is_running);
/*
 * mpi4py holds the GIL in a few calls that wait, so the hook cannot say that it is in one. Returns
 * the name of such a call in a line of source, or "".
 */
const char *wait_in_source(struct span line);
/* Whether two names mean the same operation, as "Barrier" and "MPI_Barrier" do. */
bool wait_is_same(const char *a, const char *b);
