#include "supervisor/must.h"

#include "base/error.h"

#include <stdio.h>
#include <unistd.h>

void *must(void *memory)
{
    if (!memory) {
        fputs("mpiboot: the supervisor ran out of memory\n", stderr);
        _exit(STATUS_FAULT);
    }
    return memory;
}

struct span must_span(const struct buf *buf)
{
    must(buf->failed ? NULL : "");
    return buf_span(buf);
}

char *const *must_items(const struct strv *list)
{
    must(list->failed ? NULL : "");
    return strv_items(list);
}

struct span packed(const struct strv *list, struct buf *storage)
{
    strv_pack(list, storage);
    return must_span(storage);
}

void outcome_keep(struct outcome *outcome, const struct final *final)
{
    must(outcome_set(outcome, final) ? outcome : NULL);
}
