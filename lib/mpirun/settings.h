/*
 * mpirun's options as data. They are written in Open MPI 4's words, which a dialect respells.
 * A list holds one setting for each meaning: a later one replaces an earlier, and the user's beats
 * a default wherever it stands. Like a buf, a list remembers running out of memory.
 */
#pragma once

#include "base/strv.h"
#include "mpiboot.h"

enum setting_kind {
    SETTING_OPTION,    /* -bind-to none */
    SETTING_PARAMETER, /* -mca pml ob1 */
    SETTING_VARIABLE,  /* -x NAME or -x NAME=VALUE */
};

struct setting {
    enum setting_kind kind;
    char *meaning;     /* the same for all spellings: "bind-to", "pml", "NAME" */
    struct strv words; /* as written */
    bool from_user;
};

struct settings {
    struct setting *items;
    size_t count;
    size_t cap;
    bool failed;
};

/* Takes over what `setting` holds, and works out its meaning. */
void settings_add(struct settings *settings, struct setting setting);
/* These add defaults. `value` may be NULL. */
void add_option(struct settings *settings, const char *option, const char *value);
void add_parameter(struct settings *settings, const char *name, const char *fmt, ...) PRINTF(3);
void add_variable(struct settings *settings, const char *fmt, ...) PRINTF(2);

/* parse.c. Adds options from words as mpirun would get them. */
int settings_parse(struct settings *settings, char *const *words, bool from_user,
                   mpiboot_error **err);

/* Options and parameters share their meanings, since many options stand for a parameter. */
struct setting *settings_find(const struct settings *settings, const char *meaning);
struct setting *settings_find_variable(const struct settings *settings, const char *name);
/* Whether it is spelt as `option`, with one dash or two. */
bool setting_is(const struct setting *setting, const char *option);
/* The last word: an option's or parameter's value, or a variable's whole "NAME=VALUE". */
const char *setting_value(const struct setting *setting);
void setting_free(struct setting *setting);
void settings_free(struct settings *settings);
