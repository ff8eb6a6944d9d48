"""The manual's manifests. Test hosts stand for the pods, and run the manifests' own commands."""

import json
import shutil
import subprocess
import sys

from manual import EXAMPLES
from testbed import BUILD, SECRET, TESTS


class Manifest:
    def __init__(self, name):
        convert = "import json, sys, yaml; json.dump([*yaml.safe_load_all(sys.stdin)], sys.stdout)"
        objects = subprocess.check_output(
            [sys.executable, "-c", convert],
            input=(EXAMPLES / "kubernetes" / name).read_bytes(),
            env={"PYTHONPATH": str(BUILD / "peers")},
        )
        self.service, self.claim, self.job = json.loads(objects)
        self.pod = self.job["spec"]["template"]["spec"]
        (self.container,) = self.pod["containers"]
        self.indices = range(self.job["spec"]["completions"])

    def check(self):
        """The names by which the objects refer to each other agree."""
        assert self.service["metadata"]["name"] == self.pod["subdomain"]
        assert self.service["spec"]["selector"] == {"job-name": self.job["metadata"]["name"]}
        assert self.job["spec"]["parallelism"] == len(self.indices)
        volumes = {volume["name"]: volume for volume in self.pod["volumes"]}
        assert {mount["name"] for mount in self.container["volumeMounts"]} == set(volumes)
        claim = volumes["checkpoints"]["persistentVolumeClaim"]["claimName"]
        assert claim == self.claim["metadata"]["name"]

    def start_pod(self, testbed, index):
        name = f"{self.job['metadata']['name']}-{index}"
        (pod,) = testbed.add(f"{name}.{self.pod['subdomain']}", system_name=name)
        (secret,) = self.container["env"]
        env = {"JOB_COMPLETION_INDEX": str(index), secret["name"]: SECRET}
        env["MPIBOOT_SUBDOMAIN"] = self.pod["subdomain"]  # which the kubelet puts in /etc/hosts
        return pod, pod.start(*self.container["command"], *self.container["args"], env=env)


def test_the_pods_of_the_plain_job_train_together(testbed):
    manifest = Manifest("train.yaml")
    manifest.check()
    (testbed.shared / "train.py").write_text("import os; print('one of', os.environ['WORLD_SIZE'])")
    leader, worker = (manifest.start_pod(testbed, index)[1] for index in manifest.indices)
    worker.expect(0)
    assert sorted(leader.expect(0).out.splitlines()) == [
        "[train-0.train:0] one of 2",
        "[train-1.train:1] one of 2",
    ]


def test_the_recovering_job_outlives_its_leaders_pod(testbed):
    manifest = Manifest("recovery.yaml")
    manifest.check()
    shutil.copy(TESTS / "cluster/programs/member.py", testbed.shared / "train.py")
    (first, leader), *others = (manifest.start_pod(testbed, index) for index in manifest.indices)
    leader.wait_for("up in 0", 4)
    first.crash()
    _, leader = manifest.start_pod(testbed, 0)
    leader.wait_for("up in 1", 4)
    (testbed.shared / "finish").touch()
    for command in [leader, *(command for _, command in others)]:
        command.expect(0)
