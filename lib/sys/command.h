/* A child process as a stream: its stdin and stdout carry the bytes, and its stderr the remarks. */
#pragma once

#include "sys/stream.h"

/*
 * `argv[0]` is its path, and `deaf` is as for spawn(). It has no terminal to prompt on. Closing the
 * stream kills it. NULL with errno.
 */
struct stream *stream_from_command(struct loop *loop, char *const *argv, bool deaf);
