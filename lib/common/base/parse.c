#include "base/parse.h"

#include "base/text.h"

#include <signal.h>
#include <strings.h>

/* By hand, since strtol and strtod follow the caller's locale and accept far more. */
static bool read_digits(const char **text, int64_t *out)
{
    size_t count = strspn(*text, "0123456789");
    if (count == 0 || count > 18)
        return false;
    for (*out = 0; count > 0; count--)
        *out = *out * 10 + (*(*text)++ - '0');
    return true;
}

static bool read_decimal(const char **text, double *out)
{
    int64_t whole = 0;
    int64_t fraction = 0;
    double scale = 1;
    if (**text != '.' && !read_digits(text, &whole))
        return false;
    if (**text == '.') {
        const char *digit = ++*text;
        if (!read_digits(text, &fraction))
            return false;
        for (; digit < *text; digit++)
            scale *= 10;
    }
    *out = (double)whole + (double)fraction / scale;
    return true;
}

bool parse_int(const char *text, int64_t min, int64_t max, int64_t *out)
{
    return read_digits(&text, out) && !*text && *out >= min && *out <= max;
}

bool parse_bool(const char *text, bool *out)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, int64_t *ms)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}, {"d", 864e5}};
    const double century = 36500 * 864e5;

    double number;
    if (!read_decimal(&text, &number))
        return false;
    for (size_t i = 0; i < COUNT(units); i++) {
        double value = number * units[i].ms;
        if (streq(text, units[i].name) && value <= century) {
            /* Round up, since 0 often means "no limit". */
            *ms = max((int64_t)(value + 0.999), value > 0);
            return true;
        }
    }
    return false;
}

bool parse_size(const char *text, int64_t *bytes)
{
    static const char units[] = "kKmMgG";
    double size;
    if (!read_decimal(&text, &size))
        return false;
    const char *unit = *text ? strchr(units, *text) : NULL;
    if (unit) {
        size *= (double)(1L << (10 * ((unit - units) / 2 + 1)));
        text++;
    }
    bool whole = !*text || strcasecmp(text, "B") == 0 || (unit && strcasecmp(text, "iB") == 0);
    if (!whole || size > 0x1p50)
        return false;
    *bytes = (int64_t)size;
    return true;
}

bool parse_ranges(const char *text, int64_t number, bool *found)
{
    *found = false;
    do {
        int64_t low;
        if (!read_digits(&text, &low))
            return false;
        int64_t high = low;
        if (*text == '-') {
            text++;
            if (!read_digits(&text, &high) || high < low)
                return false;
        }
        *found |= number >= low && number <= high;
    } while (*text++ == ',');
    return text[-1] == '\0';
}

/* Steps over `prefix`, in any case, if the text begins with it. */
static bool skip(const char **text, const char *prefix)
{
    bool found = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    if (found)
        *text += strlen(prefix);
    return found;
}

bool parse_signal(const char *text, int64_t *signo)
{
    if (parse_int(text, 1, SIGRTMAX, signo))
        return true;
    skip(&text, "SIG");
    for (*signo = 1; *signo < SIGRTMIN; ++*signo) {
        const char *name = signal_name((int)*signo);
        if (skip(&name, "SIG") && strcasecmp(text, name) == 0)
            return true;
    }

    int64_t offset = 0;
    bool upwards = skip(&text, "RTMIN");
    if (!upwards && !skip(&text, "RTMAX"))
        return false;
    if (*text &&
        !(skip(&text, upwards ? "+" : "-") && parse_int(text, 0, SIGRTMAX - SIGRTMIN, &offset)))
        return false;
    *signo = upwards ? SIGRTMIN + offset : SIGRTMAX - offset;
    return true;
}

static bool is_streams(const char *text)
{
    return *text >= '0' && *text <= '3' && (!text[1] || text[1] == ',');
}

bool parse_streams(const char *text, int64_t local_rank, int64_t *bits)
{
    bool is_for_all = is_streams(text) && !text[1];
    *bits = is_for_all ? *text - '0' : 0;
    for (const char *at = text; !is_for_all; at += 3) {
        size_t digits = strspn(at, "0123456789");
        int64_t rank = strtoll(at, NULL, 10);
        at += digits;
        if (!digits || *at != ':' || !is_streams(at + 1))
            return false;
        *bits = rank == local_rank ? at[1] - '0' : *bits;
        if (!at[2])
            break;
    }
    return true;
}
