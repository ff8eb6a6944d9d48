#include "manual/roff.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define FLAG_CHARACTERS "-abcdefghijklmnopqrstuvwxyz"

enum { BREAK_COLUMN = 44 }; /* leaves room for a long word and its escapes within 80 */

static int column;

/* Typesetters would otherwise improve these into characters that no shell understands. */
static const char *escape_of(char c)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",  ['|'] = "|\\:",
    };
    return (unsigned char)c < 128 ? escapes[(unsigned char)c] : NULL;
}

static void put(const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (column == 0 && text[i] == '.')
            column += printf("\\&");
        const char *escape = escape_of(text[i]);
        column += escape ? printf("%s", escape) : printf("%c", text[i]);
    }
}

static void put_in_font(char font, const char *text, size_t len)
{
    column += printf("\\f%c", font);
    put(text, len);
    column += printf("\\fR");
}

void roff_end_line(void)
{
    if (column)
        putchar('\n');
    column = 0;
}

void roff_request(const char *request)
{
    roff_end_line();
    puts(request);
}

void roff_begin_request(const char *request)
{
    roff_end_line();
    column = printf("%s ", request);
}

void roff_prose(const char *text)
{
    for (const char *at = text; *at;) {
        bool begins_word = at == text || isspace((unsigned char)at[-1]);
        size_t len = 1;
        if (begins_word && strncmp(at, "--", 2) == 0)
            put_in_font('B', at, len = strspn(at, FLAG_CHARACTERS));
        else if (!isspace((unsigned char)*at))
            put(at, len);
        else if (column > BREAK_COLUMN || (at > text && at[-1] == '.'))
            roff_end_line(); /* which is also how roff knows the end of a sentence */
        else if (column)
            put(" ", len);
        at += len;
    }
}

void roff_plain(const char *text)
{
    put(text, strlen(text));
}

void roff_bold(const char *text)
{
    put_in_font('B', text, strlen(text));
}

void roff_usage(const char *text)
{
    for (size_t len; *text; text += len) {
        if ((len = strspn(text, CAPITALS)))
            put_in_font('I', text, len);
        else
            put(text, len = strcspn(text, CAPITALS));
    }
}
