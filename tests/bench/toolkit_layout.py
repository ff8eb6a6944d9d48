"""The files from which the SageMaker toolkit learns its job."""

from __future__ import annotations

import json
import shlex
import shutil

from testbed import Host

INSTANCE_TYPE = "ml.c5.xlarge"
GROUP = "homogeneousCluster"


def create(hosts: list[Host], program: list[str]) -> None:
    names = [host.name for host in hosts]
    group = {"instance_group_name": GROUP, "instance_type": INSTANCE_TYPE, "hosts": names}
    for host in hosts:
        files = {
            "hyperparameters": {"sagemaker_program": '"train.sh"', "sagemaker_mpi_enabled": "true"},
            "inputdataconfig": {},
            "resourceconfig": {
                "current_host": host.name,
                "current_instance_type": INSTANCE_TYPE,
                "current_group_name": GROUP,
                "hosts": names,
                "instance_groups": [group],
                "network_interface_name": "eth0",
            },
        }
        for name, content in files.items():
            host.write(f"/opt/ml/input/config/{name}.json", json.dumps(content))
        host.write("/opt/ml/code/train.sh", f"#!/bin/sh\nexec {shlex.join(program)}\n", 0o755)
        host.path("/opt/ml/output").mkdir()


def remove(hosts: list[Host]) -> None:
    """Or mpiboot would take the hosts for SageMaker's, and the toolkit its next job for done."""
    for host in hosts:
        shutil.rmtree(host.path("/opt/ml"))
        host.path(f"/tmp/done.{hosts[0].name}").unlink(missing_ok=True)
