/* Turning a mistyped option or value into a message that says what to type. */
#include "config/options.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/shell.h"
#include "base/text.h"

#include <inttypes.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>

enum { MAX_NESTING = 1000, MAX_SHOWN = 200 };

int option_find(const char *name, mpiboot_error **err)
{
    const char *closest = NULL;
    size_t nearest = (strlen(name) + 1) / 4 + 2;
    for (int id = 0; id < OPT_COUNT; id++) {
        const char *candidate = options[id].about.name;
        size_t distance = text_distance(name, candidate);
        if (distance == 0)
            return id;
        if (distance < nearest && !options[id].about.secret) {
            nearest = distance;
            closest = candidate;
        }
    }
    char hint[80] = "see mpiboot run --help for the options";
    if (closest)
        snprintf(hint, sizeof hint, "did you mean --%s?", closest);
    return fail_invalid(err, hint, "unknown option --%s", name);
}

static bool is_words(const char *value)
{
    struct strv words = {0};
    bool whole = shell_split(&words, value);
    strv_free(&words);
    return whole;
}

static bool is_variable(const char *value)
{
    size_t len = strcspn(value, "=* \t\n");
    return value[len] == '*' ? !value[len + 1] : len > 0 && (!value[len] || value[len] == '=');
}

/* A name is shown in tables and files, just as it was given. */
static bool is_printable(struct span name)
{
    struct buf clean = {0};
    text_add_clean(&clean, name, SIZE_MAX);
    bool printable = clean.failed || span_equals(buf_span(&clean), name);
    buf_free(&clean);
    return printable;
}

static bool is_variant(const char *value)
{
    size_t name = strcspn(value, ":=");
    const char *variable = value + name + 1;
    return name > 0 && is_printable((struct span){value, name}) &&
           (!value[name] || (value[name] == ':' && strchr(variable, '=') && is_variable(variable)));
}

static int nesting_of(const char *pattern)
{
    int deepest = 0;
    for (int depth = 0; *pattern; pattern++) {
        if (*pattern == '\\' && pattern[1])
            pattern++;
        else if (*pattern == '(')
            deepest = (int)max(deepest, ++depth);
        else if (*pattern == ')' && depth)
            depth--;
    }
    return deepest;
}

/* The cost of compiling can double with each of these operators, and a count multiplies it. */
static bool is_cheap_to_compile(const char *pattern)
{
    int operators = 0;
    for (const char *c = pattern; *c; c++)
        operators += strchr("+*?^$\\", *c) != NULL;
    return strlen(pattern) <= 200 && operators <= 6 && !strchr(pattern, '{');
}

/* The supervisor compiles any other pattern, in a process that it can abandon. */
static bool is_pattern(const char *value, char *why, size_t size)
{
    if (nesting_of(value) > MAX_NESTING) {
        snprintf(why, size, "nest parentheses at most %d deep", MAX_NESTING);
        return false;
    }
    if (!is_cheap_to_compile(value))
        return true;
    regex_t pattern;
    int rc = regcomp(&pattern, value, REG_EXTENDED | REG_NOSUB);
    if (rc == 0)
        regfree(&pattern);
    else
        regerror(rc, &pattern, why, size);
    return rc == 0;
}

/* Why the signal cannot ask a program to stop, or NULL if it can. */
static const char *objection_to(int signo)
{
    if (signo == SIGKILL)
        return "no program can handle it (to kill at once, use --grace 0)";
    if (signo == SIGSTOP)
        return "no program can handle it";
    if (signo == SIGTSTP || signo == SIGTTIN || signo == SIGTTOU || signo == SIGCONT)
        return "it suspends or resumes a program";
    return signo > SIGSYS && signo < SIGRTMIN ? "the C library keeps it for itself" : NULL;
}

static bool is_signal(const char *value, char *hint, size_t size)
{
    int64_t signo;
    const char *objection =
        parse_signal(value, &signo) ? objection_to((int)signo) : "there is no such signal";
    if (objection)
        snprintf(hint, size, "%s; give a name or a number, such as SIGINT, USR1 or 15", objection);
    return !objection;
}

/* Leaves what is wanted in `hint`, whether or not the value is right. */
static bool is_valid(const struct option *option, const char *value, char *hint, size_t size)
{
    int64_t number;
    bool flag;
    switch (option->type) {
    case TYPE_SWITCH:
        snprintf(hint, size, "give true or false");
        return parse_bool(value, &flag);
    case TYPE_NUMBER:
        snprintf(hint, size, "give a whole number from %" PRId64 " to %" PRId64, option->min,
                 option->max);
        return parse_int(value, option->min, option->max, &number);
    case TYPE_SLOTS:
        snprintf(hint, size, "give gpu, cpu, auto, or a whole number from %" PRId64 " to %" PRId64,
                 option->min, option->max);
        return word_is_among(value, "gpu|cpu|auto") ||
               parse_int(value, option->min, option->max, &number);
    case TYPE_DURATION:
        snprintf(hint, size, "give %g or more seconds, such as 90 or 2.5, or a unit, such as 10m",
                 seconds(option->min));
        return parse_duration(value, &number) && number >= option->min;
    case TYPE_SIZE:
        snprintf(hint, size, "give %" PRId64 " or more bytes, or use K, M or G, as in 1.5G",
                 option->min);
        return parse_size(value, &number) && number >= option->min;
    case TYPE_CHOICE:
        snprintf(hint, size, "give one of %s", option->about.value_name);
        return word_is_among(value, option->about.value_name);
    case TYPE_WORDS:
        snprintf(hint, size, "close every quote, as for a shell");
        return is_words(value);
    case TYPE_VARIABLE:
        snprintf(hint, size, "give NAME, NAME=VALUE or 'PREFIX*'");
        return is_variable(value);
    case TYPE_VARIANT:
        snprintf(hint, size,
                 "give NAME:VAR=VALUE, or NAME alone for one that sets nothing; "
                 "a NAME is printable, with no : or =");
        return is_variant(value);
    case TYPE_RANGES:
        snprintf(hint, size, "give numbers and ranges, such as 0,4-7");
        return parse_ranges(value, 0, &flag);
    case TYPE_STREAMS:
        snprintf(hint, size, "give 0, 1 for stdout, 2 for stderr, 3 for both, or 0:1,1:3");
        return parse_streams(value, 0, &number);
    case TYPE_PATTERN:
        return is_pattern(value, hint, size);
    case TYPE_SIGNAL:
        return is_signal(value, hint, size);
    default:
        snprintf(hint, size, "give %s, or leave the option out", option->about.value_name);
        return *value != '\0';
    }
}

int option_check(const struct option *option, const char *label, const char *value,
                 mpiboot_error **err)
{
    char hint[160];
    if (is_valid(option, value, hint, sizeof hint))
        return MPIBOOT_OK;
    /* An option of these types may hold a variable's value, which stays out of logs. */
    if (option->type == TYPE_WORDS)
        return fail_invalid(err, hint, "%s has an unbalanced quote", label);
    bool has_value = option->type == TYPE_VARIABLE || option->type == TYPE_VARIANT;
    int shown = (int)(has_value ? strcspn(value, "=") : strlen(value));
    const char *rest = option->type == TYPE_VARIANT && value[shown] ? "=..." : "";
    if (shown > MAX_SHOWN) {
        shown = MAX_SHOWN;
        rest = "...";
    }
    return fail_invalid(err, hint, "%s cannot be '%.*s%s'", label, shown, value, rest);
}
