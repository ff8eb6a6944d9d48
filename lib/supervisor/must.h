/*
 * A supervisor's process is ours, so running out of memory simply ends it. The guard cleans up, and
 * the other hosts see the link close.
 */
#pragma once

#include "base/strv.h"
#include "job/outcome.h"

/* Ends the process if `memory` is NULL, or the buffer or list ran out of it. */
void *must(void *memory) __attribute__((returns_nonnull));
struct span must_span(const struct buf *buf);
char *const *must_items(const struct strv *list);
void outcome_keep(struct outcome *outcome, const struct final *final);
/* Packs a list into `storage`, for a message. */
struct span packed(const struct strv *list, struct buf *storage);
