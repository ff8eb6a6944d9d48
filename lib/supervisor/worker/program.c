#include "worker/program.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "sys/file.h"
#include "worker/check.h"
#include "worker/job.h"

#include <errno.h>
#include <sys/stat.h>

#define PYTHON_SWITCHES "bBEIOPqsSuv"

static const char *hint_for(const char *program, bool exists, int error)
{
    if (error == EAGAIN)
        return HINT_PROCESSES;
    if (is_python_source(program))
        return "name its interpreter too, as in: mpiboot run -- python3 train.py";
    if (error == ENOEXEC)
        return "begin a script with a #! line, or name its interpreter";
    if (error == EACCES)
        return "make it executable with chmod +x, or name its interpreter";
    if (error != ENOENT)
        return "";
    if (looks_like_host(program))
        return HINT_COMMAS;
    return exists ? "the file is there, so the interpreter that it names is missing"
                  : "install it on every host, or give its path";
}

struct fault program_fault(const char *program, bool exists, const char *host, int error,
                           struct buf *text)
{
    buf_printf(text, "cannot start %s on %s: %s", program, host,
               error == ENOENT ? "not found" : strerror(error));
    return (struct fault){CAUSE_PROGRAM, error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
                          NO_RANK,       now_us(),
                          buf_str(text), hint_for(program, exists, error)};
}

bool directory_check(const char *directory, const char *host, struct fault *fault, struct buf *text)
{
    struct stat info;
    check_touching(directory);
    if (stat(directory, &info) < 0 || !S_ISDIR(info.st_mode)) {
        buf_printf(text, "the working directory %s does not exist on %s", directory, host);
        *fault = (struct fault){
            CAUSE_INPUT, STATUS_BAD_INPUT, NO_RANK,
            now_us(),    buf_str(text),    "make it on every host, or choose another with --wdir"};
        return false;
    }
    return true;
}

bool program_find(const char *program, const char *search_path, const char *directory,
                  const char *host, struct buf *path, struct fault *fault, struct buf *text)
{
    if (!directory_check(directory, host, fault, text))
        return false;
    if (find_program(program, search_path, directory, path) < 0) {
        *fault = program_fault(program, false, host, errno, text);
        return false;
    }
    return true;
}

static bool is_python(const char *program)
{
    const char *name = basename(program);
    return starts_with(name, "python") && !name[6 + strspn(name + 6, "0123456789.")];
}

/* What is left of a word that begins with a dash, after the dash and any of the `switches`. */
static const char *after_switches(const char *word, const char *switches)
{
    return word + 1 + strspn(word + 1, switches);
}

/* The first word after the interpreter that is no plain switch of its own; it may point to NULL. */
static char *const *skip_switches(char *const *interpreter, const char *switches)
{
    char *const *word = interpreter + 1;
    for (; *word && **word == '-' && (*word)[1]; word++) {
        const char *rest = after_switches(*word, switches);
        bool has_value = is_python(*interpreter) && (*rest == 'W' || *rest == 'X');
        bool is_mpi4py =
            is_python(*interpreter) && streq(rest, "m") && word[1] && streq(word[1], "mpi4py");
        if (is_mpi4py || (has_value && !rest[1] && word[1]))
            word++;
        else if (*rest && !has_value)
            break;
    }
    return word;
}

const char *program_script(const struct strv *words)
{
    const char *name = basename(words->items[0]);
    bool is_shell = word_is_among(name, "sh bash dash zsh");
    if (!is_python(name) && !is_shell && !word_is_among(name, "perl julia Rscript"))
        return NULL;
    const char *word = *skip_switches(words->items, is_python(name) ? PYTHON_SWITCHES
                                                    : is_shell      ? "elux"
                                                                    : "");
    return word && *word != '-' ? word : ""; /* an option may take a value, or the code itself */
}

struct python_program program_python(const struct strv *words)
{
    char *const *python = words->items;
    if (is_python_source(*python))
        return (struct python_program){.script = *python};
    while (*python && !is_python(*python))
        python++;
    char *const *word = *python ? skip_switches(python, PYTHON_SWITCHES) : python;
    struct python_program found = {*python, .is_wrapped = python != words->items};
    const char *option = *word && **word == '-' ? after_switches(*word, PYTHON_SWITCHES) : NULL;
    if (option && *option == 'm')
        found.module = option[1] ? option + 1 : word[1];
    else if (*word && !option && is_python_source(*word))
        found.script = *word;
    return found;
}

void program_interpreter(const char *path, struct buf *out)
{
    struct buf start = {0};
    struct strv words = {0};
    file_read(path, &start, 0);
    if (starts_with(buf_str(&start), "#!")) {
        buf_truncate(&start, strcspn(buf_str(&start), "\n"));
        strv_split(&words, buf_str(&start) + 2, " \t");
    }
    size_t at = 0;
    if (words.count && streq(basename(words.items[0]), "env"))
        for (at++; at < words.count && (*words.items[at] == '-' || strchr(words.items[at], '='));)
            at++;
    if (at < words.count)
        buf_puts(out, words.items[at]);
    strv_free(&words);
    buf_free(&start);
}
