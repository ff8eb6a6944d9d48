/* Preloaded into ranks, this spoils one bit of what the MPI call named in CORRUPT delivers. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int spoil(int rc, const char *call, void *received)
{
    const char *chosen = getenv("CORRUPT");
    if (chosen && strcmp(chosen, call) == 0) {
        *(char *)received ^= 1;
        printf("spoiling %s\n", call);
    }
    return rc;
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    return spoil(PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                               recvtype, source, recvtag, comm, status),
                 "Sendrecv", recvbuf);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    return spoil(PMPI_Bcast(buffer, count, datatype, root, comm), "Bcast", buffer);
}

int MPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
               int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return spoil(
        PMPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm),
        "Gather", recvbuf);
}

/* Only the large message, to show that it is checked too. */
int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    int rc = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
    return count > 1 ? spoil(rc, "Allreduce", (char *)recvbuf + count) : rc;
}
