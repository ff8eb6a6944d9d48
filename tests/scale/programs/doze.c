/*
 * Preloaded into ranks, so that they sleep while they wait for each other. MPI spins, or polls ten
 * thousand times a second, and hundreds of ranks that do so on a few CPUs leave none for the rest.
 */
#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { SHORTEST_US = 30000, US_PER_S = 1000000 };

int usleep(useconds_t useconds)
{
    long us = useconds < SHORTEST_US ? SHORTEST_US : useconds;
    return nanosleep(&(struct timespec){us / US_PER_S, us % US_PER_S * 1000}, NULL);
}

int sched_yield(void)
{
    usleep(0);
    return 0;
}
