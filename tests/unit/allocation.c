/* Failing allocations on demand. The linker sends our own code's calls here, with --wrap. */
#include "unit.h"

#include <errno.h>

/* NOLINTBEGIN: the linker chooses these names */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);
char *__wrap_strdup(const char *text);
char *__wrap_strndup(const char *text, size_t size);

static long countdown; /* to the one that fails; 0 when none is to */

static bool is_doomed(void)
{
    if (!countdown || --countdown)
        return false;
    errno = ENOMEM;
    return true;
}

void *__wrap_malloc(size_t size)
{
    return is_doomed() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return is_doomed() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return is_doomed() ? NULL : __real_realloc(old, size);
}

char *__wrap_strdup(const char *text)
{
    return is_doomed() ? NULL : __real_strdup(text);
}

char *__wrap_strndup(const char *text, size_t size)
{
    return is_doomed() ? NULL : __real_strndup(text, size);
}
/* NOLINTEND */

void fail_each_allocation(int (*attempt)(mpiboot_error **err))
{
    long refused = 0;
    for (long nth = 1;; nth++) {
        mpiboot_error *error = NULL;
        countdown = nth;
        int rc = attempt(&error);
        bool reached = countdown == 0;
        countdown = 0;

        CHECK_NUMBER(error != NULL, rc < 0);
        mpiboot_error_free(error);
        refused += rc < 0;
        if (!reached) {
            CHECK_NUMBER(rc, MPIBOOT_OK);
            break;
        }
    }
    CU_ASSERT(refused > 0);
}
