#include "unit.h"

#include "hosts/ranges.h"

static void check_expands(const char *pattern, const char *expected)
{
    struct strv names = {0};
    struct buf text = {0};
    CHECK_NUMBER(ranges_expand(&names, pattern, "here", NULL), MPIBOOT_OK);
    strv_join(&names, " ", &text);
    CHECK_TEXT(buf_str(&text), expected);
    buf_free(&text);
    strv_free(&names);
}

static void check_refuses(const char *pattern, const char *part)
{
    struct strv names = {0};
    mpiboot_error *error = NULL;
    ranges_expand(&names, pattern, "here", &error);
    CHECK_ERROR(error, MPIBOOT_E_INVALID, part);
    CHECK_NUMBER(names.count, 0);
    strv_free(&names);
}

TEST(each_range_is_padded_like_its_own_start)
{
    check_expands("n[8-11]", "n8 n9 n10 n11");
    check_expands("n[098-101]", "n098 n099 n100 n101");
    check_expands("n[1,03,005-006]", "n1 n03 n005 n006");
    check_expands("n[3,1,1]", "n3 n1 n1");
    check_expands("n1-3", "n1-3");
    check_expands("r[1-2]n[01-02]-ib", "r1n01-ib r1n02-ib r2n01-ib r2n02-ib");
}

TEST(a_malformed_range_is_refused)
{
    const char *patterns[] = {"n[5-3]",
                              "n[]",
                              "n[a-c]",
                              "n[1--2]",
                              "n[1,,2]",
                              "n[1,]",
                              "n[1",
                              "n[0-]",
                              "n1]",
                              "n[[1]]",
                              "n[-1]",
                              "n[",
                              "n[1234567890123456789]"};
    for (size_t i = 0; i < COUNT(patterns); i++)
        check_refuses(patterns[i], "malformed range");
}

TEST(a_range_past_the_limits_makes_no_name)
{
    check_refuses("n[0-65536]", "more than 65536 hosts");
    check_refuses("n[0-999999999999999999,0-999999999999999999]", "more than 65536 hosts");
    check_refuses("[1-9999][1-9999][1-9999][1-9999][1-9999][1-9999]", "more than 65536 hosts");
    char *pattern = format("%0252d[9-10]", 0);
    check_refuses(pattern, "longer than the 253 characters");
    free(pattern);
}

TEST(a_list_is_cut_only_outside_brackets)
{
    char text[] = " a,g[008-010,012]\tb,,";
    char *rest = text;
    CHECK_TEXT(ranges_next(&rest), "a");
    CHECK_TEXT(ranges_next(&rest), "g[008-010,012]");
    CHECK_TEXT(ranges_next(&rest), "b");
    CU_ASSERT(!ranges_next(&rest));
}

TEST(any_set_of_numbers_comes_back_from_its_ranges)
{
    for (int round = 0; round < 500; round++) {
        struct buf ranges = {0};
        struct buf expected = {0};
        int width = 1 + (int)random_below(4);
        size_t n = random_below(1200);
        for (size_t runs = 1 + random_below(5); runs > 0; runs--, n += random_below(50)) {
            size_t last = n + random_below(12);
            buf_separate(&ranges, ",");
            buf_printf(&ranges, "%0*zu", width, n);
            if (last > n)
                buf_printf(&ranges, "-%0*zu", width, last);
            for (; n <= last; n++)
                buf_printf(&expected, "%sg%0*zu.x", expected.len ? " " : "", width, n);
        }
        char *pattern = format("g[%s].x", buf_str(&ranges));
        check_expands(pattern, buf_str(&expected));
        free(pattern);
        buf_free(&ranges);
        buf_free(&expected);
    }
}
