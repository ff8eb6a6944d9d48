/*
 * The leader's record of the user's code, as it was at the launch: the checksums of the Python
 * sources, for the workers to compare, and with --sync a snapshot for them to fetch from.
 */
#pragma once

#include "leader/engine.h"

/* It lasts as long as the process. */
struct code *code_new(const struct leader_engine_context *context);
/* Calls `on_read`, perhaps at once, or raises a fault. */
void code_read(struct code *code, loop_fn *on_read, void *arg);
/* Gives up reading, if it is doing so, and adds what it was waiting for. */
void code_abandon(struct code *code, struct buf *waiting_for);
void code_describe(const struct code *code, struct job_spec *spec);
/* Takes a worker's SYNC_READ or SYNCED. The job `began` then, perhaps under an earlier leader. */
void code_serve(struct code *code, const struct member *member, const struct message *message,
                int64_t began);
/* An attempt's ranks are about to start. */
void code_note_start(struct code *code);
