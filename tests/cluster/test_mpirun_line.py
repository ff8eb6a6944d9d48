"""mpiboot mpirun, on lines as their authors give them."""

import json
import re
import shlex

import pytest

pytestmark = pytest.mark.engines("mpirun")
PROGRAM = "python3 /mnt/programs/describe.py"
HOROVOD = """-np 4 -H a:2,b:2 -bind-to none -map-by slot -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH
    -x PATH -mca pml ob1 -mca btl ^openib -x NCCL_SOCKET_IFNAME=^lo,docker0
    -mca btl_tcp_if_exclude lo,docker0"""
BATCH = """--allow-run-as-root -np 4 --machinefile counted -mca plm_rsh_no_tree_spawn 1
    -bind-to socket -map-by slot -x HOROVOD_HIERARCHICAL_ALLREDUCE=1 -x NCCL_MIN_NRINGS=4
    -x LD_LIBRARY_PATH -x PATH -mca pml ob1 -mca btl ^openib -x NCCL_SOCKET_IFNAME=eth0
    -mca btl_tcp_if_include eth0 -x NCCL_DEBUG=INFO"""
TOOLKIT = """--host a:2,b:2 -np 4 --allow-run-as-root --display-map --tag-output
    -mca btl_tcp_if_include eth0 -mca oob_tcp_if_include eth0 -mca plm_rsh_no_tree_spawn 1
    -bind-to none -map-by slot -mca pml ob1 -mca btl ^openib -mca orte_abort_on_non_zero_status 1
    -mca btl_vader_single_copy_mechanism none -x NCCL_MIN_NRINGS=4 -x NCCL_SOCKET_IFNAME=eth0
    -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH -x PATH"""
NCCL_TESTS = """-x NCCL_DEBUG=INFO --hostfile bare -n 4 -N 2 --mca pml ^cm --mca btl tcp,self
    --mca btl_tcp_if_exclude lo,docker0 --bind-to none"""
SUM = "from mpi4py import MPI; print('sum', MPI.COMM_WORLD.allreduce(1))"


@pytest.fixture
def leader(testbed, _root):
    testbed.env["LD_LIBRARY_PATH"] = "/opt/lib"
    (testbed.shared / "counted").write_text("a slots=2\nb slots=2\n")
    (testbed.shared / "bare").write_text("a\nb\n")
    (testbed.shared / "repeated").write_text("a\na\nb\nb\n")
    return testbed.servers("a", "b")[0]


def ranks_of(command):
    lines = re.findall(r"\{\"args.*", command.out)
    ranks = sorted(map(json.loads, lines), key=lambda s: int(s["env"]["OMPI_COMM_WORLD_RANK"]))
    assert ranks, command
    return ranks


@pytest.mark.parametrize(
    "line", [HOROVOD, BATCH, TOOLKIT, NCCL_TESTS], ids=["Horovod", "Batch", "toolkit", "nccl-tests"]
)
def test_a_published_line(leader, line):
    script = f'{PROGRAM}; python3 -c "{SUM}"'
    command = leader.run("mpiboot", "mpirun", *line.split(), "sh", "-c", script)
    ranks = ranks_of(command)
    assert [seen["hostname"] for seen in ranks] == list("aabb")
    given = dict(re.findall(r"-x (\w+)=(\S+)", line))
    assert all(given.items() <= seen["env"].items() for seen in ranks)
    assert command.out.count("sum 4\n") == 4
    assert ("[b:3] sum" in command.out) == ("--tag-output" in line)


@pytest.mark.parametrize(
    "line",
    [
        "",
        "-H a,b,a",
        "-H a -H b:2",
        "-H b:2,a:2 -np 0",
        "--hostfile bare",
        "--hostfile repeated",
        "--hostfile counted -H b:2",
        "-np 4 --mca orte_default_hostfile counted",
        "-H a:2,b:2 -mca rmaps_base_mapping_policy ppr:1:node",
        "--hostfile counted -N 1",
        "--hostfile counted -np 3 --map-by node",
        "-H a:4,b:4 --map-by ppr:3:node",
        "-H a,b -np 4 --oversubscribe",
    ],
)
def test_the_ranks_are_where_mpirun_puts_them(leader, line):
    leader.write("/etc/ssh/ssh_config", "StrictHostKeyChecking no\n")
    where = ["sh", "-c", "echo $OMPI_COMM_WORLD_RANK $(hostname)"]
    words = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", *line.split(), *where]
    theirs = sorted(leader.run(*words).out.splitlines())
    assert theirs and sorted(leader.run("mpiboot", *words).out.splitlines()) == theirs


@pytest.mark.usefixtures("_root")
def test_sshs_arguments_become_ours(testbed):
    a, b = testbed.servers("a", "b", sshd=False)
    b.start_sshd("-p", "12345")
    arguments = ["-mca", "plm_rsh_args", "-p 12345 -o StrictHostKeyChecking=no -q -lroot"]
    command = a.run("mpiboot", "mpirun", "-H", "a,b", *arguments, "hostname")
    assert sorted(command.out.split()) == ["a", "b"]


def test_with_no_list_a_platforms_other_hosts_are_not_used(testbed):
    first, _ = testbed.sagemaker(2)
    assert first.run("mpiboot", "mpirun", "-np", "3", "echo", "x").out == "x\n" * 3


def test_text_stays_text(mpiboot):
    value = 'it\'s "$(x)" * \\'
    flags = ["-n", "1", "-x", f"A={value}", "-genv", "B", value, "--mca", "mine", value]
    shown = mpiboot("mpirun", *flags, "printenv", "A", "B", "OMPI_MCA_mine").out
    assert shown.splitlines()[:2] == [value] * 2


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("-np 1 a : -np 1 b", "several programs, with ':' between, are not supported"),
        ("--app file", "--app is not supported"),
        ("--nonsense x", "unknown flag --nonsense"),
        ("-mca pml", "-mca needs a value: NAME VALUE"),
        ("-mca plm_rsh_agent /opt/kubexec x", "plm_rsh_agent /opt/kubexec is not supported"),
        ("-mca plm_rsh_args '-J jump' x", "ssh's -J jump is not supported here"),
        ("--map-by ppr:2:socket x", "mpiboot cannot count the ranks of --map-by ppr"),
        ("--stdin all x", "--stdin all is not supported"),
        ("--stdin-rank 1 x", "unknown flag --stdin-rank (hint: it is mpiboot's own, which here is"),
        ("-np 2 --rankfile f x", "mpiboot does not take the hosts from a rankfile"),
        ("--hostfile f -H a x", "-H cannot take the slots of a from a hostfile"),
        ("-np 2", "there is no program to run"),
    ],
)
def test_refusals(mpiboot, line, reason):
    assert mpiboot("mpirun", *shlex.split(line), status=2).last_words.startswith(reason)
