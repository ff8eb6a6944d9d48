"""mpiboot hosts, as a user runs it. Each source's own rules are in the unit tests."""

import fcntl
import functools
import json
import os
import random
import shutil
import subprocess
import termios

import pytest
from testbed import need

NVML = """
int nvmlInit_v2(void) { return INIT; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 4; return 0; }
int nvmlShutdown(void) { return 0; }
"""


@pytest.fixture
def hosts(mpiboot):
    """The hosts that discovery finds, as (name, slots)."""

    def find(*args, **options):
        found = json.loads(mpiboot("hosts", "--json", *args, **options).out)
        return [(host["name"], host["slots"]) for host in found["hosts"]]

    return find


@pytest.fixture
def nvml(tmp_path):
    """Builds a stand-in for NVIDIA's library, with four GPUs; returns the variables to load it."""

    def build(init=0):
        command = ["cc", "-shared", "-fPIC", f"-DINIT={init}", "-xc", "-", "-o"]
        subprocess.run([*command, tmp_path / "libnvidia-ml.so.1"], input=NVML.encode(), check=True)
        return {"LD_LIBRARY_PATH": str(tmp_path)}

    return build


def test_the_table_marks_this_machine(mpiboot):
    assert mpiboot("hosts", "-H", "n1:2,second:16", "--join", "--current-host", "second").out == (
        "source: hosts\nleader: n1\n\nHOST    SLOTS\nn1          2\nsecond     16  this machine\n"
    )


@pytest.mark.parametrize("flag", ["--hostfile", "-hostfile", "-machinefile"])
@pytest.mark.parametrize(
    ("dialect", "text"),
    [("openmpi", "me@n1 slots=2\nn2 slots=4\n"), ("hydra", "n1:2 user=me\nn2:4\n")],
)
def test_a_machine_file_reads_back_the_same(mpiboot, tmp_path, flag, dialect, text):
    assert mpiboot("hosts", "-H", "me@n1:2,n2:3,n2", "--format", dialect).out == text
    (tmp_path / "file").write_text(text)
    assert mpiboot("hosts", flag, "file", "--format", dialect).out == text


def test_open_mpi_places_ranks_as_the_machine_file_says(mpiboot, tmp_path):
    (tmp_path / "file").write_text(mpiboot("hosts", "-H", "localhost:3", "--format", "openmpi").out)
    command = ["mpirun", "--allow-run-as-root", "--hostfile", tmp_path / "file", "echo", "rank"]
    assert subprocess.check_output(command, stdin=subprocess.DEVNULL) == b"rank\n" * 3


def test_what_a_machine_file_cannot_hold_is_refused(mpiboot):
    def refusal(*args, **env):
        run = mpiboot("hosts", "--format", "hydra", *args, env=env, status=2)
        assert not run.out
        return run.err

    assert "IPv6 address" in refusal("-H", "n1,2001:db8::1")
    assert "no usable GPU" in refusal("-H", "n1", "--slots", "gpu", CUDA_VISIBLE_DEVICES="")
    assert "only how many" in refusal(PET_NNODES="2", PET_NODE_RANK="0", PET_MASTER_ADDR="n1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_files_may_come_from_windows(hosts, tmp_path, encoding):
    def save(path, text):
        mark = "\ufeff" if "16" in encoding else ""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((mark + text.replace("\n", "\r\n")).encode(encoding))

    save(tmp_path / "file", "# Zürich\nn1 slots=2\n\nn2:2")
    resources = json.dumps({"current_host": "n1", "hosts": ["n1", "n2"]}, indent=2)
    save(tmp_path / "input/config/resourceconfig.json", resources)
    assert hosts("--hostfile", "file") == [("n1", 2), ("n2", 2)]
    assert hosts("--slots", "2", env={"SAGEMAKER_BASE_DIR": "."}) == [("n1", 2), ("n2", 2)]


def test_a_hostfile_may_be_a_pipe(hosts):
    assert hosts("--hostfile", "/dev/stdin", stdin=b"n1:2\n") == [("n1", 2)]


def test_the_largest_list_is_read(hosts, tmp_path):
    names = [f"n{i:05}.{'x' * 230}" for i in range(65536)]
    (tmp_path / "file").write_text("".join(f"{name} slots=2\n" for name in names))
    found = hosts("--hostfile", "file", "--exclude", "n[00001-65534]")
    assert found == [(names[0], 2), (names[-1], 2)]


@pytest.mark.parametrize(
    ("line", "times", "message"),
    [
        ("#", (16 << 20) + 1, "file is larger than the limit of 16 MiB"),
        ("n[1-99999999999]\n", 1, "file:1: 'n[1-99999999999]' makes more than 65536 hosts"),
        ("n[1-65536]\n", 1_000_000, "file:17: hosts are named more than 1048576 times"),
        ("n", 16 << 20, "is longer than the 253 characters"),
    ],
)
def test_a_file_past_the_limits_is_refused(mpiboot, tmp_path, line, times, message):
    (tmp_path / "file").write_text(line * times)
    assert message in mpiboot("hosts", "--hostfile", "file", status=2).err


def test_an_exclusion_that_misses_is_pointed_out(mpiboot):
    assert "names none of the hosts" in mpiboot("hosts", "-H", "n1", "--exclude", "n2").err


def test_slots_default_to_the_visible_gpus(hosts, nvml):
    env = nvml()
    assert hosts("-H", "n1,n2:2,n3,n3", env=env) == [("n1", 4), ("n2", 2), ("n3", 2)]
    assert hosts("-H", "n1", env={**env, "CUDA_VISIBLE_DEVICES": "3,1"}) == [("n1", 2)]
    assert hosts(env=env)[0][1] == 4
    assert hosts("-n", "2", env=env)[0][1] == 2


def test_a_library_without_its_driver_counts_no_gpu(mpiboot, nvml):
    env = {**nvml(init=9), "CUDA_VISIBLE_DEVICES": "3"}
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine's device nodes would be counted")
    assert "no usable GPU" in mpiboot("hosts", "--slots", "gpu", env=env, status=2).err


def test_cpu_slots_respect_affinity(hosts):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert hosts("-H", "n1", "--slots", "cpu") == [("n1", 1)]
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_shell_under_srun_has_the_allocation_and_its_steps_do_not(hosts):
    env = {
        "SLURM_JOB_NODELIST": "n[1-2]",
        "SLURM_STEP_NODELIST": "n1",
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NUM_TASKS": "1",
        "SLURM_PTY_PORT": "1",
        "MPIBOOT_SLOTS": "1",
    }
    assert hosts(env=env) == [("n1", 1)]

    ours, theirs = os.openpty()
    with open(ours), open(theirs):
        take_terminal = functools.partial(fcntl.ioctl, theirs, termios.TIOCSCTTY, 0)
        assert hosts(env=env, preexec_fn=take_terminal) == [("n1", 1), ("n2", 1)]


def test_a_pod_finds_its_subdomain_where_the_kubelet_writes_it(testbed):
    (pod,) = testbed.add("job-1")
    pod.write("/etc/hosts", f"{pod.address}\tjob-1.svc.ns.svc.cluster.local\tjob-1\n")
    run = pod.run("mpiboot", "hosts", "--json", "--pods", "2", env={"JOB_COMPLETION_INDEX": "1"})
    found = json.loads(run.out)
    assert found["leader"] == "job-0.svc.ns.svc.cluster.local"
    assert found["current"] == "job-1.svc.ns.svc.cluster.local"


def random_bracket(rng):
    ranges, low = [], rng.choice([0, 5, 95, 995])
    for _ in range(rng.randint(1, 3)):
        width, high = rng.randint(1, 4), low + rng.randint(0, 6)
        ranges.append(f"{low:0{width}}" + (f"-{high:0{width}}" if high > low else ""))
        low = high + rng.randint(1, 20)
    rng.shuffle(ranges)
    return f"[{','.join(ranges)}]"


def test_ranges_expand_as_slurm_does(hosts, tmp_path):
    need(not shutil.which("scontrol") and "scontrol is missing; install slurm-client")
    (tmp_path / "slurm.conf").write_text("ClusterName=test\nSlurmctldHost=localhost\n")
    env = {**os.environ, "SLURM_CONF": str(tmp_path / "slurm.conf")}
    rng = random.Random(1)
    shapes = ["g{i}-{a}", "ip-10-0-{i}-{a}", "r{i}x{a}n{b}", "login{i}", "n{i}-3"]
    nodes = ",".join(
        rng.choice(shapes).format(i=i, a=random_bracket(rng), b=random_bracket(rng))
        for i in range(300)
    )
    theirs = subprocess.check_output(["scontrol", "show", "hostnames", nodes], env=env, text=True)
    ours = [name for name, _ in hosts(env={"SLURM_JOB_NODELIST": nodes})]
    assert len(ours) > 1000
    assert ours == theirs.split()
