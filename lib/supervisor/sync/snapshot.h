/* The leader's side of --sync, as far as it touches files. It is for an offloaded child. */
#pragma once

#include "sync/manifest.h"

/* Reads an absolute `folder` of at most `limit` bytes. */
int snapshot_take(const char *folder, int64_t limit, const char *scratch, struct buf *identity,
                  struct buf *manifest, struct buf *contents, mpiboot_error **err);
/* Names the code in the folder that is no longer as a manifest's `text` has it. */
void snapshot_name_edits(const char *folder, struct span text, struct buf *out);
