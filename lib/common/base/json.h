/* The few things that every user of jansson here needs. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Consumes `value`, and returns its text for the caller to free. NULL in gives NULL out. */
char *js_finish(json_t *value, size_t flags);
/* Appends and consumes `item`. If it cannot, the array is released and set to NULL. */
void js_push(json_t **array, json_t *item);
/* A string of whatever the bytes are, made into one clean line. */
json_t *js_text(const char *text);
json_t *js_seconds(int64_t ms);
/* An object's number, or 0. */
double js_number(const json_t *object, const char *key);
json_int_t js_integer(const json_t *object, const char *key);
/* An object's string, or "". */
const char *js_field(const json_t *object, const char *key);
