/* allreduce [COUNT]: does one allreduce and checks it; then times COUNT more, in seconds each. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int count_ranks(void)
{
    int one = 1;
    int sum = 0;
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    /* A rank that is alone was not started as part of a job. */
    if (size < 2 || count_ranks() != size)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);

    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    double began = MPI_Wtime();
    for (long i = 0; i < count; i++)
        count_ranks();
    if (count && rank == 0)
        printf("each took %.9f\n", (MPI_Wtime() - began) / (double)count);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
