#include "job/outcome.h"

#include "base/error.h"
#include "base/text.h"
#include "hosts/sagemaker.h"
#include "sys/file.h"

#include <errno.h>

#define TERMINATION_LOG "/dev/termination-log"

enum { MAX_TEXT = 1 << 20, MAX_USERS_FILE = 64 << 20 };

static size_t add_text(struct buf *storage, const char *text)
{
    size_t at = storage->len;
    text_add_clean(storage, span_of(text ? text : ""), MAX_TEXT);
    buf_putc(storage, '\0');
    return at;
}

bool outcome_set(struct outcome *outcome, const struct final *from)
{
    struct buf storage = {0};
    size_t cause = add_text(&storage, from->cause);
    size_t reason = add_text(&storage, from->reason);
    size_t hint = add_text(&storage, from->hint);
    size_t report = storage.len;
    buf_puts(&storage, from->report ? from->report : "");
    int64_t status = from->status >= 0 && from->status <= UINT8_MAX ? from->status : STATUS_FAULT;

    char *texts = buf_take(&storage);
    if (!texts)
        return false;
    free(outcome->storage);
    outcome->storage = texts;
    outcome->final =
        (struct final){status, texts + cause, texts + reason, texts + hint, texts + report};
    return true;
}

void outcome_free(struct outcome *outcome)
{
    free(outcome->storage);
    *outcome = (struct outcome){0};
}

struct final final_of_error(const mpiboot_error *error)
{
    int status = mpiboot_error_status(error);
    const char *cause = status == STATUS_FAULT ? CAUSE_LAUNCHER : CAUSE_INPUT;
    return (struct final){status, cause, mpiboot_error_message(error), mpiboot_error_hint(error)};
}

const char *result_of(const struct final *final)
{
    if (same(final->cause, CAUSE_SIGNAL) || same(final->cause, CAUSE_TIME_LIMIT))
        return "stopped";
    return final->status == 0 ? "succeeded" : "failed";
}

json_t *report_new(const struct final *final)
{
    return json_pack("{si ss si ss ss ss ss}", "version", REPORT_VERSION, "outcome",
                     result_of(final), "status", (int) final->status, "cause", final->cause,
                     "reason", final->reason, "hint", final->hint, "mpiboot", MPIBOOT_VERSION);
}

char *report_finish(json_t *report)
{
    char *text = json_finish(report, JSON_INDENT(2));
    char *lines = text ? format("%s\n", text) : NULL;
    free(text);
    return lines;
}

static void warn_unwritten(const struct listener *listener, const char *path)
{
    say(listener, MPIBOOT_EVENT_WARNING, "cannot write %s: %s", path, strerror(errno));
}

/* Platforms show only the start of the file, so ours goes first and the program's words follow. */
static void put_failure_first(const char *path, const struct final *final,
                              const struct listener *listener)
{
    struct buf text = {0};
    buf_printf(&text, "%s\n", final->reason);
    if (*final->hint)
        buf_printf(&text, "hint: %s\n", final->hint);
    if ((file_read(path, &text, MAX_USERS_FILE) < 0 && errno != ENOENT) || text.failed ||
        file_write(path, buf_span(&text)) < 0)
        warn_unwritten(listener, path);
    buf_free(&text);
}

void outcome_publish(const struct final *final, const mpiboot_config *config,
                     const struct listener *listener)
{
    const char *path = config_text(config, OPT_REPORT);
    if (path && file_write(path, span_of(final->report)) < 0)
        warn_unwritten(listener, path);
    if (final->status == 0)
        return;

    if (on_sagemaker()) {
        dir_make_all(sagemaker_path("output").text);
        put_failure_first(sagemaker_path("output/failure").text, final, listener);
    }
    if (file_exists(TERMINATION_LOG))
        put_failure_first(TERMINATION_LOG, final, listener);
}
