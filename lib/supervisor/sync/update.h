/* Bringing a worker's folder into line with a manifest. It is for an offloaded child. */
#pragma once

#include "sync/manifest.h"

enum difference {
    ENTRY_SAME = '=',
    ENTRY_SHARED = '&', /* the folder is the leader's own, so it is not even compared */
    ENTRY_WANTED = '+',
    ENTRY_KEPT = '!', /* it differs, but the job may have written it */
};

/* `folder` may be -1, for one that is not there. `job_began` is 0 if no rank has run yet. */
enum difference update_compare(int folder, const struct entry *entry, time_t job_began);
/* Replaces the file at one stroke. It follows no symbolic link. Returns -1 with errno. */
int update_write(int folder, const struct entry *entry, struct span contents);
