/* Which of a folder's files --sync takes. It blocks, so it is for an offloaded child. */
#pragma once

#include "base/strv.h"
#include "mpiboot.h"

enum { MAX_SYNCED_FILES = 100000 };

/*
 * Adds the paths, within the absolute `folder`, of what git does not ignore. It may stop once there
 * are too many. `scratch` is a private folder.
 */
int listing_make(struct strv *paths, const char *folder, const char *scratch, mpiboot_error **err);
