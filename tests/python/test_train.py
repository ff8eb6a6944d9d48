"""mpiboot train, and how it compares with the real toolkit."""

import json
import os
import random
import struct
import subprocess

import pytest

from images import DESCRIBE, Dockerfile, configure, failure_of, seen_by, training_job
from manual import blocks

JOBS = int(os.environ.get("GENERATED_JOBS", "12"))
WORDS = ["", "a b", " x ", "it's", 'say "hi"', "'\"", "back\\slash", "line\nbreak\t\x01\x7f", ":"]
WORDS += ["é", "学习率", "скорость", "😀", "\xa0\u200b\u3000"]
WORDS += ["$HOME", "-x", "a=b,c", "True", "null"]
NAMES = ["n", "é", "lr", "batch-size", "a.b", "a b", "größe", "скорость", "学", "Z", "_x", "ab"]
NUMBERS = ["1e-5", "1E3", "0.10", "-0", "-0.0", "1e16", "1e15", "007", "1.", "+1", "1e999", "NaN"]
NUMBERS += ["-Infinity", "[Infinity, 1]", "9" * 30, "5e-324", " 1 ", "[1,", "1e22", "1e23"]

# For each line that it reads, prints what the toolkit makes of the job in /opt/ml.
TOOLKIT = """import json, sys
from sagemaker_training import environment
for _ in sys.stdin:
    env = environment.Environment()
    print(json.dumps([env.to_cmd_args(), env.to_env_vars()]), "done", flush=True)"""


def any_float(rng):
    number = struct.unpack("d", rng.randbytes(8))[0]
    return rng.choice([number, 2.0 ** rng.randint(-1000, 1000), round(rng.random(), 3)])


def any_value(rng, depth=2):
    makers = [
        lambda: rng.choice([None, True, False, rng.randint(-99, 99), rng.getrandbits(70)]),
        lambda: any_float(rng),
        lambda: "".join(rng.choices(WORDS, k=rng.randint(1, 2))),
        lambda: [any_value(rng, depth - 1) for _ in range(rng.randint(0, 4))],
        lambda: {rng.choice(WORDS): any_value(rng, depth - 1) for _ in range(rng.randint(0, 4))},
    ]
    return rng.choice(makers if depth else makers[:3])()


def any_hyperparameter(rng):
    encoded = json.dumps(any_value(rng), ensure_ascii=rng.random() < 0.5)
    return rng.choice(
        [encoded, encoded, encoded, json.dumps(encoded), *rng.sample(WORDS + NUMBERS, 2)]
    )


def any_job(rng):
    """This host is either alone in the job or outside it, so it waits for no other."""
    names = NAMES + [f"p{number}" for number in range(60)]
    hyperparameters = {name: any_hyperparameter(rng) for name in rng.sample(names, 65)}
    hyperparameters["sagemaker_program"] = rng.choice(["train.py", '"train.py"'])
    optional = {
        "sagemaker_mpi_enabled": rng.choice(["true", "false"]),
        "sagemaker_container_log_level": "30",
        "sagemaker_submit_directory": '"s3://bucket/source.tar.gz"',
        "sagemaker_job_name": '"job"',
        "sagemaker_anything": any_hyperparameter(rng),
        "_tuning_objective_metric": "loss",
    }
    hyperparameters.update(rng.sample(sorted(optional.items()), 3))

    resources = {"current_host": "algo-1", "hosts": ["algo-1"]}
    groups = rng.choice([{}, {"one": ["algo-1"]}, {"b": ["algo-3", "algo-2"], "one": ["algo-1"]}])
    if groups:
        resources.update(
            hosts=sorted(host for members in groups.values() for host in members),
            current_group_name="one",
            current_instance_type="ml.c5.xlarge",
            network_interface_name="eth0",
            topology=rng.choice([None, [{"hostName": "algo-1", "capacityUnitId": "u"}]]),
            instance_groups=[{"instance_group_name": k, "hosts": v} for k, v in groups.items()],
        )
    if len(groups) > 1:
        hyperparameters["sagemaker_distribution_instance_groups"] = rng.choice(['["b"]', '["one"]'])
    channels = rng.sample(["train", "Test", "my-data", "v.2"], rng.randint(0, 3))
    return {
        "hyperparameters": hyperparameters,
        "resourceconfig": resources,
        "inputdataconfig": {name: {"TrainingInputMode": "File"} for name in channels},
    }


def test_arguments_and_variables_equal_the_toolkits(testbed):
    (host,) = training_job(testbed, 1, DESCRIBE)
    toolkit = host.start("python3", "-c", TOOLKIT, stdin=subprocess.PIPE)
    with toolkit.popen.stdin as ask:
        for seed in range(JOBS):
            for name, content in any_job(random.Random(seed)).items():
                configure(host, name, content)
            ask.write(b"\n")
            ask.flush()
            (ours,) = seen_by(host.start("mpiboot", "train"))
            answer = toolkit.wait_for(" done\n", seed + 1).out.splitlines()[-1]
            args, variables = json.loads(answer.removesuffix(" done"))
            assert ours["args"] == args, seed
            assert {k: v for k, v in ours["env"].items() if k.startswith("SM_")} == variables, seed
    toolkit.expect(0)


def test_a_nul_in_a_hyperparameter_gives_what_the_toolkit_gives(testbed):
    (host,) = training_job(testbed, 1, DESCRIBE)
    parameters = {
        "sagemaker_program": "train.py",
        "sagemaker_note": "\0NaN",
        "stops": ["\0", {"a\0": "\\u0000"}],
        "encoded": json.dumps(["a\0b"]),
    }
    configure(host, "hyperparameters", parameters)

    def view(command):
        (rank,) = seen_by(command)
        return rank["args"], {k: v for k, v in rank["env"].items() if k.startswith("SM_")}

    theirs = view(host.start("train"))
    assert view(host.start("mpiboot", "train")) == theirs
    assert "['a\\x00b']" in theirs[0]

    configure(host, "hyperparameters", {**parameters, "sagemaker_mpi_enabled": "true"})
    assert view(Dockerfile("toolkit").start([host])[0])[0] == theirs[0]


@pytest.mark.sanitized
def test_a_nul_that_no_argument_can_hold_is_left_out_with_a_warning(testbed):
    (host,) = training_job(testbed, 1, DESCRIBE)
    parameters = {"sep": "a\0b", "x\0y": '"\0"'}
    configure(host, "hyperparameters", {"sagemaker_program": "train.py", **parameters})
    command = host.start("mpiboot", "train")
    (rank,) = seen_by(command)
    assert rank["args"] == ["--sep", "ab", "--xy", '""'] and rank["env"]["SM_HP_SEP"] == "ab"
    assert json.loads(rank["env"]["SM_HPS"]) == parameters
    assert "--sep without its NUL" in command.err and "--xy without its NUL" in command.err


@pytest.mark.sanitized
def test_the_manuals_trial_run(testbed):
    (script,) = blocks("sagemaker.md", "sh")
    result = testbed.add("a")[0].run("sh", "-ec", script)
    assert result.out == "[localhost:0] ['--epochs', '3', '--rate', '1e-05']\n"
    assert (testbed.shared / "ml/output/success").exists()


@pytest.mark.parametrize(("name", "first_line"), [("run", "#!/bin/sh\n"), ("run.sh", "")])
def test_an_executable_in_a_submitted_folder(testbed, name, first_line):
    settings = {"sagemaker_program": name, "sagemaker_submit_directory": "/opt/mine"}
    hosts = training_job(testbed, 2, None, **settings, k="a b")
    for host in hosts:
        host.write(f"/opt/mine/{name}", first_line + 'echo "$PWD|$1|$2"')
    leader, worker = (host.start("mpiboot", "train") for host in hosts)
    worker.expect(0)
    assert sorted(leader.expect(0).out.splitlines()) == [
        "[algo-1:0] /opt/mine|-k|a b",
        "[algo-2:1] /opt/mine|-k|a b",
    ]


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("script", "settings", "status", "cause", "hint"),
    [
        ("pass", {}, 2, "no training script", "SAGEMAKER_PROGRAM"),
        ("pass", {"sagemaker_program": "other.py"}, 127, "cannot find the training", "folder"),
        ("pass", {"sagemaker_program": "train.py", "a=b": 1}, 2, "the hyperparameter", "rename"),
        (None, {"sagemaker_program": "train.py"}, 2, "/opt/ml/code is not a folder", "copy"),
        (
            None,
            {"sagemaker_program": "train.py", "sagemaker_submit_directory": "s3://b/k"},
            2,
            "the code is still in S3",
            "mpiboot.sagemaker:train",
        ),
    ],
)
def test_a_job_that_cannot_start_says_why(testbed, script, settings, status, cause, hint):
    (host,) = training_job(testbed, 1, script, **settings)
    said = host.run("mpiboot", "train", status=status).last_words
    assert said.startswith(cause) and hint in said
    assert failure_of(host).startswith(cause)


def test_outside_sagemaker(mpiboot):
    said = mpiboot("train", status=2, env={"SAGEMAKER_BASE_DIR": "none"}).last_words
    assert "none/input/config/resourceconfig.json is missing" in said and "mpiboot run" in said
