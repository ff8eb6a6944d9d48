/* Strict readers for the values that people type. Each returns false for anything else. */
#pragma once

#include "base/common.h"

bool parse_int(const char *text, int64_t min, int64_t max, int64_t *out);
bool parse_bool(const char *text, bool *out);
/* Seconds, with an optional fraction and an optional unit of ms, s, m, h or d. */
bool parse_duration(const char *text, int64_t *ms);
/* Bytes, with an optional fraction and an optional unit of K, M or G, which are powers of 1024. */
bool parse_size(const char *text, int64_t *bytes);
/* Reads a list such as "0,4-7", and says whether `number` is in it. */
bool parse_ranges(const char *text, int64_t number, bool *found);
/* Reads torchrun's "3" or "0:1,1:2", and gives a local rank's bits: 1 is stdout, and 2 stderr. */
bool parse_streams(const char *text, int64_t local_rank, int64_t *bits);
/* A signal's number, or its name in any case, with or without SIG: 15, term, SIGRTMIN+1. */
bool parse_signal(const char *text, int64_t *signo);
