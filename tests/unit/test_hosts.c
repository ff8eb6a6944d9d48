#include "hosts.h"

TEST(a_list_has_names_counts_users_ranges_and_addresses)
{
    CHECK_HOSTS("hosts: n1:2 n2:1", "hosts", "n1:2,n2");
    CHECK_HOSTS("hosts: n1:2 n2:1", "hosts", " n1:2 ,\tn2,\r\n");
    CHECK_HOSTS("hosts: g09:8 g10:8 g12:8 x:1", "hosts", "g[09-10,12]:8,x");
    CHECK_HOSTS("hosts: me@g1:2 me@g2:2 me@corp.example@x:1", "hosts",
                "me@g[1-2]:2,me@corp.example@x");
    CHECK_HOSTS("hosts: 2001:db8::1:2 2001:db8::2:1 me@2001:db8::3:1 203.0.113.1:4", "hosts",
                "[2001:db8::1]:2,2001:db8::2,me@[2001:db8::3],203.0.113.1:4");
    CHECK_HOSTS("hosts: 7:2 8:2 job_web_1:1 n1.example.:1", "hosts",
                "[7-8]:2,job_web_1,n1.example.");
}

TEST(a_malformed_list_says_what_is_wrong)
{
    CHECK_REFUSED("n1 cannot have '0' slots", "hosts", "n1:0");
    CHECK_REFUSED("n1 cannot have 'n2:2' slots", "hosts", "n1:n2:2");
    CHECK_REFUSED("--hosts names no host", "hosts", ", ,");
    CHECK_REFUSED("'-n1' is not a host name", "hosts", "-n1");
    CHECK_REFUSED("'n1;n2' is not a host name", "hosts", "n1;n2");
    CHECK_REFUSED("'' is not a host name", "hosts", "me@");
    CHECK_REFUSED("'-me' is not a user name", "hosts", "-me@n1");
    CHECK_REFUSED("n1 was given another user", "hosts", "me@n1,you@n1");
    CHECK_REFUSED("more than 65536 hosts", "hosts", "n[1-65536],x");
    CHECK_REFUSED("more than 1048576 slots", "hosts", "n1:1048576,n1");
}

TEST(repeats_add_up_whatever_their_case)
{
    CHECK_HOSTS("hosts: n1:4 n2:1", "hosts", "n1:2,n2,N1,n1");
    CHECK_HOSTS("hosts: n1:8 n2:3 n3:5", "hosts", "n1:2,n2,N1,n1,n3:5", "slots", "3");
}

TEST(the_first_of_a_joined_list_leads)
{
    CHECK_HOSTS("hosts joined renames: >n1:1 *n2:1", "hosts", "n1,n2", "join", "true",
                "current-host", "N2");
    CHECK_HOSTS("hosts joined: >203.0.113.1:1 n2:1", "hosts", "203.0.113.1,n2", "join", "true");
    CHECK_REFUSED("n3 is not one of the hosts", "hosts", "n1,n2", "current-host", "n3");
}

TEST(with_no_source_the_job_is_local)
{
    mpiboot_hosts *hosts = DISCOVER("np", "3");
    REQUIRE(hosts);
    CU_ASSERT(hosts->source == &source_local && hosts->count == 1 && hosts_is_leader(hosts));
    CHECK_NUMBER(hosts->current->slots, 3);
    mpiboot_hosts_free(hosts);
    CHECK_REFUSED("--join needs hosts", "join", "true");
}

TEST(a_source_can_be_forced_but_only_if_it_is_there)
{
    ENV("SLURM_JOB_NODELIST", "s1", "LSB_HOSTS", "l1");
    CHECK_HOSTS("hosts: n1:1", "hosts", "n1");
    CHECK_HOSTS("slurm srun: s1:1", NULL);
    CHECK_HOSTS("lsf: l1:1", "source", "lsf", "hosts", "n1");
    CHECK_REFUSED("--source pbs needs PBS_NODEFILE", "source", "pbs");
    CHECK_REFUSED("--source cannot be 'slrum'", "source", "slrum");
}

TEST(a_flag_for_hosts_beats_a_variable_for_its_rival)
{
    write_file("f", "n2\n");
    CHECK_REFUSED("both given", "hosts", "n1", "hostfile", "f");
    ENV("MPIBOOT_HOSTS", "n1");
    CHECK_HOSTS("hostfile: n2:1", "hostfile", "f");
}

TEST(excluded_hosts_leave_the_list)
{
    CHECK_HOSTS("hosts: n1:1 n4:1", "hosts", "n[1-4]", "exclude", "N[2-3],other");
    CHECK_HOSTS("hosts: 203.0.113.1:1", "hosts", "n1.example,203.0.113.1", "exclude", "n1,203");
    CHECK_HOSTS("hosts: n2:1", "hosts", "n1,n2", "exclude", "n1", "current-host", "n1");
    CHECK_HOSTS("hosts joined renames left-out: >n2:1 n3:1", "hosts", "n[1-3]", "exclude", "n1",
                "current-host", "n1", "join", "true");
    CHECK_REFUSED("--exclude leaves no host", "hosts", "n1,n2", "exclude", "n[1-9]");
    CHECK_REFUSED("--exclude: 'n[2' has a malformed range", "hosts", "n1", "exclude", "n[2");
}

TEST(a_packed_list_that_is_cut_short_is_refused)
{
    mpiboot_hosts *hosts = DISCOVER("hosts", "n1,n2");
    REQUIRE(hosts);
    struct buf packed = {0};
    hosts_pack(hosts, &packed);
    mpiboot_hosts_free(hosts);
    mpiboot_error *error = NULL;
    hosts_unpack(&hosts, (struct span){packed.data, packed.len - 2}, &error);
    CHECK_ERROR(error, MPIBOOT_E_SYSTEM, "damaged");
    CU_ASSERT(!hosts);
    buf_free(&packed);
}

static int attempt_machine_file(mpiboot_error **err)
{
    mpiboot_config *config;
    mpiboot_hosts *hosts = NULL;
    const char *text = NULL;
    int rc = mpiboot_config_new(&config, err);
    if (rc == MPIBOOT_OK)
        rc = mpiboot_hosts_discover(&hosts, config, err);
    if (rc == MPIBOOT_OK)
        rc = mpiboot_hosts_format(&text, hosts, config, err);
    CHECK_TEXT(text ? text : "none", rc < 0 ? "none" : "n1:2 user=me\nn3:2 user=me\n");
    mpiboot_hosts_free(hosts);
    mpiboot_config_free(config);
    return rc;
}

TEST(a_list_survives_running_out_of_memory)
{
    ENV("MPIBOOT_HOSTS", "me@n[1-3]:2", "MPIBOOT_EXCLUDE", "n2", "MPIBOOT_FORMAT", "hydra");
    fail_each_allocation(attempt_discovery);
    fail_each_allocation(attempt_machine_file);
}
