#include "worker/program.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "sys/file.h"
#include "worker/check.h"
#include "worker/job.h"

#include <errno.h>
#include <sys/stat.h>

#define PYTHON_SWITCHES "bBEIOsu"

static const char *hint_for(const char *program, bool exists, int error)
{
    const char *dot = strrchr(program, '.');
    if (error == EAGAIN)
        return HINT_PROCESSES;
    if (dot && streq(dot, ".py"))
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

static bool is_python(const struct strv *words)
{
    const char *name = basename(words->items[0]);
    return starts_with(name, "python") && !name[6 + strspn(name + 6, "0123456789.")];
}

/* The first word that is no plain switch of the interpreter's; it may point to NULL. */
static char *const *skip_switches(const struct strv *words, const char *switches)
{
    char *const *word = words->items + 1;
    for (; *word; word++) {
        bool has_value =
            is_python(words) && word[1] &&
            (word_is_among(*word, "-W -X") || (streq(*word, "-m") && streq(word[1], "mpi4py")));
        bool is_plain = **word == '-' && (*word)[1] && !(*word)[1 + strspn(*word + 1, switches)];
        if (has_value)
            word++;
        else if (!is_plain)
            break;
    }
    return word;
}

const char *program_script(const struct strv *words)
{
    const char *name = basename(words->items[0]);
    bool is_shell = word_is_among(name, "sh bash dash zsh");
    if (!is_python(words) && !is_shell && !word_is_among(name, "perl julia Rscript"))
        return NULL;
    const char *word = *skip_switches(words, is_python(words) ? PYTHON_SWITCHES
                                             : is_shell       ? "elux"
                                                              : "");
    return word && *word != '-' ? word : ""; /* an option may take a value, or the code itself */
}

const char *program_python_script(const struct strv *words)
{
    const char *script = is_python(words) ? program_script(words) : words->items[0];
    const char *dot = strrchr(script, '.');
    return dot && streq(dot, ".py") ? script : NULL;
}

char *program_module(const struct strv *words)
{
    char *const *word = skip_switches(words, PYTHON_SWITCHES);
    if (!is_python(words) || !*word || !starts_with(*word, "-m"))
        return NULL;
    const char *name = (*word)[2] ? *word + 2 : word[1];
    return name ? xstrndup(name, strcspn(name, ".")) : NULL;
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
