"""The manual's example for plain servers, with the training script that all the guides use."""

import json
import shutil

import pytest

from manual import EXAMPLES
from pytorch import PYTHON, allow_torch_files
from testbed import PATH, need


@pytest.mark.usefixtures("_root")
def test_the_servers_example_resumes_on_its_spare_and_saves_at_a_stop(testbed):
    need(not PYTHON.exists() and f"{PYTHON} is missing; PyTorch needs micromamba")
    leader, worker, _ = testbed.servers("n1", "n2", "n3")
    for file in [EXAMPLES / "train.py", *(EXAMPLES / "servers").iterdir()]:
        shutil.copy(file, testbed.shared)
    (testbed.shared / "bin").mkdir()
    leader.write("/mnt/shared/bin/python3", f'#!/bin/sh\nexec {PYTHON} "$@"\n', 0o755)

    job = leader.start("./launch.sh", "--steps", "100000", env={"PATH": f"/mnt/shared/bin:{PATH}"})
    job.wait_for("step 20: ")
    worker.crash()
    job.wait_for("n3 takes rank 1").wait_for("resuming after step")
    saves = job.out.count("saved")
    job.wait_for("saved", saves + 1)
    leader.run("mpiboot", "stop")

    assert job.expect(143).last_words.startswith("stopped by mpiboot stop on n1")
    log = (testbed.shared / "logs/rank-0.stdout").read_text()
    assert log.count("saved") >= saves + 2
    report = json.loads((testbed.shared / "report.json").read_text())
    assert [attempt["hosts"] for attempt in report["attempts"]] == [["n1", "n2"], ["n1", "n3"]]
    allow_torch_files(testbed)
