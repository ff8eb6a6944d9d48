#include "hosts.h"

#include "sys/cpus.h"
#include "sys/devices.h"
#include "sys/machine.h"

static int gpus_with(const char *name, const char *value)
{
    setenv(name, value, 1);
    return devices_gpus(".", "./no-nvml.so");
}

TEST(nvidia_nodes_count_as_far_as_they_are_visible)
{
    CHECK_NUMBER(gpus_with("NVIDIA_VISIBLE_DEVICES", "void"), 0);
    const char *nodes[] = {"dev/nvidia0",   "dev/nvidia3",    "dev/nvidia12",
                           "dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia1x"};
    for (size_t i = 0; i < COUNT(nodes); i++)
        write_file(nodes[i], "");
    CHECK_NUMBER(gpus_with("NVIDIA_VISIBLE_DEVICES", "void"), 3);

    const struct {
        const char *list;
        int gpus;
    } cases[] = {{"", 0},
                 {"-1", 0},
                 {"2, 0", 2},
                 {"0,2,-1,1", 2},
                 {"0,3,1", 1},
                 {"0,1,0", 0},
                 {"1,", 1},
                 {"NoDevFiles", 0},
                 {"GPU-a,GPU-b", 2},
                 {"MIG-a,MIG-b,MIG-c,MIG-d", 4}};
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_NUMBER(gpus_with("CUDA_VISIBLE_DEVICES", cases[i].list), cases[i].gpus);
}

#define KFD "sys/class/kfd/kfd/topology/nodes/"

TEST(rocm_counts_the_gpus_whose_nodes_were_given)
{
    write_file(KFD "0/properties", "cpu_cores_count 8\nsimd_count 0\ndrm_render_minor 128\n");
    write_file(KFD "1/properties", "simd_count 440\ndrm_render_minor 128\n");
    write_file(KFD "2/properties", "simd_count 440\ndrm_render_minor 129\n");
    write_file(KFD "3/properties", "simd_count 440\ndrm_render_minor 130\n");
    write_file("dev/dri/renderD128", "");
    write_file("dev/dri/renderD130", "");
    CHECK_NUMBER(devices_gpus(".", "./no-nvml.so"), 0);
    write_file("dev/kfd", "");
    CHECK_NUMBER(devices_gpus(".", "./no-nvml.so"), 2);
    CHECK_NUMBER(gpus_with("ROCR_VISIBLE_DEVICES", "1"), 1);
    CHECK_NUMBER(gpus_with("HIP_VISIBLE_DEVICES", "1"), 0);
}

#define NEURON "sys/class/neuron_device/"

TEST(neuron_counts_logical_cores)
{
    write_file(NEURON "neuron0/core_count", "2");
    write_file(NEURON "neuron1/neuron_core0/info", "");
    write_file(NEURON "neuron1/neuron_core1/info", "");
    write_file(NEURON "neuron2/core_count", "8");
    CHECK_NUMBER(devices_neuron_cores("."), 0);
    write_file("dev/neuron0", "");
    write_file("dev/neuron1", "");
    CHECK_NUMBER(devices_neuron_cores("."), 4);
    write_file("dev/neuron2", "");
    CHECK_NUMBER(devices_neuron_cores("."), 8);
    ENV("NEURON_LOGICAL_NC_CONFIG", "1");
    CHECK_NUMBER(devices_neuron_cores("."), 12);
    ENV("NEURON_RT_NUM_CORES", "5");
    CHECK_NUMBER(devices_neuron_cores("."), 5);
    ENV("NEURON_RT_VISIBLE_CORES", "0,10-15");
    CHECK_NUMBER(devices_neuron_cores("."), 3);
}

TEST(the_tightest_cgroup_v2_quota_counts)
{
    CHECK_NUMBER(cpus_usable("."), machine_cpus());
    write_file("proc/self/cgroup", "0::/a/b\n");
    write_file("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
    CHECK_NUMBER(cpus_quota("."), 0);
    write_file("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    write_file("sys/fs/cgroup/cpu.max", "800000 100000\n");
    CHECK_NUMBER(cpus_quota("."), 3);
    write_file("sys/fs/cgroup/a/b/cpu.max", "5000 100000\n");
    CHECK_NUMBER(cpus_usable("."), 1);
}

TEST(a_cgroup_v1_path_that_is_hidden_falls_back_to_the_mount)
{
    write_file("proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n");
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    CHECK_NUMBER(cpus_quota("."), 0);
    write_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n");
    CHECK_NUMBER(cpus_quota("."), 4);
}

TEST(a_rule_counts_this_machine)
{
    ENV("CUDA_VISIBLE_DEVICES", "", "NEURON_RT_VISIBLE_CORES", "9999");
    mpiboot_error *error = NULL;
    CHECK_NUMBER(slots_count("3", NULL), 3);
    CHECK_NUMBER(slots_count("accelerators-else-1", NULL), 1);
    CHECK_NUMBER(slots_count("accelerators-else-cpu", NULL), cpus_usable(""));
    CHECK_NUMBER(slots_count("cpu", NULL), cpus_usable(""));
    slots_count("gpu", &error);
    CHECK_ERROR(error, MPIBOOT_E_INVALID, "has no usable GPU");
    slots_count("tpu", &error);
    CHECK_ERROR(error, MPIBOOT_E_INVALID, "not a way to count slots");
    CHECK_REFUSED("has no usable GPU", "slots", "gpu");
}

TEST(a_host_that_counts_for_itself_keeps_its_stated_slots)
{
    mpiboot_config *config = CONFIG("slots", "gpu");
    mpiboot_config *numbered = CONFIG("slots", "2");
    mpiboot_hosts *open = DISCOVER("hosts", "n1:3,n1,n1", "slots", "gpu");
    mpiboot_hosts *fixed = DISCOVER("hosts", "n1:3", "slots", "gpu");
    REQUIRE(open && fixed);
    CHECK_TEXT(hosts_slot_rule(open, config), "gpu");
    CU_ASSERT(!hosts_slots_are_known(open, config));
    CU_ASSERT(hosts_slots_are_known(open, numbered));
    CU_ASSERT(hosts_slots_are_known(fixed, config));
    hosts_recount(open->list[0], 8);
    hosts_recount(fixed->list[0], 8);
    check_hosts(open, "hosts: n1:19", __FILE__, __LINE__);
    check_hosts(fixed, "hosts: n1:3", __FILE__, __LINE__);
    mpiboot_config_free(config);
    mpiboot_config_free(numbered);
}
