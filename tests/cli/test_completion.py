"""Completion, by typing into an interactive bash that has no bash-completion package loaded."""

import re
import shlex

import pytest

from testbed import BUILD, Process

SCRIPT = BUILD / "share/bash-completion/completions/mpiboot"
INSERT_ALL = "\x1b*"
LEFT = "\x02"


@pytest.fixture
def typed(tmp_path):
    """The arguments that mpiboot gets when the keys are typed after its name."""
    for name in ("data dir", "bin"):
        (tmp_path / name).mkdir()
    for name in ("data.txt", "my hosts", "train.py", "bin/xyzzy-solver"):
        (tmp_path / name).touch(0o755)

    def press(keys, setup=""):
        lines = [
            f"set -u; source {shlex.quote(str(SCRIPT))}; {setup}",
            "mpiboot() { printf '%s\\n' \"$@\"; }",
            f"mpiboot {keys}\n",
        ]
        env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "dumb"}
        bash = Process(
            ["bash", "--norc", "-i"],
            stdin="\n".join(lines).encode(),
            env={**env, "INPUTRC": "/dev/null", "HISTFILE": ""},
            cwd=tmp_path,
        ).expect(0)
        assert not re.search(r"bash: (?!cannot set terminal|no job control)", bash.err), bash.err
        return bash.out.splitlines()

    return press


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("ru\t", "run"),
        ("--v\t", "--version"),
        ("help hor\t", "help horovodrun"),
        ("nonsense --ver\t", "nonsense --ver"),
        ("run --overs\t", "run --oversubscribe"),
        ("run --no-tag\t", "run --no-tag-output"),
        ("hosts --gra\t", "hosts --gra"),
        ("run --secr\t", "run --secret-file"),
        ("run --profile sa\t", "run --profile sagemaker"),
        ("run --profile=sa\t", "run --profile=sagemaker"),
        ("run -profile sa\t", "run -profile sagemaker"),
        ("run --slots g\t", "run --slots gpu"),
        ("run --interface \t", "run --interface"),
        ("run --job-id tr\t", "run --job-id tr"),
        ("run --hostfile my\t", "run --hostfile 'my hosts'"),
        ("run --hostfile my\\ h\t", "run --hostfile 'my hosts'"),
        ("run --hostfile 'my h\t", "run --hostfile 'my hosts'"),
        ("run --hostfile=my\t", "run '--hostfile=my hosts'"),
        ("run --wdir da\t", "run --wdir 'data dir/'"),
        ("run --wdir=da\t", "run '--wdir=data dir/'"),
        ("run --ssh-user roo\t", "run --ssh-user root"),
        ("run -H a:2,b:2 -x A=b --grace=1 --joi\t", "run -H a:2,b:2 -x A=b --grace=1 --join"),
        ("run --setup 'a b' -n4 --join --overs\t", "run --setup 'a b' -n4 --join --oversubscribe"),
        ("run -- xyz\t", "run -- xyzzy-solver"),
        ("run -n 2 xyz\t", "run -n 2 xyzzy-solver"),
        ("run -- ./tr\t", "run -- ./train.py"),
        ("run -- python3 tr\t", "run -- python3 train.py"),
        ("run python3 --overs\t", "run python3 --overs"),
        ("demo xyz\t", "demo xyz"),
        (f"run --overs true{LEFT * 5}\t", "run --oversubscribe true"),
        ("horovodrun --fusion\t", "horovodrun --fusion-threshold-mb"),
        ("horovodrun --log-level W\t", "horovodrun --log-level WARNING"),
        ("horovodrun -np 2 --config-file my\t", "horovodrun -np 2 --config-file 'my hosts'"),
        ("horovodrun --mpi xyz\t", "horovodrun --mpi xyzzy-solver"),
        ("torchrun --rdzv-b\tc\t", "torchrun --rdzv-backend c10d"),
        ("mpirun --map\t", "mpirun --map-by"),
        ("horovodrun --jsr\t", "horovodrun --jsr"),
    ],
)
def test_tab(typed, keys, line):
    assert typed(keys) == shlex.split(line)


def test_every_choice_is_offered(typed):
    assert typed(f"hosts --format {INSERT_ALL}")[2:] == ["hydra", "openmpi", "table"]
    assert typed(f"hosts --slots={INSERT_ALL}")[1:] == ["--slots=auto", "cpu", "gpu"]


def test_where_bash_does_not_split_at_the_equals_sign(typed):
    assert typed("run --profile=sa\t", setup="COMP_WORDBREAKS=' '")[1:] == ["--profile=sagemaker"]


def test_each_command_is_offered_with_just_the_options_in_its_help(typed, mpiboot):
    commands = re.findall(r"^  ([a-z]+) ", mpiboot("--help").out, re.MULTILINE)
    assert set(typed(INSERT_ALL)) == {*commands, "help", "--help", "--version"}
    for command in set(commands) - {"horovodrun", "mpirun"}:
        page = mpiboot(command, "--help").out.replace("[no-]", "")
        listed = re.findall(r"^  (?:-\w+, )*(--[\w-]+)", page, re.MULTILINE)
        offered = typed(f"{command} --{INSERT_ALL}")[1:]
        flags = {flag if flag in listed else flag.replace("--no-", "--") for flag in offered}
        assert flags == set(listed), command
