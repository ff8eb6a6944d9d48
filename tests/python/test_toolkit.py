"""What only the route through sagemaker-training has."""

import shutil
import signal

import pytest

from images import (
    DESCRIBE,
    ON_HOSTS,
    Dockerfile,
    failure_of,
    only,
    seen_by,
    training_job,
)
from manual import blocks

PROGRAM = {"sagemaker_program": "train.py"}
MPI = {**PROGRAM, "sagemaker_mpi_enabled": True}


def test_the_toolkit_still_unpacks_code_and_installs_requirements(testbed):
    code = testbed.shared / "code"
    code.mkdir()
    (code / "train.py").write_text("import pathspec; print('using', pathspec.__file__)")
    (code / "requirements.txt").write_text(only("build-tools", "pathspec-*"))
    shutil.make_archive(testbed.shared / "source", "gztar", code)
    hosts = training_job(
        testbed, 1, None, **MPI, sagemaker_submit_directory="/mnt/shared/source.tar.gz"
    )
    own_folder = {"PIP_TARGET": "/opt/site", "PYTHONPATH": "/opt/site", "PIP_NO_INDEX": "1"}
    (command,) = Dockerfile("toolkit").start(hosts, **own_folder)
    assert "[algo-1:0] using /opt/site/pathspec" in command.expect(0).out


def test_a_job_that_is_not_mpi_goes_on_as_before(testbed):
    (host,) = training_job(testbed, 1, DESCRIBE, **PROGRAM, epochs=3)
    ours = seen_by(Dockerfile("toolkit").start([host])[0])
    assert len(ours) == 1
    assert ours == seen_by(Dockerfile("toolkit").start([host], SAGEMAKER_TRAINING_MODULE=None)[0])


def test_our_entry_point_names_the_host_for_such_jobs_too(testbed):
    hosts = training_job(testbed, 1, DESCRIBE, **PROGRAM)
    (command,) = Dockerfile("PyTorch image").start(hosts, PYTHONPATH=f"{ON_HOSTS}/pytorch-image")
    assert [rank["hostname"] for rank in seen_by(command)] == ["algo-1"]


@pytest.mark.parametrize("variable", ["SAGEMAKER_TRAINING_MODULE", "MPIBOOT_FRAMEWORK_MODULE"])
def test_the_manuals_own_training_module(testbed, variable):
    (testbed.shared / "mine.py").write_text(blocks("sagemaker.md", "python")[0])
    hosts = training_job(testbed, 1, DESCRIBE, **PROGRAM, epochs=3)
    (command,) = Dockerfile("toolkit").start(
        hosts, PYTHONPATH="/mnt/shared", **{variable: "mine:main"}
    )
    assert [rank["args"] for rank in seen_by(command)] == [["--epochs", "3"]] * 2


def test_a_shell_scripts_status_is_the_containers(testbed):
    (host,) = training_job(testbed, 1, None, **{**MPI, "sagemaker_program": "train.sh"}, code=42)
    host.write("/opt/ml/code/train.sh", "exit $2")
    Dockerfile("toolkit").start([host])[0].expect(42)
    assert failure_of(host).startswith("rank 0")


def test_a_bad_option_is_the_cause(testbed):
    (host,) = training_job(testbed, 1, DESCRIBE, **MPI)
    Dockerfile("toolkit").start([host], MPIBOOT_GRACE="soon")[0].expect(2)
    assert failure_of(host).startswith("MPIBOOT_GRACE cannot be 'soon'")


def test_sigterm_while_the_toolkit_waits_for_names(testbed):
    host, _ = training_job(testbed, 2, DESCRIBE, **MPI)
    host.write("/etc/hosts", "")
    (command,) = Dockerfile("toolkit").start([host])
    command.wait_for("is not empty").signal(signal.SIGTERM)
    command.expect(143)
    assert failure_of(host).startswith("stopped by SIGTERM")
