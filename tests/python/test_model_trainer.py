"""The driver, laid out as ModelTrainer does it, under the SDK's own container scripts."""

import json
import os
import runpy
import shutil
import signal

from images import BUILT, DESCRIBE, FAILS, ROOT, TRAINER, failure_of, seen_by, training_job

SDK = BUILT / "sdk-scripts/sagemaker/train"
DRIVERS = "/opt/ml/input/data/sm_drivers"


def submit(hosts, script, env=None, **distributed):
    templates = runpy.run_path(SDK / "templates.py")
    wrapper = templates["TRAIN_SCRIPT_TEMPLATE"].format(
        working_dir="cd /opt/ml/input/data/code",
        install_requirements="",
        execute_driver=templates["EXEUCTE_DISTRIBUTED_DRIVER"].format(
            driver_name="MPIBoot", driver_script="mpiboot_driver.py"
        ),
    )
    fields = {"process_count_per_node": None, "mpi_additional_options": None, **distributed}
    for host in hosts:
        shutil.copytree(SDK / "container_drivers", host.path(DRIVERS))
        ours = ROOT / "bindings/python/mpiboot/sagemaker/driver"
        shutil.copytree(ours, host.path(f"{DRIVERS}/distributed_drivers"), dirs_exist_ok=True)
        host.write(f"{DRIVERS}/sm_train.sh", wrapper, 0o755)
        host.write(f"{DRIVERS}/distributed.json", json.dumps(fields))
        host.write(f"{DRIVERS}/sourcecode.json", json.dumps({"entry_script": "train.py"}))
        host.write("/opt/ml/input/data/code/train.py", script)
    return [host.start("/bin/bash", "-c", f"{DRIVERS}/sm_train.sh", env=env) for host in hosts]


def test_counts_and_options_are_honoured(testbed):
    hosts = training_job(testbed, 2, None, n=3, layers=[1, 2])
    leader, worker = submit(
        hosts, DESCRIBE, process_count_per_node=2, mpi_additional_options=["-x", "NOTE=a b"]
    )
    seen = seen_by(leader)
    worker.expect(0)
    assert [rank["env"]["SM_CURRENT_HOST_RANK"] for rank in seen] == ["0", "0", "1", "1"]
    for rank in seen:
        assert rank["args"] == ["--n", "3", "--layers", "[1, 2]"]
        assert rank["env"]["NOTE"] == "a b" and rank["cwd"] == "/opt/ml/input/data/code"


def test_a_failure_ends_every_host_with_its_cause(testbed):
    hosts = training_job(testbed, 2, None)
    for host, command in zip(hosts, submit(hosts, FAILS)):
        command.expect(1)
        assert failure_of(host).startswith("rank 1 on algo-2")


def test_sigterm_to_the_driver_reaches_the_ranks(testbed):
    (host,) = training_job(testbed, 1, None)
    command = submit([host], TRAINER)[0].wait_for("] up")
    (driver,) = (pid for pid, line in host.processes().items() if "mpiboot_driver.py" in line)
    os.kill(driver, signal.SIGTERM)
    assert "saved" in command.expect(143).out


def test_an_image_without_the_package_says_so(testbed):
    (host,) = training_job(testbed, 1, None)
    host.write("/opt/bin/pip", "", 0o755)  # the SDK's script insists on one
    submit([host], DESCRIBE, env={"PATH": "/usr/bin:/bin:/opt/bin"})[0].expect(125)
    assert "pip install mpiboot" in failure_of(host)
