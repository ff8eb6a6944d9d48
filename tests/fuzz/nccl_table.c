/* libFuzzer target: whatever ranks print gives sound readings, which every format can show. */
#include "base/text.h"
#include "sweep/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Chance would take long to find a header and a row, so the first byte chooses a beginning. */
static const char *const beginnings[][2] = {
    {"", ""},
    {"# size count type redop root time algbw busbw #wrong time algbw busbw #wrong",
     "     8     2 float sum -1"},
    {"# size count type time algbw busbw error", "8 2 float 1.5 2.5 3.5 0"},
    {"# bytes N type op time algbw busbw res", "      8 2 char sumhost:1:2 [0] NCCL INFO"},
};

static void show(const struct results *results)
{
    struct buf text = {0};
    sweep_table(results, &text);
    sweep_csv(results, &text);
    sweep_svg(results, &text);
    json_t *json = sweep_json(results);
    if (!json || text.failed)
        abort();
    json_decref(json);
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader reader = {0};
    for (size_t i = 0; size && i < 2; i++)
        reader_add(&reader, span_of(beginnings[*data % COUNT(beginnings)][i]));
    for (size_t at = 1, len; at < size; at += len + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        len = end ? (size_t)(end - data) - at : size - at;
        reader_add(&reader, (struct span){(const char *)data + at, len});
    }
    reader_finish(&reader);
    for (size_t i = 0; i < reader.count; i++) {
        const struct reading *reading = &reader.readings[i];
        if (reading->bytes < 0 || !(reading->time_us >= 0) || !(reading->busbw >= 0))
            abort();
    }

    /* Showing takes far longer than reading, so it is left to inputs that added something. */
    if (reader.count > 1) {
        struct results results = {.repeats = 1};
        variants_add(&results.variants, "base");
        results_add(&results, 0, 0, &reader);
        results_compare(&results);
        show(&results);
        results_free(&results);
    }
    reader_free(&reader);
    return 0;
}
