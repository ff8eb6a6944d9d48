/* The benchmark's report as text. What a report lacks is drawn as 0 or as nothing. */
#pragma once

#include "base/buf.h"
#include "base/json.h"

/* columns.c. These draw a collective's table, in nccl-tests' layout. */
void draw_header(struct buf *out, const json_t *report);
void draw_row(struct buf *out, const json_t *row);
void draw_footer(struct buf *out, const json_t *report);

/* heat.c. Draws the links between hosts as two heat maps, and lists what stands out in them. */
void draw_pairs(struct buf *out, const json_t *report, bool colour);

static inline const char *string_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static inline const char *string_at(const json_t *object, const char *key)
{
    return string_of(json_object_get(object, key));
}
