/* What the unit tests share. A test registers itself, in a suite named after its file. */
#pragma once

#include "base/buf.h"
#include "mpiboot.h"

#include <CUnit/CUnit.h>

#define TEST(name)                                                 \
    static void name(void);                                        \
    static void __attribute__((constructor)) register_##name(void) \
    {                                                              \
        unit_register(__FILE__, #name, name);                      \
    }                                                              \
    static void name(void)

/* These show the actual value when they fail. */
#define CHECK_TEXT(actual, expected) unit_check_text(actual, expected, true, __FILE__, __LINE__)
#define CHECK_HAS(actual, part) unit_check_text(actual, part, false, __FILE__, __LINE__)
#define CHECK_NUMBER(actual, expected) \
    unit_check_number((int64_t)(actual), (int64_t)(expected), __FILE__, __LINE__)
/* Ends the test if it fails, in a way that the analyser understands. */
#define REQUIRE(condition)                                  \
    do {                                                    \
        bool holds = (condition);                           \
        unit_check_number(holds, true, __FILE__, __LINE__); \
        if (!holds)                                         \
            return;                                         \
    } while (0)

void unit_register(const char *file, const char *name, void (*test)(void));
bool unit_check_text(const char *actual, const char *expected, bool whole, const char *file,
                     int line);
bool unit_check_number(int64_t actual, int64_t expected, const char *file, int line);

/* Every test starts with only PATH set, in an empty directory, and with the same seed. */

/* A number below `limit`. UNIT_SEED chooses another sequence. */
size_t random_below(size_t limit);
void random_bytes(struct buf *out, size_t size, const char *alphabet /* NULL: any byte */);

/* Writes a file, making its folders. */
void write_file(const char *path, const char *content);
/* A configuration from names and values: CONFIG("hosts", "a,b", "slots", "2"). Free it. */
#define CONFIG(...) config_from((const char *[]){__VA_ARGS__, NULL})
mpiboot_config *config_from(const char *const *pairs);
/* Checks an error's code and message, frees it, and sets it to NULL. */
#define CHECK_ERROR(error, code, part) unit_check_error(&(error), code, part, __FILE__, __LINE__)
void unit_check_error(mpiboot_error **error, int code, const char *part, const char *file,
                      int line);

/*
 * Runs `attempt` again and again, failing its first allocation, then its second, and so on, until
 * one run has none left to fail. Each run must return an error or succeed, and the last succeed.
 */
void fail_each_allocation(int (*attempt)(mpiboot_error **err));
