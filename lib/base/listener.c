#include "base/listener.h"

#include "base/buf.h"

void notify(const struct listener *listener, const mpiboot_event *event)
{
    if (listener->fn)
        listener->fn(event, listener->data);
}

void say(const struct listener *listener, int kind, const char *fmt, ...)
{
    if (!listener->fn)
        return;

    struct buf text = {0};
    va_list args;
    va_start(args, fmt);
    buf_vprintf(&text, fmt, args);
    va_end(args);

    mpiboot_event event = {.kind = kind, .rank = -1, .host = ""};
    event.text = buf_str(&text);
    event.size = text.len;
    if (!text.failed)
        notify(listener, &event);
    buf_free(&text);
}
