/* Finding the program on this host, and saying why it cannot be started. */
#pragma once

#include "base/strv.h"
#include "proto/message.h"
#include "sync/sources.h"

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
/* The Python code that the command runs, as far as its words tell. */
struct python_program program_python(const struct strv *words);
