/*
 * What people read of a running job. Each view is made from the JSON that programs get, so the two
 * cannot differ. That JSON may come from another user's job, so all its text is cleaned.
 */
#pragma once

#include "base/json.h"
#include "base/strv.h"

enum { VIEW_WIDTH = 80 };

/* One job in detail, or a list of several. */
void view_status(const json_t *status, struct buf *out);
void view_stacks(const json_t *stacks, int width, struct buf *out);

/* wording.c */
/* Adds rising numbers as "rank 3" or "ranks 0-3,7". A long list ends with a count of the rest. */
void view_ranks(const json_t *ranks, struct buf *out);
/* Adds the first few of a list of names. */
void view_names(const json_t *names, struct buf *out);
/* Adds clean lines of that width, with those after the first indented. */
void view_paragraph(struct buf *out, int width, int indent, const char *fmt, ...) PRINTF(4);
/* Adds a clean cell for table_fitted(). */
void view_cell(struct strv *cells, const char *fmt, ...) PRINTF(2);
