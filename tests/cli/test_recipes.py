"""The recipes, as `mpiboot argv` must print them."""

import json

import pytest

EXACT = {
    "smddp, two p3 hosts": (
        "--profile smddp --mpi openmpi-4 --hostname-shim /lib/shim.so --interface ethw3 "
        "--mpi-options=--verbose -H algo-1,algo-2 --slots 2 --instance-type ml.p3.16xlarge -- "
        "usr/bin/python3 -m mpi4py train.py -v --lr 35",
        "mpirun --host algo-1:2,algo-2:2 -np 4 --allow-run-as-root --tag-output "
        "--oversubscribe -mca btl_tcp_if_include ethw3 -mca oob_tcp_if_include ethw3 -mca "
        "plm_rsh_no_tree_spawn 1 -mca pml ob1 -mca btl ^openib -mca "
        "orte_abort_on_non_zero_status 1 -mca btl_vader_single_copy_mechanism none -mca "
        "plm_rsh_num_concurrent 2 -x NCCL_SOCKET_IFNAME=ethw3 -x NCCL_DEBUG=INFO -x "
        "LD_LIBRARY_PATH -x PATH -x SMDATAPARALLEL_USE_HOMOGENEOUS=1 -x FI_PROVIDER=efa -x "
        "RDMAV_FORK_SAFE=1 -x LD_PRELOAD=/lib/shim.so --verbose -x "
        "SMDATAPARALLEL_SERVER_ADDR=algo-1 -x SMDATAPARALLEL_SERVER_PORT=7592 -x "
        "SAGEMAKER_INSTANCE_TYPE=ml.p3.16xlarge smddprun usr/bin/python3 -m mpi4py train.py "
        "-v --lr 35",
    ),
    "smddp, one p4d host": (
        "--profile smddp --mpi openmpi-4 --hostname-shim /lib/shim.so --interface ethw3 "
        "--mpi-options=--verbose -H algo-1 --slots 4 --instance-type ml.p4d.24xlarge -- "
        "usr/bin/python3 -m mpi4py train.py -v --lr 35",
        "mpirun --host algo-1 -np 4 --allow-run-as-root --tag-output --oversubscribe -mca "
        "btl_tcp_if_include ethw3 -mca oob_tcp_if_include ethw3 -mca plm_rsh_no_tree_spawn 1 "
        "-mca pml ob1 -mca btl ^openib -mca orte_abort_on_non_zero_status 1 -mca "
        "btl_vader_single_copy_mechanism none -mca plm_rsh_num_concurrent 1 -x "
        "NCCL_SOCKET_IFNAME=ethw3 -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH -x PATH -x "
        "SMDATAPARALLEL_USE_SINGLENODE=1 -x FI_PROVIDER=efa -x RDMAV_FORK_SAFE=1 -x "
        "LD_PRELOAD=/lib/shim.so --verbose -x NCCL_PROTO=simple -x FI_EFA_USE_DEVICE_RDMA=1 "
        "smddprun usr/bin/python3 -m mpi4py train.py -v --lr 35",
    ),
    "smddp, one p4d host of a heterogeneous cluster": (
        "--profile smddp --mpi openmpi-4 --hostname-shim /lib/shim.so --interface ethw3 "
        "--mpi-options=--verbose -H algo-1 --slots 8 --instance-type ml.p4d.24xlarge -- "
        "usr/bin/python3 -m mpi4py train.py -v --lr 35",
        "mpirun --host algo-1 -np 8 --allow-run-as-root --tag-output --oversubscribe -mca "
        "btl_tcp_if_include ethw3 -mca oob_tcp_if_include ethw3 -mca plm_rsh_no_tree_spawn 1 "
        "-mca pml ob1 -mca btl ^openib -mca orte_abort_on_non_zero_status 1 -mca "
        "btl_vader_single_copy_mechanism none -mca plm_rsh_num_concurrent 1 -x "
        "NCCL_SOCKET_IFNAME=ethw3 -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH -x PATH -x "
        "SMDATAPARALLEL_USE_SINGLENODE=1 -x FI_PROVIDER=efa -x RDMAV_FORK_SAFE=1 -x "
        "LD_PRELOAD=/lib/shim.so --verbose -x NCCL_PROTO=simple -x FI_EFA_USE_DEVICE_RDMA=1 "
        "smddprun usr/bin/python3 -m mpi4py train.py -v --lr 35",
    ),
    "sagemaker, three CPU hosts": (
        "--profile sagemaker --mpi openmpi-4 --hostname-shim /lib/shim.so --interface eth0 -H "
        "algo-1,algo-2,algo-3 --slots 2 --instance-type ml.c5.xlarge -x SM_HOSTS -- python3 "
        "-m mpi4py mpi_demo.py --model_dir /opt/ml/model",
        "mpirun --host algo-1:2,algo-2:2,algo-3:2 -np 6 --allow-run-as-root --display-map "
        "--tag-output -mca btl_tcp_if_include eth0 -mca oob_tcp_if_include eth0 -mca "
        "plm_rsh_no_tree_spawn 1 -bind-to none -map-by slot -mca pml ob1 -mca btl ^openib "
        "-mca orte_abort_on_non_zero_status 1 -mca btl_vader_single_copy_mechanism none -x "
        "NCCL_MIN_NRINGS=4 -x NCCL_SOCKET_IFNAME=eth0 -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH "
        "-x PATH -x LD_PRELOAD=/lib/shim.so -x SM_HOSTS python3 -m mpi4py mpi_demo.py "
        "--model_dir /opt/ml/model",
    ),
    "sagemaker, two g5 hosts with one rank each": (
        "--profile sagemaker --mpi openmpi-4 --hostname-shim /lib/shim.so --interface eth0 -H "
        "algo-1,algo-2 --slots 1 --instance-type ml.g5.48xlarge -- python3 -m mpi4py "
        "mpi_demo.py --model_dir /opt/ml/model",
        "mpirun --host algo-1,algo-2 -np 2 --allow-run-as-root --display-map --tag-output "
        "-mca btl_tcp_if_include eth0 -mca oob_tcp_if_include eth0 -mca plm_rsh_no_tree_spawn "
        "1 -bind-to none -map-by slot -mca pml ob1 -mca btl ^openib -mca "
        "orte_abort_on_non_zero_status 1 -mca btl_vader_single_copy_mechanism none -x "
        "NCCL_MIN_NRINGS=4 -x NCCL_SOCKET_IFNAME=eth0 -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH "
        "-x PATH -x LD_PRELOAD=/lib/shim.so -x FI_PROVIDER=efa -x NCCL_PROTO=simple python3 "
        "-m mpi4py mpi_demo.py --model_dir /opt/ml/model",
    ),
}

PARTS = {
    "horovod, bare servers": (
        "--profile horovod --mpi openmpi-4 -H node01:2,node02:4 -np 4 --interface ens5 -- "
        "python mnist.py",
        "-np 4 | node01:2,node02:4 | --allow-run-as-root | -bind-to none | -map-by slot | "
        "-mca pml ob1 | -mca btl ^openib | -mca btl_tcp_if_include ens5 | -x "
        "NCCL_SOCKET_IFNAME=ens5 | -x LD_LIBRARY_PATH | -x PATH | python mnist.py",
    ),
    "horovod, the recipe that excludes interfaces": (
        "--profile horovod --mpi openmpi-4 -H node01:2,node02:2 --interface ^lo,docker0 -x "
        "NCCL_DEBUG=INFO -- python mnist.py",
        "-np 4 | -mca btl_tcp_if_exclude lo,docker0 | -x NCCL_SOCKET_IFNAME=^lo,docker0 | -x "
        "NCCL_DEBUG=INFO",
    ),
    "batch, Horovod on two 8-GPU hosts": (
        "--profile batch --mpi openmpi-4 -H 10.0.0.5:8,10.0.0.6:8 --interface eth0 -- python3 "
        "train.py",
        "-np 16 | -mca plm_rsh_no_tree_spawn 1 | -bind-to socket | -map-by slot | -x "
        "HOROVOD_HIERARCHICAL_ALLREDUCE=1 | -x HOROVOD_FUSION_THRESHOLD=16777216 | -x "
        "NCCL_MIN_NRINGS=4 | -x LD_LIBRARY_PATH | -x PATH | -mca pml ob1 | -mca btl ^openib | "
        "-x NCCL_SOCKET_IFNAME=eth0 | -mca btl_tcp_if_include eth0",
    ),
}


@pytest.fixture
def argv(mpiboot, tmp_path):
    (tmp_path / "smddprun").touch(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin", "LD_LIBRARY_PATH": "/lib", "SM_HOSTS": "[]"}
    return lambda args: json.loads(mpiboot("argv", "--json", *args.split(), env=env).out)


@pytest.mark.parametrize("case", EXACT)
def test_word_for_word(argv, case):
    args, expected = EXACT[case]
    assert argv(args) == expected.split()


@pytest.mark.parametrize("case", PARTS)
def test_the_recipe_is_there(argv, case):
    args, parts = PARTS[case]
    line = f" {' '.join(argv(args))} "
    assert not [part for part in parts.split(" | ") if f" {part} " not in line]
