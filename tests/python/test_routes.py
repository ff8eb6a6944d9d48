"""What holds on SageMaker whether or not the toolkit is there, with the manual's Dockerfiles."""

import json
import signal

import pytest

from images import (
    DESCRIBE,
    FAILS,
    ON_HOSTS,
    SECRET_FILE,
    TRAINER,
    Dockerfile,
    failure_of,
    seen_by,
    succeeded,
    training_job,
)
from manual import blocks

MPI = {"sagemaker_program": "train.py", "sagemaker_mpi_enabled": True}


@pytest.fixture(params=["toolkit", "PyTorch image", "own image"])
def image(request):
    made = Dockerfile(request.param)
    if request.param == "PyTorch image":
        made.env["PYTHONPATH"] = f"{ON_HOSTS}/pytorch-image"
    return made


def test_an_mpi_job(testbed, image):
    settings = {
        "sagemaker_mpi_num_of_processes_per_host": 2,
        "sagemaker_mpi_custom_mpi_options": "-x SEED=7",
    }
    hosts = training_job(testbed, 2, DESCRIBE, **MPI, **settings, rate=1e-5, name="a b")
    leader, worker = image.start(hosts)
    seen = seen_by(leader)
    assert not seen_by(worker) and all(map(succeeded, hosts))
    assert [rank["hostname"] for rank in seen] == ["algo-1", "algo-1", "algo-2", "algo-2"]
    for rank in seen:
        env = rank["env"]
        assert rank["args"] == ["--name", "a b", "--rate", "1e-05"]
        assert rank["cwd"] == "/opt/ml/code" and rank["cwd"] in env["PYTHONPATH"].split(":")
        assert env["SEED"] == "7" and env["NCCL_MIN_NRINGS"] == "4"  # the latter is the profile's
        assert env["SM_CURRENT_HOST"] == rank["hostname"]
        assert json.loads(env["SM_TRAINING_ENV"])["current_host"] == rank["hostname"]
        framework = "sagemaker_pytorch_container.training:main" if "PYTHONPATH" in image.env else ""
        assert env["SM_FRAMEWORK_MODULE"] == framework
        assert env.get("NCCL_IB_DISABLE") == ("1" if framework else None)  # that module's work


@pytest.mark.usefixtures("_root")
def test_a_data_parallel_job(testbed, image):
    enabled = {"sagemaker_program": "train.py", "sagemaker_distributed_dataparallel_enabled": True}
    hosts = training_job(testbed, 2, DESCRIBE, **enabled)
    for host in hosts:
        host.write("/opt/bin/smddprun", '#!/bin/sh\nWRAPPED=yes exec "$@"\n', 0o755)
        host.write("/etc/ssh/sshd_config", "UsePAM no\n")  # this profile runs the image's sshd
        host.authorize("rsa")
    leader, worker = image.start(hosts, PATH=hosts[0].env["PATH"] + ":/opt/bin")
    seen = [(r["env"]["WRAPPED"], r["env"]["SMDATAPARALLEL_SERVER_ADDR"]) for r in seen_by(leader)]
    worker.expect(0)
    assert seen == [("yes", "algo-1")] * 2


def test_the_failure_file_begins_with_the_cause(testbed, image):
    hosts = training_job(testbed, 2, FAILS, **MPI)
    for host, command in zip(hosts, image.start(hosts)):
        command.expect(1)
        first = failure_of(host).splitlines()[0]
        assert first.startswith("rank 1 on algo-2") and "ValueError: bad batch" in first
        assert not host.path("/opt/ml/output/success").exists()


def test_sigterm_reaches_the_ranks(testbed, image):
    hosts = training_job(testbed, 2, TRAINER, **MPI)
    leader, worker = image.start(hosts)
    leader.wait_for("] up", 2)
    worker.signal(signal.SIGTERM)
    for rank, command in enumerate([leader, worker]):
        command.expect(143)
        assert hosts[rank].path(f"/opt/ml/code/checkpoint-{rank}").exists()
        assert "SIGTERM" in failure_of(hosts[rank]).splitlines()[0]


def test_hosts_outside_the_distributed_groups_run_by_themselves(testbed, image):
    groups = {"data": ["algo-1"], "gpus": ["algo-2", "algo-3"]}
    chosen = {"sagemaker_distribution_instance_groups": ["gpus"]}
    hosts = training_job(testbed, 3, DESCRIBE, groups, **MPI, **chosen)
    outsider, leader, worker = map(seen_by, image.start(hosts))
    assert [rank["env"]["SM_CURRENT_INSTANCE_GROUP"] for rank in outsider] == ["data"]
    assert [rank["hostname"] for rank in leader] == ["algo-2", "algo-3"]
    assert not worker and all(map(succeeded, hosts))


@pytest.mark.parametrize(
    "groups",
    [
        {"all": ["algo-3", "algo-1", "algo-2"]},
        {"second": ["algo-3", "algo-2"], "first": ["algo-1"]},
    ],
    ids=["one group", "two groups"],
)
def test_ranks_follow_the_toolkits_order_of_hosts(testbed, image, groups):
    chosen = {"sagemaker_distribution_instance_groups": sorted(groups)} if len(groups) > 1 else {}
    hosts = training_job(testbed, 3, DESCRIBE, groups, **MPI, **chosen)
    ask = """from sagemaker_training import environment
env = environment.Environment()
print(env.master_hostname, *env.distribution_hosts)"""
    master, *order = hosts[0].run("python3", "-c", ask).out.splitlines()[-1].split()
    seen = dict(zip((host.name for host in hosts), map(seen_by, image.start(hosts))))
    assert [rank["hostname"] for rank in seen[master]] == order != sorted(order)


def test_every_dockerfile_takes_the_secret_from_the_channel():
    assert len(blocks("sagemaker.md", "dockerfile")) == len(Dockerfile.ROUTES)
    for route in Dockerfile.ROUTES:
        assert Dockerfile(route).env["MPIBOOT_SECRET_FILE"] == SECRET_FILE


def test_hosts_join_with_the_channels_secret_and_no_key(testbed, image):
    hosts = training_job(testbed, 2, DESCRIBE, **MPI)
    for host in hosts:
        host.path("/root/.ssh/id_rsa").unlink()
    leader, worker = map(seen_by, image.start(hosts))
    assert [rank["hostname"] for rank in leader] == ["algo-1", "algo-2"] and not worker


def test_without_the_channel_the_images_key_does_not_serve(testbed, image):
    hosts = training_job(testbed, 2, DESCRIBE, **MPI)
    for host in hosts:
        host.path(SECRET_FILE).unlink()
    for host, command in zip(hosts, image.start(hosts)):
        command.expect(2)
        assert failure_of(host).startswith(f"cannot read the secret from {SECRET_FILE}")
        assert "input channel" in failure_of(host)


def test_one_host_needs_no_channel(testbed, image):
    (host,) = training_job(testbed, 1, DESCRIBE, **MPI)
    host.path(SECRET_FILE).unlink()
    assert len(seen_by(image.start([host])[0])) == 1
