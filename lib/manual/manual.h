/*
 * The generator of the manual, which runs during the build. Each format has a template, FORMAT.in,
 * that holds its prose, and a file, FORMAT.c, that prints the parts that come from the tables.
 */
#pragma once

#include "cli/cli.h"

/* Printed where a template has its marker. A format's list of them ends with a NULL marker. */
struct part {
    const char *marker;
    void (*print)(void);
};

extern const struct part man_parts[], markdown_parts[], bash_parts[];

/* How a format prints words of prose, and words that the user types. */
struct markup {
    void (*prose)(const char *text);
    void (*literal)(const char *text);
};

/* sections.c. Whether the option at `index` is the first under its heading. */
bool begins_section(size_t index);
/* Names the options that a command takes, by whole sections where that is shorter. */
void print_options_taken(const struct command *command, const struct markup *markup);
