/* Rank 1 never reaches the barrier. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void read_shard(void)
{
    pause();
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
    if (rank == 1)
        read_shard();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
