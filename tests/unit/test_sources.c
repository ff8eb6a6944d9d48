#include "hosts.h"

#include "base/json.h"
#include "hosts/sagemaker.h"

/* JSON is easier to read here with single quotes. */
static const char *json(char *text)
{
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

#define JSON(text) json((char[]){text})
#define RESOURCES(text) write_file("input/config/resourceconfig.json", JSON(text))
#define HYPERPARAMETERS(text) write_file("input/config/hyperparameters.json", JSON(text))

TEST(sagemaker_keeps_the_order_of_its_file)
{
    ENV("SAGEMAKER_BASE_DIR", ".", "TRAINING_JOB_NAME", "j");
    RESOURCES("{'current_host': 'algo-2', 'hosts': ['algo-1', 'algo-10', 'algo-2'], "
              "'network_interface_name': 'eth1', 'current_instance_type': 'ml.g5.xlarge', "
              "'topology': null}");
    CHECK_HOSTS("sagemaker joined renames: >algo-1:1 algo-10:1 *algo-2:1", NULL);
    CHECK_FACT(PLATFORM_INTERFACE, "eth1");
    CHECK_FACT(PLATFORM_INSTANCE_TYPE, "ml.g5.xlarge");
    CHECK_FACT(PLATFORM_JOB_ID, "j");
}

TEST(a_broken_sagemaker_file_is_an_error)
{
    ENV("SAGEMAKER_BASE_DIR", ".");
    RESOURCES("{'hosts':\n['a',]}");
    CHECK_REFUSED("is not valid JSON: line 2", NULL);
    RESOURCES("[]");
    CHECK_REFUSED("is not a JSON object", NULL);
    RESOURCES("{'current_host': 'a', 'hosts': []}");
    CHECK_REFUSED("has no list of \"hosts\"", NULL);
    RESOURCES("{'current_host': 'a', 'hosts': ['a', 'A']}");
    CHECK_REFUSED("has A twice", NULL);
    RESOURCES("{'current_host': 'b', 'hosts': ['a']}");
    CHECK_REFUSED("\"b\" is not in \"hosts\"", NULL);
}

TEST(only_the_distributing_groups_train)
{
    ENV("SAGEMAKER_BASE_DIR", ".");
    RESOURCES("{'current_host': 'a', 'hosts': ['a', 'b', 'c'], 'instance_groups': ["
              "{'instance_group_name': 'data', 'hosts': ['a']},"
              "{'instance_group_name': 'gpu', 'hosts': ['c', 'b']}]}");
    CHECK_HOSTS("sagemaker joined renames: >*a:1 b:1 c:1", NULL);
    HYPERPARAMETERS("{'sagemaker_distribution_instance_groups': '[\\'gpu\\', \\'gpu\\']'}");
    CHECK_HOSTS("sagemaker joined renames left-out: >c:1 b:1", NULL);
    CHECK_HOSTS("sagemaker joined renames: >*c:1 b:1", "current-host", "c");
    fail_each_allocation(attempt_discovery);
    HYPERPARAMETERS("{'sagemaker_distribution_instance_groups': '[\\'tpu\\']'}");
    CHECK_REFUSED("no group with hosts is called 'tpu'", NULL);
    HYPERPARAMETERS("{'sagemaker_distribution_instance_groups': 'gpu'}");
    CHECK_REFUSED("is not a list", NULL);
}

TEST(a_distributed_sagemaker_job_is_in_the_order_of_its_groups)
{
    ENV("SAGEMAKER_BASE_DIR", ".");
    RESOURCES("{'current_host': 'a', 'hosts': ['a', 'b', 'c'], 'instance_groups': ["
              "{'instance_group_name': 'all', 'hosts': ['c', 'a', 'b']}]}");
    CHECK_HOSTS("sagemaker joined renames: >*a:1 b:1 c:1", NULL);
    HYPERPARAMETERS("{'sagemaker_mpi_enabled': 'true'}");
    CHECK_HOSTS("sagemaker joined renames: >c:1 *a:1 b:1", NULL);

    RESOURCES("{'current_host': 'a', 'hosts': ['a', 'b', 'c'], 'instance_groups': ["
              "{'instance_group_name': 'y', 'hosts': ['c', 'b']},"
              "{'instance_group_name': 'x', 'hosts': ['a']}]}");
    HYPERPARAMETERS("{'sagemaker_distribution_instance_groups': '[\\'x\\', \\'y\\']'}");
    CHECK_HOSTS("sagemaker joined renames: >c:1 b:1 *a:1", NULL);
}

static void check_hyperparameters(const char *expected)
{
    json_t *parameters;
    CHECK_NUMBER(sagemaker_hyperparameters(&parameters, NULL), MPIBOOT_OK);
    char *text = js_finish(parameters, 0);
    CHECK_TEXT(text, expected);
    free(text);
}

TEST(hyperparameters_are_decoded_twice_where_they_can_be)
{
    ENV("SAGEMAKER_BASE_DIR", ".");
    check_hyperparameters("{}");
    HYPERPARAMETERS("{'a': '8', 'b': '\\'x.py\\'', 'c': 'x.py', 'd': 'true', 'e': 2, 'f': ''}");
    check_hyperparameters(JSON("{'a': 8, 'b': 'x.py', 'c': 'x.py', 'd': true, 'e': 2, 'f': ''}"));
}

TEST(no_hyperparameter_that_python_can_read_stops_discovery)
{
    ENV("SAGEMAKER_BASE_DIR", ".");
    RESOURCES("{'current_host': 'a', 'hosts': ['a', 'b']}");
    HYPERPARAMETERS("{'a': 'x\\u0000y', 'b\\u0000': '1', 'c': '\\ud83d', 'd': NaN, 'e': 1e999, "
                    "'f': 18446744073709551616, 'sagemaker_mpi_enabled': 'true', "
                    "'sagemaker_mpi_num_of_processes_per_host': '2'}");
    CHECK_HOSTS("sagemaker joined renames: >*a:2 b:2", NULL);
    fail_each_allocation(attempt_discovery);
    HYPERPARAMETERS("{'a': '\\u0000',\n'b': '\\u00'}");
    CHECK_REFUSED("is not valid JSON: line 2", NULL);
}

TEST(aws_batch_is_led_by_its_main_node_whatever_its_index)
{
    ENV("AWS_BATCH_JOB_NUM_NODES", "3", "AWS_BATCH_JOB_MAIN_NODE_INDEX", "1",
        "AWS_BATCH_JOB_NODE_INDEX", "1", "AWS_BATCH_JOB_ID", "id#1", "AWS_BATCH_JOB_ATTEMPT", "2",
        "EXTRA_MPI_PARAMS", "-x A");
    CHECK_HOSTS("aws-batch joined: node-0:2 >*node-1:2 node-2:2", "slots", "2");
    CHECK_FACT(PLATFORM_JOB_ID, "id.2");
    CHECK_FACT(PLATFORM_MPI_OPTIONS, "-x A");
    CHECK_FACT(PLATFORM_SLOT_RULE, "accelerators-else-cpu");
    CHECK_REFUSED("node-1, which must lead", "exclude", "node-1");

    ENV("AWS_BATCH_JOB_NODE_INDEX", "0");
    CHECK_REFUSED("IPV4_ADDRESS is not set", NULL);
    ENV("AWS_BATCH_JOB_MAIN_NODE_PRIVATE_IPV4_ADDRESS", "203.0.113.7");
    mpiboot_hosts *hosts = DISCOVER(NULL);
    REQUIRE(hosts);
    CU_ASSERT(!hosts_is_leader(hosts));
    CHECK_TEXT(mpiboot_hosts_leader(hosts), "node-1");
    CHECK_TEXT(hosts_leader_address(hosts), "203.0.113.7");
    mpiboot_hosts_free(hosts);
    fail_each_allocation(attempt_discovery);

    ENV("EXTRA_MPI_PARAMS", "-x 'A");
    CHECK_REFUSED("unbalanced quote", NULL);
    ENV("AWS_BATCH_JOB_NODE_INDEX", "3");
    CHECK_REFUSED("AWS_BATCH_JOB_NODE_INDEX is '3', not a number from 0 to 2", NULL);
}

TEST(a_slurm_allocation_is_pushed_through_srun)
{
    ENV("SLURM_JOB_ID", "7");
    CHECK_REFUSED("SLURM_JOB_NODELIST is not set", NULL);
    ENV("SLURM_JOB_NODELIST", "n,g[008-009,012]", "SLURM_TASKS_PER_NODE", "2(x3),1", "SLURM_NTASKS",
        "7", "SLURMD_NODENAME", "n");
    CHECK_HOSTS("slurm srun: *n:2 g008:2 g009:2 g012:1", NULL);
    CHECK_HOSTS("slurm srun: *n:4 g008:4 g009:4 g012:4", "slots", "4");
    fail_each_allocation(attempt_discovery);

    ENV("SLURM_TASKS_PER_NODE", "2(x5),1");
    CHECK_REFUSED("counts for 6 nodes, but the node list has 4", NULL);
    ENV("SLURM_TASKS_PER_NODE", "2(x");
    CHECK_REFUSED("not counts such as", NULL);
    ENV("SLURM_JOB_NUM_NODES", "5");
    CHECK_REFUSED("SLURM_JOB_NUM_NODES is 5", NULL);
    ENV("SLURM_JOB_NODELIST_HET_GROUP_1", "x");
    CHECK_REFUSED("heterogeneous", NULL);
}

TEST(a_slurm_step_with_one_task_on_each_node_joins)
{
    ENV("SLURM_JOB_ID", "7", "SLURM_JOB_NODELIST", "n[1-3]", "SLURM_STEP_NODELIST", "n[2-3]",
        "SLURM_STEP_ID", "4", "SLURM_STEP_NUM_TASKS", "2", "SLURMD_NODENAME", "n3");
    CHECK_HOSTS("slurm joined: >n2:1 *n3:1", NULL);
    CHECK_FACT(PLATFORM_JOB_ID, "7.4");
    ENV("SLURM_STEP_NUM_TASKS", "4");
    CHECK_REFUSED("srun started mpiboot 4 times on 2 nodes", NULL);
    ENV("SLURM_STEP_ID", "4294967290");
    CHECK_HOSTS("slurm srun: n1:1 n2:1 *n3:1", NULL);
    ENV("SLURM_STEP_ID", "0", "SLURMD_NODENAME", "n1");
    CHECK_REFUSED("SLURMD_NODENAME is not in SLURM_STEP_NODELIST", NULL);
}

TEST(pbs_has_a_line_for_each_slot)
{
    ENV("PBS_JOBID", "7.head", "PBS_NODEFILE", "f");
    CHECK_REFUSED("cannot read f", NULL);
    write_file("f", "n1\nn2\nn1\n");
    CHECK_HOSTS("pbs: n1:2 n2:1", NULL);
    CHECK_FACT(PLATFORM_JOB_ID, "7.head");
    fail_each_allocation(attempt_discovery);
}

TEST(lsf_has_three_ways_to_tell_its_hosts)
{
    ENV("LSB_JOBID", "7");
    CHECK_REFUSED("LSB_MCPU_HOSTS is not set", NULL);
    ENV("LSB_HOSTS", "n1 n1 n2");
    CHECK_HOSTS("lsf: n1:2 n2:1", NULL);
    write_file("f", "n3\nn3\n");
    ENV("LSB_DJOB_HOSTFILE", "f");
    CHECK_HOSTS("lsf: n3:2", NULL);
    ENV("LSB_MCPU_HOSTS", "n4 3 n5 2 ");
    CHECK_HOSTS("lsf: n4:3 n5:2", NULL);
    fail_each_allocation(attempt_discovery);
    ENV("LSB_MCPU_HOSTS", "n4 3 n5");
    CHECK_REFUSED("n5 cannot have '' slots", NULL);
    ENV("LSB_MCPU_HOSTS", " ");
    CHECK_REFUSED("names no host", NULL);
}

TEST(grid_engine_adds_up_a_hosts_queues)
{
    ENV("PE_HOSTFILE", "f");
    write_file("f", "n1 2 all.q@n1 UNDEFINED\nn2 4 all.q@n2 <NULL>\nn1 1 gpu.q@n1 0,1\n");
    CHECK_HOSTS("grid-engine: n1:3 n2:4", NULL);
    write_file("f", "n1 2\nn2 all.q\n");
    CHECK_REFUSED("f:2: n2 cannot have 'all.q' slots", NULL);
}

TEST(kubeflow_pushes_from_the_launcher_and_its_workers_join)
{
    ENV("K_MPI_JOB_ROLE", "launcher", "HYDRA_HOST_FILE", "f");
    CHECK_REFUSED("cannot read f", NULL);
    write_file("f", "j-worker-0.j.ns.svc:2\nj-worker-1.j.ns.svc:2\n");
    CHECK_HOSTS("kubeflow: j-worker-0.j.ns.svc:2 j-worker-1.j.ns.svc:2", NULL);
    CHECK_REFUSED("--join needs the launcher", "join", "true");
    ENV("K_MPI_JOB_ROLE", "worker");
    CHECK_HOSTS("kubeflow joined: >j-worker-0.j.ns.svc:2 j-worker-1.j.ns.svc:2", NULL);
    ENV("K_MPI_JOB_ROLE", "chief");
    CHECK_REFUSED("not launcher or worker", NULL);
}

TEST(an_indexed_job_names_its_peers_after_this_pod)
{
    ENV("JOB_COMPLETION_INDEX", "1", "HOSTNAME", "my-job-1");
    CHECK_REFUSED("its size is not known", NULL);
    CHECK_REFUSED("not a number from 0 to 0", "pods", "1");
    CHECK_REFUSED("has no subdomain", "pods", "2");
    ENV("MPIBOOT_PODS", "2", "MPIBOOT_SUBDOMAIN", "svc");
    CHECK_HOSTS("kubernetes joined: >my-job-0.svc:1 *my-job-1.svc:1", NULL);
    fail_each_allocation(attempt_discovery);
    ENV("HOSTNAME", "my-job-11");
    CHECK_REFUSED("does not end with its index", NULL);
}

#define POOLS \
    "'cluster': {'workerpool1': ['b:2', 'c:2'], 'workerpool0': ['a:2'], 'workerpool2': ['d:2']}"

TEST(vertex_trains_on_its_first_two_pools)
{
    ENV("CLUSTER_SPEC", JSON("{" POOLS ", 'task': {'type': 'workerpool1', 'index': 1}}"));
    CHECK_HOSTS("vertex joined: >a:1 b:1 *c:1", NULL);
    CHECK_REFUSED("a, which must lead", "exclude", "a");
    fail_each_allocation(attempt_discovery);
    ENV("CLUSTER_SPEC", JSON("{" POOLS ", 'task': {'type': 'workerpool2', 'index': 0}}"));
    CHECK_HOSTS("vertex joined left-out: >a:1 b:1 c:1", NULL);
    ENV("CLUSTER_SPEC", JSON("{" POOLS ", 'task': {'type': 'workerpool1', 'index': -1}}"));
    CHECK_REFUSED("workerpool1 -1, is not in the cluster", NULL);
}

#define WORKER_0 "'task': {'type': 'worker', 'index': 0}"

TEST(tf_config_may_have_only_workers)
{
    ENV("TF_CONFIG", JSON("{'cluster': {'worker': ['a:2', '[2001:db8::1]:2']}, " WORKER_0 "}"));
    CHECK_HOSTS("tf-config joined: >*a:1 2001:db8::1:1", NULL);
    ENV("TF_CONFIG", JSON("{'cluster': {'worker': ['a:1', 'a:2']}, " WORKER_0 "}"));
    CHECK_REFUSED("several tasks on a", NULL);
    ENV("TF_CONFIG", "{}");
    CHECK_REFUSED("has no \"cluster\"", NULL);
}

TEST(azure_batch_pushes_from_its_primary)
{
    ENV("AZ_BATCH_NODE_LIST", "203.0.113.1;203.0.113.2", "AZ_BATCH_MASTER_NODE", "203.0.113.2:6000",
        "AZ_BATCH_IS_CURRENT_NODE_MASTER", "true");
    CHECK_HOSTS("azure-batch: 203.0.113.1:1 *203.0.113.2:1", NULL);
    CHECK_HOSTS("azure-batch joined: 203.0.113.1:1 >*203.0.113.2:1", "join", "true");
    fail_each_allocation(attempt_discovery);
    ENV("AZ_BATCH_HOST_LIST", "203.0.113.3,203.0.113.4");
    CHECK_REFUSED("is not in AZ_BATCH_HOST_LIST", NULL);
}

TEST(torch_variables_give_a_count_and_an_address)
{
    ENV("MASTER_ADDR", "m", "WORLD_SIZE", "2");
    CHECK_REFUSED("PET_NODE_RANK is not set", NULL);
    ENV("RANK", "1");
    CHECK_HOSTS("torch joined: >node-0:1 *node-1:1", NULL);
    ENV("PET_NNODES", "3:3", "PET_NODE_RANK", "2", "PET_NPROC_PER_NODE", "4",
        "JOB_COMPLETION_INDEX", "2");
    CHECK_HOSTS("torch joined: >node-0:4 node-1:4 *node-2:4", NULL);
    CHECK_FACT(PLATFORM_LEADER_ADDRESS, "m");
    ENV("PET_NPROC_PER_NODE", "many");
    CHECK_REFUSED("PET_NPROC_PER_NODE cannot be 'many'", NULL);
    ENV("PET_NNODES", "1:3");
    CHECK_REFUSED("must give one number of hosts", NULL);
    ENV("LOCAL_WORLD_SIZE", "2");
    CHECK_REFUSED("one of several ranks", NULL);
}

#define GROUP "LWS_LEADER_ADDRESS", "set-1.set.ns", "LWS_GROUP_SIZE", "3"

TEST(a_leader_worker_set_names_its_workers_after_their_leader)
{
    ENV(GROUP);
    CHECK_REFUSED("LWS_WORKER_INDEX is not set", NULL);
    ENV("LWS_WORKER_INDEX", "2");
    CHECK_HOSTS("leader-worker-set joined: >set-1.set.ns:1 set-1-1.set.ns:1 *set-1-2.set.ns:1",
                NULL);
    CHECK_REFUSED("set-1.set.ns, which must lead", "exclude", "set-1");
    fail_each_allocation(attempt_discovery);
    ENV("LWS_WORKER_INDEX", "3");
    CHECK_REFUSED("LWS_WORKER_INDEX is '3', not a number from 0 to 2", NULL);
    ENV("LWS_GROUP_SIZE", "1", "LWS_WORKER_INDEX", "0");
    CHECK_SOURCE("local", "np", "4");
    CHECK_HOSTS("leader-worker-set joined: >*set-1.set.ns:1", "source", "leader-worker-set");
}

TEST(a_leader_worker_set_may_give_its_leader_as_an_address)
{
    ENV("LWS_LEADER_ADDRESS", "203.0.113.1", "LWS_GROUP_SIZE", "2", "LWS_WORKER_INDEX", "1");
    CHECK_HOSTS("leader-worker-set joined: >node-0:1 *node-1:1", NULL);
    CHECK_FACT(PLATFORM_LEADER_ADDRESS, "203.0.113.1");
}

TEST(torch_variables_that_a_pod_derives_from_its_group_still_count)
{
    ENV(GROUP, "LWS_WORKER_INDEX", "1", "NNODES", "3", "NODE_RANK", "1", "MASTER_ADDR", "m");
    CHECK_SOURCE("torch", NULL);
}

TEST(all_of_a_volcano_jobs_tasks_join_with_the_master_first)
{
    ENV("VC_GPU_HOSTS", "j-gpu-0.j,j-gpu-1.j", "VC_GPU_NUM", "2", "VC_TASK_INDEX", "1");
    CHECK_HOSTS("volcano joined: >j-gpu-0.j:1 *j-gpu-1.j:1", NULL);
    ENV("VC_MASTER_HOSTS", "j-master-0.j", "VC_MASTER_NUM", "1", "VC_CPU_HOSTS", "j-cpu-0.j",
        "VC_SPARE_HOSTS", "", "VC_SPARE_NUM", "0");
    CHECK_HOSTS("volcano joined: >j-master-0.j:1 j-cpu-0.j:1 j-gpu-0.j:1 j-gpu-1.j:1", NULL);
    fail_each_allocation(attempt_discovery);
    ENV("VC_GPU_NUM", "9");
    CHECK_REFUSED("VC_GPU_NUM is 9, but", NULL);
}

TEST(volcanos_mpi_plugin_pushes_from_the_master)
{
    ENV("VC_MASTER_HOSTS", "j-master-0.j", "VC_WORKER_HOSTS", "j-worker-0.j,j-worker-1.j",
        "MPI_HOST", "j-worker-0.j,j-worker-1.j");
    CHECK_HOSTS("volcano: j-worker-0.j:1 j-worker-1.j:1", NULL);
    CHECK_HOSTS("volcano joined: >j-master-0.j:1 j-worker-0.j:1 j-worker-1.j:1", "join", "true");
}

TEST(a_volcano_pod_runs_alone_only_if_nothing_shows_another)
{
    ENV("VC_TASK_INDEX", "0");
    CHECK_SOURCE("local", NULL);
    CHECK_REFUSED("names a pod", "source", "volcano");
    ENV("VC_WORKER_NUM", "2");
    CHECK_REFUSED("VC_WORKER_NUM is 2, but", NULL);
    ENV("VC_WORKER_NUM", "1", "VC_WORKER_HOSTS", "j-worker-0.j");
    CHECK_SOURCE("local", NULL);
}

TEST(each_mpis_default_hostfile_is_a_source)
{
    static const char *const variables[] = {"OMPI_MCA_orte_default_hostfile",
                                            "PRTE_MCA_prte_default_hostfile", "HYDRA_HOST_FILE",
                                            "I_MPI_HYDRA_HOST_FILE"};
    write_file("f", "j-node-0-0.j slots=4\nj-node-0-1.j slots=4\n");
    write_file("empty", "");
    ENV("JOB_COMPLETION_INDEX", "0");
    for (size_t i = 0; i < COUNT(variables); i++) {
        ENV(variables[i], "f");
        CHECK_HOSTS("default-hostfile: j-node-0-0.j:4 j-node-0-1.j:4", NULL);
        fail_each_allocation(attempt_discovery);
        ENV(variables[i], "missing");
        CHECK_REFUSED("cannot read missing", NULL);
        ENV(variables[i], "empty");
    }
    CHECK_REFUSED("names no host", "source", "default-hostfile");
}

TEST(a_default_hostfile_without_other_hosts_changes_nothing)
{
    static const char *const texts[] = {"", "# one host on each line\n\n", "localhost slots=4\n",
                                        "127.0.0.1\nlocalhost\n"};
    ENV("OMPI_MCA_orte_default_hostfile", "none");
    CHECK_SOURCE("local", NULL);
    ENV("OMPI_MCA_orte_default_hostfile", "f");
    for (size_t i = 0; i < COUNT(texts); i++) {
        write_file("f", texts[i]);
        CHECK_SOURCE("local", "np", "8");
    }
    ENV("JOB_COMPLETION_INDEX", "0");
    CHECK_REFUSED("its size is not known", NULL);
}

TEST(a_default_hostfile_yields_to_what_else_names_the_hosts)
{
    write_file("f", "n1\nn2\n");
    ENV("HYDRA_HOST_FILE", "f", "JOB_COMPLETION_INDEX", "0", "HOSTNAME", "job-0");
    CHECK_SOURCE("kubernetes", "pods", "2", "subdomain", "svc");
    ENV("PET_NNODES", "2", "PET_NODE_RANK", "0", "PET_MASTER_ADDR", "m");
    CHECK_SOURCE("torch", NULL);
    ENV("LSB_HOSTS", "n3");
    CHECK_SOURCE("lsf", NULL);
}

TEST(azure_ml_joins_with_its_master_first)
{
    ENV("AZ_BATCH_HOST_LIST", "203.0.113.1,203.0.113.2,203.0.113.3", "NODE_RANK", "1");
    CHECK_HOSTS("azure-ml joined: >203.0.113.1:1 *203.0.113.2:1 203.0.113.3:1", NULL);
    ENV("AZ_BATCH_MASTER_NODE", "203.0.113.3:6000", "AZUREML_RUN_ID", "run");
    CHECK_HOSTS("azure-ml joined: >203.0.113.3:1 *203.0.113.1:1 203.0.113.2:1", NULL);
    ENV("MASTER_ADDR", "203.0.113.2", "WORLD_SIZE", "3", "LOCAL_RANK", "0");
    CHECK_HOSTS("azure-ml joined: >203.0.113.2:1 *203.0.113.1:1 203.0.113.3:1", NULL);
    CHECK_FACT(PLATFORM_JOB_ID, "run");
    CHECK_SOURCE("azure-batch", "source", "azure-batch");
    fail_each_allocation(attempt_discovery);
    ENV("NODE_RANK", "3");
    CHECK_REFUSED("NODE_RANK is '3', not a number from 0 to 2", NULL);
}

TEST(azure_ml_must_start_one_copy_on_each_node)
{
    ENV("AZ_BATCH_HOST_LIST", "203.0.113.1,203.0.113.2", "AZUREML_RUN_ID", "run",
        "OMPI_COMM_WORLD_SIZE", "2");
    CHECK_REFUSED("OMPI_COMM_WORLD_SIZE is '2'", NULL);
    ENV("OMPI_COMM_WORLD_SIZE", "", "WORLD_SIZE", "8", "LOCAL_RANK", "0");
    CHECK_REFUSED("several times on each node: WORLD_SIZE is 8", NULL);
}

TEST(a_jobsets_later_jobs_do_not_run_by_themselves_unasked)
{
    ENV("MPIBOOT_PODS", "2", "MPIBOOT_SUBDOMAIN", "set", "JOB_COMPLETION_INDEX", "0", "HOSTNAME",
        "set-gpu-1-0");
    CHECK_SOURCE("kubernetes", NULL);
    ENV("JOBSET_NAME", "set");
    CHECK_REFUSED("JOBSET_NAME has several Jobs", NULL);
    CHECK_SOURCE("kubernetes", "source", "kubernetes");
    ENV("HOSTNAME", "set-gpu-0-0");
    CHECK_SOURCE("kubernetes", NULL);
}
