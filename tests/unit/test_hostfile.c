#include "hosts.h"

#include "sys/file.h"

#define CHECK_READS(content, expected) \
    (write_file("f", content), CHECK_HOSTS("hostfile: " expected, "hostfile", "f"))
#define CHECK_REJECTS(content, part) \
    (write_file("f", content), CHECK_REFUSED(part, "hostfile", "f"))

TEST(every_dialect_is_read_even_in_one_file)
{
    CHECK_READS("# c\n\nn1 slots=2\r\nn2:2\nn3\tslots=2 max-slots=4 # x\nme@n4 port=2222",
                "n1:2 n2:2 n3:2 me@n4:1/2222");
    CHECK_READS("n1 count = 2 // x\n/* n2\n n3 */ n4 CPU=3 /**/ user_name= me\n", "n1:2 me@n4:3");
    CHECK_READS("n1 slots_max=4\nn2 max_cpu=3 slots=1\n", "n1:4 n2:1");
    CHECK_READS("n1:2 user=me binding=user:0,1 ifhn=n1-ib\n", "me@n1:2");
    CHECK_READS("g[1-2] slots=8\n2001:db8::1 slots=2\n[2001:db8::2]:3\n",
                "g1:8 g2:8 2001:db8::1:2 2001:db8::2:3");
    CHECK_READS("n1\nn2 slots=2\nN1\nn2\nn2 slots=4\n", "n1:2 n2:7");
    CHECK_READS("\xef\xbb\xbfn1\xc2\xa0slots=2\rn2\r", "n1:2 n2:1");
}

TEST(a_bad_line_is_named_with_its_cause)
{
    CHECK_REJECTS("n0\r\n\r\nn1 lots=2", "f:3: 'lots' is not a key");
    CHECK_REJECTS("/* a\nb */\nn1 4\n", "f:3: '4' after the host is not KEY=VALUE");
    CHECK_REJECTS("n1 slots=0", "f:1: slots cannot be '0'");
    CHECK_REJECTS("n1 slots= port=22", "f:1: slots cannot be 'port='");
    CHECK_REJECTS("n1 port=65536", "f:1: port cannot be '65536'");
    CHECK_REJECTS("n1:2 slots=2", "f:1: slots is given twice");
    CHECK_REJECTS("n1 slots=4 max-slots=2", "f:1: there are more slots than max-slots");
    CHECK_REJECTS("n1 port=1\nn1 port=2", "f:2: n1 was given another user or port");
    CHECK_REJECTS("slots=2", "f:1: 'slots=' stands where the host should");
    CHECK_REJECTS("n1\n^n2", "f:2: '^n2' refers to another list");
    CHECK_REJECTS("rank 0=n1 slot=1", "f:1: '0' is not a key");
    CHECK_REJECTS("n1\r\n/* n2\nn3", "f:2: a comment is never closed");
    CHECK_REJECTS("n\a1", "f:1: 'n?1' is not a host name");
}

TEST(a_file_without_hosts_is_an_error)
{
    CHECK_REFUSED("cannot read missing: No such file", "hostfile", "missing");
    CHECK_REFUSED("cannot read .: Is a directory", "hostfile", ".");
    CHECK_REJECTS("", "f is empty");
    CHECK_REJECTS("# n1\n\n", "f names no host");
}

TEST(utf16_needs_its_mark_and_must_be_whole)
{
    file_write("f", (struct span){"\xff\xfen\0:\0"
                                  "2\0",
                                  8});
    CHECK_HOSTS("hostfile: n:2", "hostfile", "f");
    ENV("MPIBOOT_HOSTFILE", "f");
    fail_each_allocation(attempt_discovery);
    file_write("f", (struct span){"\xfe\xff\0n\0:\0"
                                  "2",
                                  8});
    CHECK_HOSTS("hostfile: n:2", NULL);
    file_write("f", (struct span){"\xff\xfen\0:", 5});
    CHECK_REFUSED("f is not valid UTF-16 at byte 4", NULL);
    file_write("f", (struct span){"n\0:\0", 4});
    CHECK_REFUSED("f is not text", NULL);
}

#define ANY(...) \
    ((const char *[]){__VA_ARGS__})[random_below(COUNT(((const char *[]){__VA_ARGS__})))]

TEST(however_a_list_is_spelt_it_reads_the_same)
{
    for (int round = 0; round < 200; round++) {
        struct buf file = {0};
        struct buf expected = {0};
        buf_puts(&file, ANY("", "\xef\xbb\xbf"));
        buf_puts(&expected, "hostfile:");
        for (size_t i = 0, count = 1 + random_below(8); i < count; i++) {
            size_t slots = 1 + random_below(99);
            buf_puts(&file, i ? ANY("\n", "\r\n", "\r", "\n\n") : "");
            buf_puts(&file, ANY("", " ", "\t", "# x:1 /*\n", "/* #\nx */"));
            buf_printf(&file, "n%zu%s%zu", i, ANY(":", " slots=", "\tSLOTS = ", " max_count="),
                       slots);
            buf_puts(&file, ANY("", " \t", "#x", " // x"));
            buf_printf(&expected, " n%zu:%zu", i, slots);
        }
        buf_puts(&file, ANY("", "\n"));
        write_file("f", buf_str(&file));
        CHECK_HOSTS(buf_str(&expected), "hostfile", "f");
        buf_free(&file);
        buf_free(&expected);
    }
}
