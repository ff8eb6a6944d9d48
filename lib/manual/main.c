/* Copies a template from stdin to stdout, with a format's parts in place of their markers. */
#include "manual/manual.h"

#include <stdlib.h>
#include <string.h>

static const struct part *parts_of(const char *format)
{
    if (strcmp(format, "man") == 0)
        return man_parts;
    if (strcmp(format, "markdown") == 0)
        return markdown_parts;
    return strcmp(format, "bash") == 0 ? bash_parts : NULL;
}

/* A part that has a line to itself prints whole lines, so the marker's own line end goes too. */
static void expand(const char *line, const struct part *parts)
{
    for (const char *at = line; *at;) {
        const struct part *part = parts;
        while (part->marker && strncmp(at, part->marker, strlen(part->marker)) != 0)
            part++;
        if (!part->marker) {
            putchar(*at++);
            continue;
        }
        part->print();
        bool begins_line = at == line;
        at += strlen(part->marker);
        at += begins_line && *at == '\n';
    }
}

int main(int argc, char **argv)
{
    const struct part *parts = argc == 2 ? parts_of(argv[1]) : NULL;
    if (!parts) {
        fputs("usage: manual man|markdown|bash < TEMPLATE\n", stderr);
        return STATUS_BAD_INPUT;
    }

    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0)
        expand(line, parts);
    free(line);

    if (ferror(stdin) || fflush(stdout) == EOF || ferror(stdout)) {
        perror("manual");
        return EXIT_FAILURE;
    }
    return 0;
}
