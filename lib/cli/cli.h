/* The mpiboot command. It uses the public API and nothing else of the library's. */
#pragma once

#include <mpiboot.h>
#include <stdbool.h>
#include <stdio.h>

enum { STATUS_BAD_INPUT = 2, STATUS_FAULT = 125, STATUS_NOT_FOUND = 127, STATUS_SIGNAL = 128 };

#define OURS_ARE_VARIABLES \
    "The options of mpiboot run can be given as variables, such as MPIBOOT_SYNC for --sync."

struct invocation {
    const struct command *command;
    mpiboot_config *config;
    bool json;
    bool help;
    /* For the commands that ask a running job. */
    const char *job;
    bool watch;
    int samples;
};

/* A flag that is not in the option table. */
struct own_flag {
    const char *name;       /* with its dashes */
    const char *value_name; /* as in mpiboot_option */
    const char *choices;    /* with '|' between, where value_name does not list them; or NULL */
    char help[120];
    bool refused; /* listed only so that the error can say why it is refused */
};

struct command {
    const char *name;
    const char *summary;
    const char *example;
    const char *details;
    const char *usual; /* the flags that most people need, with blanks between; or NULL */
    int uses;          /* the options that it takes: MPIBOOT_FOR_* bits */
    enum { NO_PROGRAM, NEEDS_PROGRAM, MAY_HAVE_PROGRAM, MAY_NAME_JOB } program;
    bool takes_json;
    bool reads_terminal;
    /* Only a command with flags of its own has these two. Otherwise they are NULL. */
    int (*parse)(struct invocation *invocation, char **args);
    bool (*flag_at)(size_t index, struct own_flag *out); /* false past the last */
    int (*run)(const struct invocation *invocation);     /* returns the exit status */
};

extern const struct command command_run, command_demo, command_hosts, command_wait, command_argv,
    command_train, command_torchrun, command_mpirun, command_horovodrun, command_doctor,
    command_bench, command_sweep, command_status, command_stacks, command_stop;

/* commands.c. The table ends with NULL, which is also what an unknown name finds. */
extern const struct command *const commands[];
const struct command *find_command(const char *name);
bool command_takes(const struct command *command, const mpiboot_option *option);
/* What follows the options in a line of usage, with a space before it; or "". */
const char *command_operands(const struct command *command);

/* words.c. Moves `*at` to the start of a word and returns its length; 0 if there is none left. */
int next_word(const char **at, const char *separators);
bool has_word(const char *words, const char *separators, const char *word);
struct variable {
    char name[64];
};
struct variable variable_named(const char *prefix, const char *flag_name);
struct variable variable_of(const mpiboot_option *option);
bool is_on_by_default(const mpiboot_option *option);

/* arguments.c. Fills in the invocation; returns 0, or a status after saying what is wrong. */
int parse_arguments(struct invocation *invocation, char **args);
int take_program(struct invocation *invocation, char **args);
/* These return 0, or a status after complaining. A default yields to the option's variable. */
int set_option(mpiboot_config *config, const char *name, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));
int set_default(mpiboot_config *config, const char *name, const char *value);
/* For another launcher's line. If the flag is one of ours, its variable takes the hint's place. */
int refuse_flag(const char *arg, const char *hint, const char *adjective);

/* torchrun_flags.c and mpirun_flags.c. `arg` has its dashes, and may have its value. */
bool is_torchrun_flag(const char *arg);
bool is_mpirun_flag(const char *arg);

/* run.c. Starts a job, passes signals on to it, and returns its status. */
typedef int job_starter(mpiboot_job **out, const mpiboot_config *config, mpiboot_error **err);
int see_job_through(job_starter *start, const struct invocation *invocation);
int run_job(const struct invocation *invocation);

/* help.c */
void print_overview(FILE *out);
void print_help(const struct command *command);

/* messages.c */
void show_event(const mpiboot_event *event, void *unused);
/* Says what went wrong, as the last line, and returns `status`. */
int complain(int status, const char *hint, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));
/* Says what an error holds, frees it, and returns its status. */
int complain_of(mpiboot_error *error);
/* Prints a line on stdout. NULL means that memory ran out. Returns a status. */
int print_result(const char *text);

/* progress.c */
bool can_redraw(int fd);
void show_progress(const char *text);
void clear_progress(void);

/* signals.c. Calls `handler` for each signal that a job acts on, and holds them until released. */
void catch_signals(void (*handler)(int));
void hold_signals(bool hold);
