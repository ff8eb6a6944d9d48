"""Test hosts that stand for training images, and the manual's examples to run on them."""

import json
import os
import re

from manual import EXAMPLES, blocks
from testbed import BUILD, PATH, SECRET, TESTS

ROOT = TESTS.parent
BUILT = BUILD / "python"
ON_HOSTS = "/mnt/mpiboot/python"  # the same folder
IMAGE = f"{ON_HOSTS}/{os.environ.get('IMAGE', 'image')}"
SECRET_FILE = "/opt/ml/input/data/mpiboot/secret"  # on the manual's channel
INSTALLED = {"PATH": "/mnt/shared/venv/bin:/usr/bin:/bin", "MPIBOOT_SECRET": SECRET}
# A shell ignores SIGINT for what it runs in the background, and Python would keep that.
PYTHON = ["env", "--default-signal=INT", "python3", "-u"]
DESCRIBE = (TESTS / "cluster/programs/describe.py").read_text()
TRAINER = (TESTS / "cluster/programs/trainer.py").read_text()
FAILS = """if __import__("os").environ["RANK"] == "1":
    raise ValueError("bad batch")
__import__("signal").pause()"""


def with_package(hosts, image=IMAGE):
    for host in hosts:
        host.env.update(
            PATH=PATH.replace("/usr/sbin", f"{image}/bin:/usr/sbin"),
            AWS_EC2_METADATA_DISABLED="true",
        )
    return hosts


class Dockerfile:
    """What one of the manual's Dockerfiles has a container run."""

    ROUTES = ("own image", "toolkit", "PyTorch image", "ModelTrainer")  # in the page's order

    def __init__(self, route):
        text = blocks("sagemaker.md", "dockerfile")[self.ROUTES.index(route)]
        self.env = dict(re.findall(r"^ENV (\w+)=(.*)", text, re.MULTILINE))
        entry = re.search(r"^ENTRYPOINT (.*)", text, re.MULTILINE)
        self.command = [*(json.loads(entry[1]) if entry else []), "train"]

    def start(self, hosts, **env):
        return [host.start(*self.command, env={**self.env, **env}) for host in hosts]


def configure(host, name, content):
    host.write(f"/opt/ml/input/config/{name}.json", json.dumps(content))


def training_job(testbed, count, script, groups=None, **hyperparameters):
    """`script` becomes train.py, and `groups` maps names to hosts."""
    hosts = with_package(testbed.sagemaker(count))
    groups = groups or {"homogeneousCluster": [host.name for host in hosts]}
    for host in hosts:
        resources = json.loads(host.path("/opt/ml/input/config/resourceconfig.json").read_text())
        resources.update(
            current_instance_type="ml.c5.xlarge",
            current_group_name=next(name for name in groups if host.name in groups[name]),
            instance_groups=[
                {"instance_group_name": name, "instance_type": "ml.c5.xlarge", "hosts": members}
                for name, members in groups.items()
            ],
        )
        configure(host, "resourceconfig", resources)
        channels = {name: {"TrainingInputMode": "File"} for name in ("train", "mpiboot")}
        configure(host, "inputdataconfig", channels)
        host.write(SECRET_FILE, SECRET + "\n")
        configure(host, "hyperparameters", {k: json.dumps(v) for k, v in hyperparameters.items()})
        if script:
            host.write("/opt/ml/code/train.py", script)
    return hosts


def seen_by(command):
    """What each process that ran describe.py saw, in rank order."""
    lines = re.findall(r'\{"args".*', command.expect(0).out)
    seen = sorted(map(json.loads, lines), key=lambda rank: int(rank["env"].get("RANK", 0)))
    for rank in seen:
        rank["args"] = [bytes.fromhex(arg).decode() for arg in rank["args"]]
    return seen


def failure_of(host):
    return host.path("/opt/ml/output/failure").read_text()


def succeeded(host):
    return [path.name for path in host.path("/opt/ml/output").iterdir()] == ["success"]


def install(host, source, venv="/mnt/shared/venv", status=0, **env):
    """With pip, into a new environment. The host has no network, so pip gets a folder for one."""
    host.run("/usr/bin/python3", "-m", "venv", "--without-pip", venv)
    pip = [f"{ON_HOSTS}/image/bin/python3", "-m", "pip", "--python", f"{venv}/bin/python"]
    offline = ["--no-index", "--no-cache-dir", "--find-links", f"{ON_HOSTS}/build-tools"]
    return host.run(*pip, "install", *offline, source, status=status, env=env)


def only(folder, pattern):
    """The one file of the build that matches, as test hosts know it."""
    (path,) = (BUILT / folder).glob(pattern)
    return f"{ON_HOSTS}/{folder}/{path.name}"


def run_installed(hosts, command, *program):
    """A joined job, with nothing of the build in reach. It must succeed. Returns the leader."""
    words = [*command, "--join", "-H", ",".join(host.name for host in hosts), *program]
    commands = [host.start(*words, env=INSTALLED) for host in hosts]
    for each in commands:
        each.expect(0)
    return commands[0]


def check_installed(hosts):
    """Both spellings of the command run a job on all hosts."""
    for spelling in (["mpiboot"], ["python", "-m", "mpiboot"]):
        leader = run_installed(hosts, [*spelling, "demo"])
        assert f"world: {len(hosts)} ranks on {len(hosts)} hosts" in leader.out


def check_without_mpi(hosts):
    """The installed command runs a job with no further flag, and the demo says what to install."""
    leader = run_installed(hosts, ["mpiboot", "run"], "hostname")
    assert "the direct engine" in leader.err.splitlines()[0]
    assert len(leader.out.splitlines()) == len(hosts)
    demo = hosts[0].run("mpiboot", "demo", env=INSTALLED, status=127)
    assert "apt-get install openmpi-bin" in demo.err


def check_training(output, ranks):
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert len(losses) >= 5 and losses == sorted(losses, reverse=True), output
    assert losses[-1] < losses[0] / 10
    weights = re.findall(r"weights (.*)", output)
    assert len(weights) == ranks and len(set(weights)) == 1, output


def example(testbed, name):
    (testbed.shared / name).write_text((EXAMPLES / name).read_text())
    return name
