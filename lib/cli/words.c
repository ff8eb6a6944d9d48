/* Reading the tables' strings: lists of words, and what follows from an option's row. */
#include "cli/cli.h"

#include <ctype.h>
#include <string.h>

int next_word(const char **at, const char *separators)
{
    *at += strspn(*at, separators);
    return (int)strcspn(*at, separators);
}

bool has_word(const char *words, const char *separators, const char *word)
{
    for (int len; (len = next_word(&words, separators)); words += len)
        if (strncmp(words, word, (size_t)len) == 0 && !word[len])
            return true;
    return false;
}

struct variable variable_named(const char *prefix, const char *flag_name)
{
    struct variable variable;
    snprintf(variable.name, sizeof variable.name, "%s%s", prefix, flag_name);
    for (char *c = variable.name; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    return variable;
}

struct variable variable_of(const mpiboot_option *option)
{
    return variable_named("MPIBOOT_", option->name);
}

bool is_on_by_default(const mpiboot_option *option)
{
    return !option->value_name && strcmp(option->fallback, "true") == 0;
}
