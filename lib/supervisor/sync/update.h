/* Bringing a worker's folder into line with a manifest. It is for an offloaded child. */
#pragma once

#include "sync/manifest.h"

enum difference {
    ENTRY_SAME = '=',
    ENTRY_SHARED = '&', /* the folder is the leader's own, so it is not even compared */
    ENTRY_WANTED = '+',
    ENTRY_DISPLACES = '*', /* it is wanted, in place of a file that --sync did not put there */
    ENTRY_KEPT = '!',      /* it differs, but has been written since the launch */
};

/* `folder` may be -1, for one that is not there. The launch is in ms of the wall clock. */
enum difference update_compare(int folder, const struct entry *entry, int64_t launch_ms);
/* Whether a package that the manifest lacks would be imported in place of this entry's module. */
bool update_is_shadowed(int folder, const struct manifest *manifest, const struct entry *entry);
/* Replaces the file at one stroke. It follows no symbolic link. Returns -1 with errno. */
int update_write(int folder, const struct entry *entry, struct span contents);
