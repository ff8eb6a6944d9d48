"""mpiboot torchrun with no PyTorch. tests/torch/test_torchrun.py compares it with the real one."""

import json
import signal

import pytest

from testbed import SECRET

pytestmark = pytest.mark.engines("direct")
DESCRIBE = "/mnt/programs/describe.py"
C10D = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "a:29400", "--rdzv-id", "job7"]


@pytest.fixture
def hosts(testbed):
    testbed.env["MPIBOOT_SECRET"] = SECRET
    return testbed.add("a", "b", "c")


def torchrun(host, *args, **options):
    return host.start("mpiboot", "torchrun", *args, **options)


def ranks_of(commands):
    lines = "".join(command.expect().out for command in commands).splitlines()
    return sorted(map(json.loads, lines), key=lambda seen: int(seen["env"]["RANK"]))


def arguments(seen):
    return [bytes.fromhex(word).decode() for word in seen["args"]]


@pytest.mark.sanitized
def test_each_host_of_a_static_job_has_its_place_its_slots_and_its_arguments(hosts):
    flags = ["--nnodes=3", "--master_addr=c", "--master_port=1234"]
    places = {"a": (2, 1), "b": (1, 3), "c": (0, 2)}
    commands = [
        torchrun(host, *flags, f"--node_rank={place}", "--nproc", str(n), DESCRIBE, host.name)
        for host, (place, n) in zip(hosts, places.values())
    ]
    ranks = ranks_of(commands)
    assert ["".join(arguments(seen)) for seen in ranks] == list("ccbbba")
    assert [seen["hostname"] for seen in ranks] == list("ccbbba")
    assert {(s["env"]["MASTER_ADDR"], s["env"]["MASTER_PORT"]) for s in ranks} == {("c", "1234")}
    assert not any("warning" in command.err for command in commands)


def test_an_operators_variables_are_enough(hosts):
    def variables(place):
        address = "a" if place else "localhost"
        given = {"NNODES": "3", "NODE_RANK": place, "MASTER_ADDR": address, "NPROC_PER_NODE": 2}
        return {f"PET_{name}": str(value) for name, value in given.items()}

    ranks = ranks_of([torchrun(host, DESCRIBE, env=variables(n)) for n, host in enumerate(hosts)])
    assert [seen["env"]["MASTER_ADDR"] for seen in ranks] == [hosts[0].address] * 6


def test_the_endpoints_port_may_be_the_exported_master_port(hosts):
    env = {"MASTER_PORT": "29400"}
    ranks = ranks_of([torchrun(host, "--nnodes=3", *C10D, DESCRIBE, env=env) for host in hosts])
    assert len(ranks) == 3 and ranks[0]["env"]["MASTER_PORT"] != "29400"
    assert ranks[2]["env"]["TORCHELASTIC_RUN_ID"] == "job7"


@pytest.mark.parametrize("how", [["--rdzv-backend=c10d"], ["--node-rank={}"]])
def test_two_copies_on_one_machine_are_two_hosts(hosts, how):
    lines = [["--nnodes=2", *(flag.format(n) for flag in how), DESCRIBE] for n in range(2)]
    ranks = ranks_of([torchrun(hosts[0], *line) for line in lines])
    assert [seen["env"]["GROUP_RANK"] for seen in ranks] == ["0", "1"]


def test_an_elastic_job_grows_and_shrinks(hosts):
    flags = ["--nnodes=2:3", *C10D, "--rdzv-conf=last_call_timeout=0,read_timeout=9", "--no-python"]
    line = [*flags, "sh", "-c", "echo size $WORLD_SIZE; exec sleep 999"]
    leader, second = (torchrun(host, *line) for host in hosts[:2])
    leader.wait_for("size 2", 2)
    third = torchrun(hosts[2], *line)
    leader.wait_for("size 3", 3)
    hosts[1].crash()
    leader.wait_for("size 2", 4).signal(signal.SIGTERM)
    leader.expect(143), third.expect(143), second.wait()


def test_one_host_stays_alone_on_a_platform(testbed):
    first, _ = testbed.sagemaker(2)
    assert len(ranks_of([torchrun(first, "--nproc-per-node", "2", DESCRIBE)])) == 2


def test_several_hosts_are_told_how_to_make_a_secret(testbed):
    (host,) = testbed.add("a")
    assert "openssl rand -hex 32" in torchrun(host, "--nnodes=2", *C10D, "x").expect(2).last_words


def test_each_role_counts_its_own_ranks(hosts):
    line = ["--nnodes=3", "--master-addr=a", "--nproc-per-node=2"]
    commands = [
        torchrun(hosts[n], *line, f"--node-rank={n}", f"--role={role}", DESCRIBE)
        for n, role in enumerate("xyx")
    ]
    seen = [
        "{ROLE_NAME}{ROLE_RANK}/{ROLE_WORLD_SIZE}".format(**s["env"]) for s in ranks_of(commands)
    ]
    assert seen == ["x0/4", "x1/4", "y0/2", "y1/2", "x2/4", "x3/4"]


def test_a_log_keeps_what_a_stopped_rank_says_last(hosts, testbed):
    script = "trap 'seq 100000; exit' TERM; echo up; while :; do sleep 1; done"
    flags = ["--tee=1", "--log-dir=logs", "--no-python"]
    command = torchrun(hosts[0], *flags, "sh", "-c", script).wait_for("[default0]:up\n")
    command.signal(signal.SIGTERM)
    assert command.expect(143).out.endswith("[default0]:99999\n[default0]:100000\n")
    (log,) = testbed.shared.glob("logs/*/attempt_0/0/stdout.log")
    assert log.read_text().split() == ["up", *map(str, range(1, 100001))]


@pytest.mark.parametrize(
    ("line", "status", "reason"),
    [
        ("--rdzv-backend etcd x", 2, "--rdzv-backend etcd is not supported"),
        ("--nproc-per-node xpu x", 2, "--nproc-per-node xpu is not supported"),
        ("--numa-binding socket x", 2, "--numa-binding socket is not supported"),
        ("--logs-specs mine x", 2, "--logs-specs mine is not supported"),
        ("--event-log-handler console x", 2, "--event-log-handler console is not supported"),
        ("--signals-to-handle SIGTERM,SIGALRM x", 2, "--signals-to-handle SIGALRM is not"),
        ("--rdzv-backend c10d --rdzv-conf store_type=file x", 2, "--rdzv-conf store_type=file is"),
        ("--rdzv-backend c10d --rdzv-conf timeout x", 2, "--rdzv-conf cannot hold 'timeout'"),
        ("--nnodes 3:2 x", 2, "--nnodes cannot be '3:2'"),
        ("--nnodes 2 --standalone x", 2, "--standalone is one host"),
        ("--nnodes 2 --node-rank 2 x", 2, "--node-rank 2 is too high for 2 hosts"),
        ("--nnodes 2 --master-port 0 x", 2, "port 0 serves only a job of one host"),
        ("--master-port http x", 2, "--master-port cannot have the port 'http'"),
        ("--tee 0:4 x", 2, "--tee cannot be '0:4'"),
        ("--rdzv x", 2, "unknown or ambiguous flag --rdzv"),
        ("--nnodes --standalone x", 2, "--nnodes needs a value"),
        ("--no-python -m x", 2, "--no-python cannot go with --module"),
        ("--standalone", 2, "there is no script to run"),
        ("--log-dir /proc/x --no-python true", 126, "cannot make the folder /proc/x/"),
    ],
)
def test_refusals(mpiboot, line, status, reason):
    assert reason in mpiboot("torchrun", *line.split(), status=status).last_words


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"TORCHELASTIC_HEALTH_CHECK_PORT": "80"}, "TORCHELASTIC_HEALTH_CHECK_PORT is not"),
        ({"PET_STANDALONE": "yes"}, "PET_STANDALONE cannot be 'yes'"),
        (
            {"PET_VIRTUAL_LOCAL_RANK": "1", "PET_NPROC_PER_NODE": "2", "CUDA_VISIBLE_DEVICES": "5"},
            "--virtual-local-rank has no GPU for local rank 1",
        ),
    ],
)
def test_refused_variables(mpiboot, env, reason):
    result = mpiboot("torchrun", "--no-python", "true", env=env, status=2)
    assert result.last_words.startswith(reason)


@pytest.mark.engines("mpirun", "direct")
@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, "1"),
        ({"TORCH_NCCL_ASYNC_ERROR_HANDLING": "3"}, "3"),
        ({"NCCL_ASYNC_ERROR_HANDLING": "0"}, ""),
    ],
)
def test_run_has_torchruns_defaults_unless_the_user_has_others(mpiboot, env, expected):
    script = 'echo "$TORCH_NCCL_ASYNC_ERROR_HANDLING" && : >"$TORCHELASTIC_ERROR_FILE"'
    assert mpiboot("run", "--no-tag-output", "sh", "-c", script, env=env).out == f"{expected}\n"
