/* Preloaded where the system's name for a host is not the job's, to answer with the job's. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT int gethostname(char *name, size_t size);
EXPORT int __gethostname_chk(char *name, size_t size, size_t room); // NOLINT: glibc's name

int gethostname(char *name, size_t size)
{
    struct utsname system;
    const char *answer = getenv("MPIBOOT_HOSTNAME");
    if (!answer || !*answer) {
        if (uname(&system) < 0)
            return -1;
        answer = system.nodename;
    }

    size_t needed = strlen(answer) + 1;
    memcpy(name, answer, needed < size ? needed : size);
    if (needed <= size)
        return 0;
    errno = ENAMETOOLONG;
    return -1;
}

/* What a program built with _FORTIFY_SOURCE calls instead. */
int __gethostname_chk(char *name, size_t size, size_t room) // NOLINT
{
    return gethostname(name, size < room ? size : room);
}
