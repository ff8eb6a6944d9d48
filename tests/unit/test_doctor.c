#include "unit.h"

#include "mpirun/installation.h"
#include "preflight/preflight.h"
#include "worker/program.h"

static struct preflight checkup_of(const char *hosts, const char *broken)
{
    return (struct preflight){json_loads(hosts, 0, NULL), json_loads(broken, 0, NULL),
                              json_array()};
}

/* Checks the findings' messages, each with a newline, and frees the preflight. */
static void check_findings(struct preflight *preflight, const char *expected)
{
    struct buf text = {0};
    for (size_t i = 0; i < json_array_size(preflight->findings); i++)
        buf_printf(&text, "%s\n", js_field(json_array_get(preflight->findings, i), "message"));
    CHECK_TEXT(buf_str(&text), expected);
    buf_free(&text);
    json_decref(preflight->hosts);
    json_decref(preflight->broken);
    json_decref(preflight->findings);
}

TEST(each_launchers_version_is_read)
{
    static const char *const cases[][2] = {
        {"mpirun (Open MPI) 4.1.4\n\nReport bugs", "Open MPI 4.1.4"},
        {"orterun (OpenRTE) 4.1.7rc1\n", "Open MPI 4.1.7rc1"},
        {"HYDRA build details:\n    Version:      4.0.2\n    Release Date: 2022", "MPICH 4.0.2"},
        {"Intel(R) MPI Library for Linux* OS, Version 2021.9 Build 20230307", "Intel MPI 2021.9"},
        {"error while loading libopen-rte.so.40", ""},
        {"(Open MPI)", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct buf version = {0};
        version_read(cases[i][0], &version);
        CHECK_TEXT(buf_str(&version), cases[i][1]);
        buf_free(&version);
    }
    CU_ASSERT(versions_are_akin("Open MPI 4.1.4", "Open MPI 4.1.7rc1"));
    CU_ASSERT(!versions_are_akin("Open MPI 4.1.4", "Open MPI 4.10.4"));
    CU_ASSERT(!versions_are_akin("Open MPI 4.0.2", "MPICH 4.0.2"));
}

TEST(an_interpreters_script_is_found_only_where_it_is_certain)
{
    static const char *const cases[][2] = {
        {"python3 train.py --lr 1", "train.py"},
        {"/opt/env/bin/python3.11 -u -m mpi4py train.py", "train.py"},
        {"bash -x run.sh", "run.sh"},
        {"python -m trainer data.txt", ""},
        {"python -W ignore train.py", "train.py"},
        {"python -Wignore -uX dev train.py", "train.py"},
        {"python -um mpi4py train.py", "train.py"},
        {"python -W", ""},
        {"bash -eu run.sh", "run.sh"},
        {"bash -ec true", ""},
        {"python - train.py", ""},
        {"perl -e 1", ""},
        {"sh -c true", ""},
        {"python", ""},
        {"python-trainer data.txt", "(none)"},
        {"cat /etc/hostname", "(none)"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct strv words = {0};
        strv_split(&words, cases[i][0], " ");
        const char *script = program_script(&words);
        CHECK_TEXT(script ? script : "(none)", cases[i][1]);
        strv_free(&words);
    }
}

TEST(the_few_are_the_odd_ones_even_if_the_leader_is_among_them)
{
    struct preflight preflight = checkup_of("[{\"name\": \"a\", \"gpus\": 7, \"efa_devices\": 4},"
                                            " {\"name\": \"b\", \"gpus\": 8, \"efa_devices\": 4},"
                                            " {\"name\": \"c\", \"gpus\": 8, \"efa_devices\": 0},"
                                            " {\"name\": \"d\", \"gpus\": 0}]",
                                            "[]");
    preflight_judge_hosts(&preflight, true);
    check_findings(&preflight, "the hosts differ in GPUs: 7 on a; 0 on d, but 8 on b, c\n"
                               "the hosts differ in EFA devices: 0 on c, but 4 on a, b\n");
}

TEST(limits_are_judged_by_what_the_host_needs)
{
    const char *hosts =
        "[{\"name\": \"a\", \"memlock_bytes\": 65536, \"fabric\": false, \"open_files\": 1024},"
        " {\"name\": \"b\", \"memlock_bytes\": 65536, \"fabric\": true, \"single_copy\": false},"
        " {\"name\": \"c\", \"memlock_bytes\": -1, \"fabric\": true, \"shm_bytes\": -1}]";
#define MEMLOCK "locked memory is too little for RDMA: 64 KiB on b\n"
    struct preflight preflight = checkup_of(hosts, "[]");
    preflight_judge_hosts(&preflight, false);
    check_findings(&preflight, MEMLOCK);

    preflight = checkup_of(hosts, "[]");
    preflight_judge_hosts(&preflight, true);
    check_findings(&preflight,
                   MEMLOCK "open files are few for many peers or data loaders: 1024 on a\n"
                           "single-copy shared memory is not allowed, so ranks on one host copy "
                           "twice: forbidden on b\n");
}

TEST(a_shared_address_is_suspect)
{
    struct preflight preflight = checkup_of("[{\"name\": \"a\", \"address\": \"10.0.0.1\"},"
                                            " {\"name\": \"b\", \"address\": \"172.17.0.2\"},"
                                            " {\"name\": \"c\", \"address\": \"172.17.0.2\"}]",
                                            "[]");
    preflight_judge_hosts(&preflight, true);
    check_findings(&preflight, "b, c have the same address, 172.17.0.2\n");
}

TEST(a_pair_that_is_broken_one_way_says_which)
{
    struct preflight preflight =
        checkup_of("[]", "[{\"from\": \"a\", \"to\": \"b\", \"error\": \"x\"},"
                         " {\"from\": \"c\", \"to\": \"b\", \"error\": \"y\"},"
                         " {\"from\": \"b\", \"to\": \"c\", \"error\": \"z\"}]");
    preflight_judge_pairs(&preflight);
    check_findings(&preflight, "a cannot reach b, though the other way works: x\n"
                               "b and c cannot exchange data: z\n");
}
