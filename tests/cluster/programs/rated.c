/*
 * With RATE defined, a library, of which a sweep chooses one build. Without, a program that prints
 * the library's rate in a table like nccl-tests', a little higher in each run.
 */
double library_rate(void);

#ifdef RATE
double library_rate(void)
{
    return RATE;
}
#else
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *rank = getenv("RANK");
    if (argc != 2 || !rank || strcmp(rank, "0") != 0)
        return 0;
    FILE *tally = fopen(argv[1], "a");
    if (!tally)
        return 1;
    fputc('x', tally);
    double rate = library_rate() + (double)ftell(tally);
    fclose(tally);

    puts("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong");
    for (long size = 1L << 20; size <= 1L << 30; size <<= 5) {
        double time = (double)size / rate / 1e3;
        printf("%ld %ld float sum -1 %.2f %.2f %.2f 0 %.2f %.2f %.2f 0\n", size, size / 4, time,
               rate, rate, time / 2, rate * 2, rate * 2);
    }
    return 0;
}
#endif
