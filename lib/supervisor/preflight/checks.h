/*
 * What is compared between hosts. Each worker sends a JSON object of facts under these keys, and
 * leaves out what it cannot tell.
 */
#pragma once

#include "base/buf.h"
#include "base/json.h"

#define UNKNOWN "unknown" /* shown for a value that is null */

enum level { LEVEL_OK, LEVEL_WARNING, LEVEL_FAILURE };

enum unit {
    UNIT_TEXT,
    UNIT_COUNT, /* in this unit and the next, -1 means no limit */
    UNIT_BYTES,
    UNIT_SWITCH,
    UNIT_MS,
};

struct fact_check {
    const char *key;
    const char *label;
    enum unit unit;
    /* Which jobs besides the doctor report a bad value. Every job reports a difference. */
    enum { ONLY_BY_DOCTOR, WITH_PEERS, WITH_GPUS } when;
    /* The fix to suggest if hosts differ in this value, or NULL if they may differ. */
    const char *fix_if_different;
    /* Whether one host's value is bad, whatever the others have. */
    bool (*is_bad)(const json_t *value, const json_t *host);
    const char *what_is_bad;
    const char *fix_if_bad;
};

/* The table of checks, which ends with one that has no key. */
extern const struct fact_check checks[];

/* Adds a value in words, with its unit. */
void check_spell(const struct fact_check *check, const json_t *value, struct buf *out);

/*
 * The hosts that have a value, in groups of like values: [{"value": TEXT, "hosts": [NAME...]}...].
 * The largest comes first. With `only_bad`, just the hosts whose value is bad. NULL with no memory.
 */
json_t *check_groups(const struct fact_check *check, const json_t *hosts, bool only_bad);
/* Adds a group's hosts: "a, b and 3 more". */
void names_spell(const json_t *names, struct buf *out);
/* Adds " (5 hosts in all: a, b and 3 more)" to what was said of the first, if there are several. */
void names_spell_count(const json_t *names, struct buf *out);
