"""Our commands against those of the real SageMaker toolkit and horovodrun, over seeded inputs."""

import json
import random
import re

import pytest

from testbed import BUILD, TESTS, Process, need

PYTHON = BUILD / "python/image/bin/python3"
WITH_HOROVOD = {"PATH": f"{PYTHON.parent}:/usr/bin:/bin", "PYTHONPATH": f"{BUILD}/peers"}
TYPES = """c5.xlarge g4dn.8xlarge g4dn.12xlarge g4dn.16xlarge g5.12xlarge g5.48xlarge p3.16xlarge
    p3dn.24xlarge p4d.24xlarge p4de.24xlarge p5.48xlarge p5e.48xlarge p5en.48xlarge trn1.32xlarge
    p6e-gb200.36xlarge""".split()


@pytest.fixture(autouse=True)
def _peers():
    need(not (BUILD / "peers").exists() and "the peers are missing; make test installs them")


def ask(script, question, **env):
    env = {**WITH_HOROVOD, "AWS_EC2_METADATA_DISABLED": "true", **env}
    argv = [PYTHON, TESTS / "cli/programs" / script]
    return json.loads(Process(argv, stdin=json.dumps(question).encode(), env=env).expect().out)


def toolkit_case(chance, tools):
    def maybe(entries):
        return {key: value for key, value in entries.items() if chance.random() < 0.5}

    smddp = chance.random() < 0.4
    hosts = [f"algo-{n + 1}" for n in range(chance.choice([1, 2, 3]))]
    kind = f"ml.{chance.choice(TYPES)}"
    options = [
        "--NCCL_DEBUG WARN",
        "--NCCL_DEBUG=VERSION",
        "--verbose",
        "-x A=1",
        "--mca coll basic",
    ]
    family = "sagemaker_distributed_dataparallel" if smddp else "sagemaker_mpi"
    parameters = {
        f"{family}_enabled": True,
        **maybe(
            {
                "sagemaker_mpi_num_of_processes_per_host": chance.choice([1, 2, 8]),
                "sagemaker_mpi_num_processes": len(hosts),
                "sagemaker_instance_type": f"ml.{chance.choice(TYPES)}",
                f"{family}_custom_mpi_options": " ".join(chance.sample(options, 2)),
                "mp_parameters": chance.choice([{}, {"a": 1}, {"ddp_dist_backend": "nccl"}]),
            }
        ),
    }
    group = {"instance_group_name": "homogeneousCluster", "instance_type": kind, "hosts": hosts}
    resources = {
        "current_host": hosts[0],
        "hosts": hosts,
        "current_instance_type": kind,
        "current_group_name": "homogeneousCluster",
        "instance_groups": [group],
        **maybe({"network_interface_name": "eth1"}),
    }
    credentials = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
    env = maybe({name: "made-up" for name in credentials})
    env |= maybe({"SM_DLC_TORCH_VERSION": chance.choice(["1.13.1", "2.0.1"])})
    env["PATH"] = chance.choice(["", f"{tools}:"]) + "/usr/bin:/bin"
    files = {
        "resourceconfig.json": resources,
        "hyperparameters.json": {key: json.dumps(value) for key, value in parameters.items()},
        "inputdataconfig.json": {},
    }
    return {"smddp": smddp, "env": env, "files": files}


def without_repeats(words):
    """The toolkit can set NCCL_PROTO twice, where we keep the last."""
    line = " ".join(words)
    repeated = " -x NCCL_PROTO=simple"
    return line.replace(repeated, "", line.count(repeated) - 1 if repeated in line else 0).split()


def test_the_toolkits_commands(mpiboot, tmp_path):
    config = tmp_path / "input/config"
    config.mkdir(parents=True)
    for tool in ("smddprun", "smddpmprun"):
        (tmp_path / tool).touch(0o755)
    chance = random.Random(1)
    cases = [toolkit_case(chance, tmp_path) for _ in range(120)]
    answer = ask("ask_toolkit.py", cases, SAGEMAKER_BASE_DIR=str(tmp_path))
    seen = " ".join(word for command in answer["commands"] for word in command)
    assert all(word in seen for word in ("smddprun", "smddpmprun", "NCCL_ALGO", "RDMA=1", "AWS_"))

    for case, theirs in zip(cases, answer["commands"]):
        for name, content in case["files"].items():
            (config / name).write_text(json.dumps(content))
        args = ["--mpi", "openmpi-4", "--hostname-shim", answer["shim"]]
        args += [] if case["smddp"] else ["-x", "SM_TRAINING_ENV"]
        env = {**case["env"], "SAGEMAKER_BASE_DIR": str(tmp_path)}
        ours = mpiboot("argv", "--json", *args, "program", env=env)
        assert json.loads(ours.out) == without_repeats(theirs), case
        assert ("smddprun is not installed" in ours.err) == (
            case["smddp"] and "smddprun" not in theirs
        )


VALUES = {
    "--fusion-threshold-mb": ["0", "64"],
    "--cycle-time-ms": ["5", "0.25"],
    "--cache-capacity": ["2048"],
    "--autotune-log-file": ["a log.csv"],
    "--autotune-warmup-samples": ["2"],
    "--autotune-steps-per-sample": ["7"],
    "--autotune-bayes-opt-max-samples": ["9"],
    "--autotune-gaussian-process-noise": ["0.1", "1"],
    "--timeline-filename": ["t.json"],
    "--stall-check-warning-time-seconds": ["30"],
    "--stall-check-shutdown-time-seconds": ["0"],
    "--num-nccl-streams": ["2"],
    "--thread-affinity": ["3"],
    "--gloo-timeout-seconds": ["45"],
    "--log-level": ["TRACE", "ERROR"],
    "--start-timeout": ["99"],
}
PAIRS = """hierarchical-allreduce hierarchical-allgather torus-allreduce autotune stall-check
    timeline-mark-cycles mpi-threads-disable""".split()
STAMPS = "log-with-timestamp log-without-timestamp log-hide-timestamp no-log-hide-timestamp".split()
CONFIG = """controller: mpi
params: {fusion_threshold_mb: 32, cycle_time_ms: 2.5, hierarchical_allreduce: true}
autotune: {enabled: true, log_file: x.csv}
timeline: {filename: y.json, mark_cycles: false}
stall_check: {warning_time_seconds: 120}
library_options: {num_nccl_streams: 4}
logging: {level: INFO, with_timestamp: false}
"""


def horovod_args(chance):
    flags = [[flag, chance.choice(values)] for flag, values in VALUES.items()]
    flags = [["=".join(flag)] if chance.random() < 0.3 else flag for flag in flags]
    flags += [[chance.choice(["--", "--no-"]) + name] for name in PAIRS]
    flags += [[f"--{chance.choice(STAMPS)}"], ["--tcp"], ["--mpi"], ["--disable-cache"]]
    return [word for flag in chance.sample(flags, chance.randrange(len(flags))) for word in flag]


def test_horovodruns_variables(mpiboot, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(CONFIG)
    chance = random.Random(2)
    cases = [horovod_args(chance) for _ in range(25)]
    cases += [
        ["--fusion", "8"],
        [f"--config-file={config}", "--cycle-time-ms", "9", "--no-autotune"],
    ]
    cases += [["--config-file", str(config)], ["--auto"], ["--log-level", "info"]]
    cases += [["--cache-capacity=-1"], ["--autotune-gaussian-process-noise", "2"], ["--tcp=1"]]
    cases = [["-np", "1", *case, "env"] for case in cases] + [["env"]]

    for args, theirs in zip(cases, ask("ask_horovod.py", cases)):
        output = mpiboot(
            "horovodrun", *args, env=WITH_HOROVOD, status=2 if theirs is None else 0
        ).out
        ours = dict(re.findall(r"\] (HOROVOD_\w+|NCCL_IB_DISABLE)=(.*)", output))
        assert ours == (theirs or {}), args


def test_every_flag_of_horovodrun_is_known(mpiboot):
    source = BUILD / "peers/horovod/runner/launch.py"
    calls = re.findall(r"add_argument\(((?:'-[\w-]+',\s*)+)", source.read_text())
    theirs = set(re.findall(r"'(.*?)'", "".join(calls)))
    ours = set(re.findall(r"^  (-[\w-]+)", mpiboot("horovodrun", "--help").out, re.MULTILINE))
    assert len(theirs) > 60 and theirs == ours - {"-h"}


@pytest.mark.parametrize("flag", ["--gloo", "--jsrun", "--min-np", "--host-discovery-script"])
def test_what_is_not_served_is_refused_by_name(mpiboot, flag):
    words = mpiboot("horovodrun", "-np", "2", flag, "x", status=2).last_words
    assert words.startswith(f"{flag} is not supported")


def test_horovod_answers_for_its_own_build(mpiboot):
    assert mpiboot("horovodrun", "--version", env=WITH_HOROVOD).out == "0.28.1\n"
    assert "Available Frameworks" in mpiboot("horovodrun", "--check-build", env=WITH_HOROVOD).out
