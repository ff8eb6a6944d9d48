/*
 * Telling whether a host's Python sources are the leader's. Both functions block,
 * so they are for an offloaded child.
 */
#pragma once

#include "base/strv.h"

/* Packs the checksums of the sources beside a Python `script`, or else of a top-level `module`. */
void sources_list(const char *python, const char *script, const char *module, struct buf *out);
/* Says how the files that this host has, from `directory`, compare with that list. */
void sources_compare(struct span list, const char *directory, struct buf *out);
