#include "base/json.h"

#include "base/clock.h"
#include "base/text.h"

static int collect(const char *data, size_t size, void *text)
{
    buf_add(text, data, size);
    return 0;
}

/* json_dumps() is avoided: its result belongs to whatever allocator the caller gave jansson. */
char *js_finish(json_t *value, size_t flags)
{
    struct buf text = {0};
    if (!value || json_dump_callback(value, collect, &text, flags | JSON_REAL_PRECISION(12)) < 0)
        text.failed = true;
    json_decref(value);
    return buf_take(&text);
}

void js_push(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) < 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *js_text(const char *text)
{
    char *clean = text_clean(text, SIZE_MAX);
    json_t *string = json_string(clean);
    free(clean);
    return string;
}

json_t *js_seconds(int64_t ms)
{
    return json_real(seconds(ms));
}

const char *js_field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double js_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_int_t js_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}
