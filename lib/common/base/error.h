/* Making errors. Each function returns the code, so that a failure reads `return fail(...)`. */
#pragma once

#include "base/common.h"
#include "mpiboot.h"

/* The exit statuses in docs/reference/exit-statuses.md, other than a rank's own. */
enum {
    STATUS_BAD_INPUT = 2,
    STATUS_TIMEOUT = 124,
    STATUS_FAULT = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128,
};

/* `hint` may be NULL. Both texts become one clean line, since they may quote input. */
void error_set(mpiboot_error **err, int code, const char *hint, const char *fmt, ...) PRINTF(4);
void error_set_nomem(mpiboot_error **err);
/* Gives the error the status of a job that this signal stopped. */
void error_set_signal(mpiboot_error *error, int signo);

/* Macros, so that the compiler and the analyser can see that the result is negative. */
#define fail(err, code, ...) (error_set((err), (code), __VA_ARGS__), (code))
#define fail_invalid(err, ...) fail((err), MPIBOOT_E_INVALID, __VA_ARGS__)
#define fail_system(err, ...) fail((err), MPIBOOT_E_SYSTEM, NULL, __VA_ARGS__)
#define fail_nomem(err) (error_set_nomem(err), MPIBOOT_E_NOMEM)

/* Moves `error` into `*err`, or frees it if that is taken or unwanted. */
void error_pass(mpiboot_error **err, mpiboot_error *error);
