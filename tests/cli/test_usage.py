"""The command line, on this machine alone."""

import json
import re
import shlex
import subprocess
from itertools import takewhile

import pytest

from testbed import BUILD, SECRET, TESTS

JOINED = ["--join", "-H", "localhost,b"]


@pytest.mark.parametrize(
    ("args", "status", "cause", "step"),
    [
        (["run"], 2, "there is no program to run", "mpiboot run -- python3"),
        (["python3", "x.py"], 2, "unknown command 'python3'", "--help"),
        (["run", "--slot", "2", "x"], 2, "unknown option --slot", "did you mean --slots?"),
        (["run", "-q", "x"], 2, "unknown option -q", "--help"),
        (["run", "--slots"], 2, "--slots needs a value", "ranks on each host"),
        (["run", "-n", "two", "x"], 2, "--np cannot be 'two'", "whole number"),
        (["run", "--grace=-1", "x"], 2, "--grace cannot be '-1'", "seconds"),
        (["run", "--profile", "fast", "x"], 2, "--profile cannot be 'fast'", "auto"),
        (["run", "--progress-pattern", "(", "x"], 2, "--progress-pattern cannot be", "Unmatched"),
        (["run", "--mpi-options", "-x 'A=b", "x"], 2, "--mpi-options has an unbalanced", "quote"),
        (["run", "--mpi-options", "-np 3", "true"], 2, "--mpi-options cannot hold -np", "-n"),
        (["run", "--secret", SECRET, "x"], 2, "--secret cannot be a flag", "MPIBOOT_SECRET"),
        (["hosts", "--grace", "1"], 2, "--grace means nothing to mpiboot hosts", "--help"),
        (["demo", "x.py"], 2, "mpiboot demo takes only options", "-H"),
        (["run", "-H", "a:2", "-n", "3", "x"], 2, "3 ranks do not fit in 2 slots", "--oversub"),
        (["run", "--join", "x"], 2, "--join needs hosts", "-H"),
        (["run", *JOINED, "true"], 2, "the hosts need a secret", "openssl rand"),
        (["run", *JOINED, "--secret-file", "none", "true"], 2, "cannot read the secret", "file"),
        (["run", "--mpirun", "no-mpirun", "true"], 127, "no-mpirun is not on PATH", "openmpi-bin"),
        (["run", "--mpirun", "/bin/true", "true"], 2, "/bin/true is not a launcher", "--mpi"),
        (["run", "--output-dir", "/dev/null/x", "true"], 2, "cannot write to the folder", "--out"),
        (["run", "--helper-dir", "/", "true"], 2, "mpiboot-supervisor is not in /", "--helper"),
        (["run", "train.py"], 127, "cannot start train.py on", "python3 train.py"),
        (["run", "-H", "localhost:1", "b:1", "x"], 127, "cannot start b:1 on", "commas"),
        (["argv", "x", ":", "y"], 2, "mpirun would take the argument ':'", "mpiboot run"),
        (["argv", "--json", b"\xff"], 2, "an argument is not UTF-8", "--json"),
    ],
)
def test_bad_input_gets_its_cause_and_the_next_step(mpiboot, args, status, cause, step):
    result = mpiboot(*args, status=status)
    message, hint = result.last_words.split(" (hint: ")
    assert message.startswith(cause) and step in hint
    assert result.out == "" and result.err.count("hint:") == 1


def test_a_short_secret_is_refused_and_not_shown(mpiboot):
    result = mpiboot("run", *JOINED, "true", env={"MPIBOOT_SECRET": "hunter2"}, status=2)
    assert "too short" in result.last_words and "hunter2" not in result.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"current_host": "algo-1",\n "hosts": [', "is not valid JSON: line 2"),
        ('{"current_host": "algo-9", "hosts": ["algo-1"]}', 'current_host "algo-9" is not in'),
    ],
)
def test_a_broken_resource_file_is_also_the_failure_reason(mpiboot, tmp_path, content, cause):
    (tmp_path / "input/config").mkdir(parents=True)
    (tmp_path / "input/config/resourceconfig.json").write_text(content)
    env = {"SAGEMAKER_BASE_DIR": str(tmp_path)}
    assert cause in mpiboot("run", "--report", "r.json", "true", env=env, status=2).last_words
    assert cause in (tmp_path / "output/failure").read_text().splitlines()[0]
    assert json.loads((tmp_path / "r.json").read_text())["cause"] == "input"


def test_flags_beat_variables(mpiboot):
    env = {"MPIBOOT_HOSTS": "a,b", "MPIBOOT_SLOTS": "3"}
    assert json.loads(mpiboot("hosts", "--json", "--slots=2", env=env).out)["hosts"] == [
        {"name": "a", "slots": 2},
        {"name": "b", "slots": 2},
    ]
    assert "MPIBOOT_NP cannot be 'x'" in mpiboot("hosts", env={"MPIBOOT_NP": "x"}, status=2).err


def test_hosts_as_json_and_as_a_table(mpiboot):
    args = ["hosts", "--join", "-H", "a:2,localhost:3"]
    assert json.loads(mpiboot(*args, "--json").out) == {
        "source": "hosts",
        "leader": "a",
        "current": "localhost",
        "hosts": [{"name": "a", "slots": 2}, {"name": "localhost", "slots": 3}],
    }
    assert mpiboot(*args).out.splitlines()[-1].split() == ["localhost", "3", "this", "machine"]
    assert json.loads(mpiboot("hosts", "--json", "-H", "a").out)["current"] is None


def test_a_shell_reads_the_printed_command_back_unchanged(mpiboot):
    args = ["-H", "a:2,b:2", "-x", "A=it's", "prog", "", "x y", "$HOME;*", "a\nb", "~", "#", "é"]
    words = json.loads(mpiboot("argv", "--json", *args).out)
    line = mpiboot("argv", *args).out
    read_back = subprocess.run(
        ["sh", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True
    )
    assert read_back.stdout.decode().split("\0")[:-1] == shlex.split(line) == words
    assert words[:5] == ["mpirun", "--host", "a:2,b:2", "-np", "4"] and words[-8:] == args[-8:]


def test_options_end_at_the_program(mpiboot):
    result = mpiboot("run", "-np", "1", "--no-tag-output", "echo", "--help", "-n2", "--")
    assert result.out == "--help -n2 --\n"


def test_help_covers_every_option(mpiboot):
    table = (TESTS.parent / "lib/common/config/options.c").read_text()
    names = set(re.findall(r'\[OPT_\w+\] = \{\{"([a-z-]+)"', table)) - {"secret"}
    commands = re.findall(r"^  ([a-z]+) ", mpiboot("--help").out, re.MULTILINE)
    assert {"run", "demo", "hosts", "wait", "argv"} <= set(commands) and len(names) > 30

    names -= {"as-torchrun"}  # which the command of that name sets
    pages = [mpiboot(command, "--help").out for command in commands]
    assert names <= set(re.findall(r"--(?:\[no-\])?([a-z-]+)", "".join(pages)))
    assert all(len(line) <= 80 for page in pages for line in page.splitlines())


@pytest.mark.parametrize(("ranks", "average"), [("1", "0"), ("2", "0.5")])
def test_the_demo_on_this_machine(mpiboot, ranks, average):
    assert f"integers is {average}\n" in mpiboot("demo", "-n", ranks).out


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("Sendrecv", "point to point"),
        ("Bcast", "broadcast"),
        ("Gather", "gather"),
        ("Allreduce", "allreduce"),
    ],
)
def test_the_demo_fails_when_a_result_is_wrong(mpiboot, tmp_path, call, cause):
    source = TESTS / "cluster/programs/corrupt.c"
    subprocess.run(["mpicc", "-shared", "-fPIC", "-o", tmp_path / "corrupt.so", source], check=True)
    args = ["-x", f"LD_PRELOAD={tmp_path}/corrupt.so", "-x", f"CORRUPT={call}"]
    result = mpiboot("demo", "-n", "2", *args, status=1)
    assert f"exited 1: {cause}: " in result.last_words


def test_ranks_that_each_think_they_are_alone_fail_the_demo(mpiboot):
    script = 'exec env -i PATH="$PATH" HOME=/ TMPDIR="$HOME" WORLD_SIZE=$WORLD_SIZE "$0"'
    demo = BUILD / "lib/mpiboot/mpiboot-demo"
    result = mpiboot("run", "-n", "2", "sh", "-c", script, demo, status=1)
    assert "MPI counts 1 of the 2 ranks" in result.last_words


def test_help_leads_with_an_example_that_is_accepted(mpiboot):
    for command in re.findall(r"^  ([a-z]+) ", mpiboot("--help").out, re.MULTILINE):
        page = mpiboot(command, "--help").out
        assert page.splitlines()[2] == "Example:"
        words = shlex.split(page.splitlines()[3])
        words = words[words.index("mpiboot") + 1 :]
        flags = takewhile(lambda word: word not in ("--", "python3", "train.py"), words)
        assert mpiboot(*flags, "--help").out == page
        usual, rest = page.split("All options:")
        listed = set(re.findall(r"^  (-.*?)(?:  |$)", usual, re.MULTILINE))
        assert all(f"\n  {flag}" in rest for flag in listed)
        assert listed or command in ("status", "stacks", "stop")


@pytest.mark.parametrize(
    ("flag", "launcher"),
    [
        *((flag, "torchrun") for flag in "--nnodes --nproc_per_node=2 --standalone -m".split()),
        *((flag, "torchrun") for flag in "--tee --node-rank --rdzv-id".split()),
        *((flag, "mpirun") for flag in "-mca --bind-to -N --allow-run-as-root --host".split()),
    ],
)
def test_another_launchers_flag_names_its_command(mpiboot, flag, launcher):
    refusal = mpiboot("run", flag, "2", "true", status=2).last_words
    assert f"mpiboot {launcher} takes" in refusal and "--pods" not in refusal
