/* Finding the program on this host, and saying why it cannot be started. */
#pragma once

#include "base/strv.h"
#include "proto/message.h"

/* These three may block, so only a check calls them. A fault's reason is put in `text`. */
bool directory_check(const char *directory, const char *host, struct fault *fault,
                     struct buf *text);
/* Finds the program as the ranks would. */
bool program_find(const char *program, const char *search_path, const char *directory,
                  const char *host, struct buf *path, struct fault *fault, struct buf *text);
/* Adds the interpreter that a file's #! line names, if it has one. */
void program_interpreter(const char *path, struct buf *out);

/* `exists`: the program's own file is known to be there. */
struct fault program_fault(const char *program, bool exists, const char *host, int error,
                           struct buf *text);
/* If the first word is an interpreter, the script that it is given, or "". Otherwise NULL. */
const char *program_script(const struct strv *words);
/* The script, if it is a Python one. Otherwise NULL. */
const char *program_python_script(const struct strv *words);
/* The top-level package of `python -m`, for the caller to free. Otherwise NULL. */
char *program_module(const struct strv *words);
