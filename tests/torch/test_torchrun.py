"""mpiboot torchrun against the real torchrun: its flags, the ranks' variables, and its files."""

import json
import re

import pytest

from pytorch import PYTHON, allow_torch_files, torch_program
from testbed import SECRET

pytestmark = pytest.mark.engines("direct")

SHOW = """import json, os, sys
wanted = ("RANK", "LOCAL_", "GROUP_", "ROLE_", "WORLD_", "MASTER_", "TORCH", "OMP_NUM", "CUDA_")
seen = {name: value for name, value in os.environ.items() if name.startswith(wanted)}
os.write(1, (json.dumps([sys.argv[1:], seen]) + "\\n").encode())
"""
TALK = """import os, sys
rank = os.environ["RANK"]
os.write(1, f"say loss, {rank}\\nsay step {rank}\\n".encode())
os.write(2, f"say oops {rank}\\n".encode())
"""
FAILS_ONCE = (
    'import os, sys; print("say try"); sys.exit(os.environ["TORCHELASTIC_RESTART_COUNT"] == "0")'
)
TWO = "--nproc-per-node 2"
LOGS = f"{TWO} --master-port 4000 --rdzv-id id --log-dir logs"
VARIABLE_LINES = [
    ({}, "show.py"),
    ({}, "--standalone --nproc_per_node=3 --max_restarts 2 --role trainer show.py -x --nnodes"),
    ({}, f"{TWO} --master-addr localhost --master_port 4001 -m show ${{local_rank}} $$ $x ${{"),
    (
        {"CUDA_VISIBLE_DEVICES": "5, 3"},
        f"{TWO} --virtual-local-rank --monitor-interval 0.1 show.py",
    ),
    ({"OMP_NUM_THREADS": "4", "TORCH_NCCL_ASYNC_ERROR_HANDLING": "2"}, f"{TWO} --run-path show.py"),
    ({"PET_NPROC_PER_NODE": "2", "PET_MODULE": "1", "PET_ROLE": "x"}, "--role y show"),
    ({}, f"--nproc-per auto --signals-to-handle SIGTERM,SIGUSR1 --no-python {PYTHON} show.py"),
]
LOG_LINES = [
    ({}, f"{LOGS} talk.py"),
    ({}, f"{LOGS} -r 3 talk.py"),
    ({}, f"{LOGS} -t3 --role w talk.py"),
    ({}, f"{LOGS} --redirects 0:1 --tee 1:2 talk.py"),
    ({}, f"{LOGS} --tee 1 --local-ranks-filter 1 talk.py"),
    ({}, f"{LOGS} -t 3 --duplicate-stdout-filters loss,, --duplicate_stderr_filters a,ps talk.py"),
    ({"TORCHELASTIC_LOG_LINE_PREFIX_TEMPLATE": "<$rank ${role_name}>"}, f"{LOGS} -t 1 talk.py"),
    ({}, f"{LOGS} --nproc-per-node 1 --max-restarts 1 -r 1 --standalone fails_once.py"),
]


@pytest.fixture
def real(testbed):
    testbed.env["MPIBOOT_SECRET"] = SECRET
    yield torch_program(testbed, "real_torchrun.py")
    allow_torch_files(testbed)
    for host in testbed.hosts:
        host.run("sh", "-c", "rm -rf /tmp/torchelastic_*")


def make_folder(testbed, name):
    folder = testbed.shared / name
    folder.mkdir()
    for file, code in (("show.py", SHOW), ("talk.py", TALK), ("fails_once.py", FAILS_ONCE)):
        (folder / file).write_text(code)
    return f"/mnt/shared/{name}"


def run_both(testbed, real, host, lines):
    """Starts them, and returns a function that gives each line's two folders once they end."""
    names = [(f"theirs-{host}-{n}", f"ours-{host}-{n}") for n in range(len(lines))]
    work = [[make_folder(testbed, n[0]), env, w.split()] for n, (env, w) in zip(names, lines)]
    theirs = host.start(*real, json.dumps(work))

    def finish():
        theirs.expect()
        for (_, name), (env, words) in zip(names, lines):
            script = 'exec mpiboot torchrun "$@" >out 2>err'
            argv = ["sh", "-c", script, "-", *words.split()]
            yield host.start(*argv, env=env, cwd=make_folder(testbed, name))

    return [[testbed.shared / name for name in pair] for pair in names], finish()


def variables_seen(folders, is_static):
    """What cannot be the same is random, or is the store that torchrun's agent hosts."""
    lines = "".join((folder / "out").read_text() for folder in folders).splitlines()
    ranks = sorted(map(json.loads, lines), key=lambda rank: rank[1]["RANK"])
    varying = ["TORCHELASTIC_ERROR_FILE", "TORCHELASTIC_USE_AGENT_STORE"]
    varying += [] if is_static else ["MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID"]
    for _, variables in ranks:
        assert all(variables.pop(name) for name in varying)
    assert ranks
    return ranks


def test_every_flag_is_known(testbed, real, mpiboot):
    flags = json.loads(testbed.add("a")[0].run(*real).out)
    assert len(flags) > 50
    for flag, has_value in flags.items():
        result = mpiboot("torchrun", flag, *["1"] * has_value, "--help")
        assert result.out.startswith("usage:"), flag
    listed = re.findall(r"^  (-[\w-]+)", mpiboot("torchrun", "--help").out, re.MULTILINE)
    assert set(listed) == {flag for flag in flags if "_" not in flag} - {"--help"}


def test_the_ranks_see_the_same(testbed, real):
    pairs, ours = run_both(testbed, real, *testbed.add("a"), VARIABLE_LINES)
    for command, (theirs, mine), (_, line) in zip(ours, pairs, VARIABLE_LINES):
        command.expect()
        is_static = "--master" in line
        assert variables_seen([mine], is_static) == variables_seen([theirs], is_static), line


def test_the_ranks_of_two_hosts_see_the_same(testbed, real):
    def lines(place):
        static = f"--node-rank {place} --master-addr a --nproc-per-node {place + 1} --role {place}:"
        c10d = f"--rdzv-backend c10d --rdzv-endpoint a --rdzv-id y {TWO}"
        return [({}, f"--nnodes 2 {static} show.py {place}"), ({}, f"--nnodes 2 {c10d} show.py")]

    hosts = testbed.add("a", "b")
    (pairs_a, on_a), (pairs_b, on_b) = (run_both(testbed, real, hosts[n], lines(n)) for n in (0, 1))
    for is_static, commands, *pairs in zip((True, False), zip(on_a, on_b), pairs_a, pairs_b):
        for command in commands:
            command.expect()
        theirs, ours = zip(*pairs)
        assert variables_seen(ours, is_static) == variables_seen(theirs, is_static)


def test_the_logs_are_the_same(testbed, real):
    def logs(folder):
        found = {}
        for path in [folder / "out", folder / "err", *folder.glob("logs/*/**/*")]:
            name = re.sub(r"^logs/[^/]+", "logs/RUN", str(path.relative_to(folder)))
            lines = path.read_text().splitlines() if path.is_file() else []
            found[name] = sorted(line for line in lines if "say " in line)
        return found

    pairs, ours = run_both(testbed, real, *testbed.add("a"), LOG_LINES)
    for command, (theirs, mine), (_, line) in zip(ours, pairs, LOG_LINES):
        command.expect()
        assert logs(mine) == logs(theirs) and any(logs(mine).values()), line
    assert all(list(folder.glob("logs/id_*")) for folder in pairs[0])


@pytest.mark.parametrize(
    "meeting",
    ["--master-addr a --node-rank {}", "--rdzv-backend c10d --rdzv-endpoint a:29500"],
)
def test_gloo_meets_and_record_writes_its_file(testbed, real, meeting):
    _, script = torch_program(testbed, "recorded.py")
    flags = ["--nnodes", "2", "--log-dir", "logs"]
    env = {"PYTHON_EXEC": str(PYTHON)}
    commands = [
        host.start("mpiboot", "torchrun", *flags, *meeting.format(n).split(), script, env=env)
        for n, host in enumerate(testbed.add("a", "b"))
    ]
    for command in commands:
        assert command.expect(1).last_words.endswith("ValueError: bad shard")
    assert commands[0].out.split() == ["total", "3"] * 2
    (error,) = testbed.shared.glob("logs/none_*/attempt_0/0/error.json")
    assert json.loads(error.read_text())["message"]["message"] == "ValueError: bad shard"
