"""A recovering job outlives a node that Slurm has given up, if it was submitted with --no-kill."""

import os
import signal

import pytest

from manual import EXAMPLES
from testbed import TESTS

MEMBER = "--peer-timeout 3 --last-call 1h -- python3 -Iu /mnt/programs/member.py"
LAUNCHERS = ["mpiboot run", "srun --no-kill --kill-on-bad-exit=0 --wait=0 mpiboot run"]


def fail_node(slurm, node):
    """The node's processes die, and then the controller gives it up, as it would in minutes."""
    node.crash()
    slurm.login.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    slurm.nodes.remove(node)
    slurm.hosts.remove(node)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_spare_node_takes_over(make_slurm, launcher):
    slurm = make_slurm(gpus=(2, 2, 2))
    job = slurm.sbatch("-N3 --gpus-per-node=2 --no-kill", f"{launcher} --spares 1 {MEMBER}")
    job.wait_for("up in 0", 4)
    fail_node(slurm, slurm.nodes[1])
    job.wait_for("lost n2; n3 takes ranks 2 to 3; attempt 1 begins").wait_for("up in 1", 4)
    (slurm.shared / "finish").touch()
    job.expect(0)


def test_the_manuals_script(make_slurm):
    slurm = make_slurm(gpus=(2, 2, 2))
    (slurm.shared / "train.py").write_text((TESTS / "cluster/programs/member.py").read_text())
    job = slurm.sbatch_file(EXAMPLES / "slurm/recovery.sbatch").wait_for("up in 0", 4)
    fail_node(slurm, slurm.nodes[1])
    job.wait_for("up in 1", 4)
    (slurm.shared / "finish").touch()
    job.expect(0)


def test_without_no_kill_slurm_ends_the_job(make_slurm):
    slurm = make_slurm(gpus=(0, 0, 0))
    job = slurm.sbatch("-N3 --no-requeue", f"mpiboot run --spares 1 {MEMBER}").wait_for(
        "up in 0", 2
    )
    fail_node(slurm, slurm.nodes[1])
    job.wait_for("DUE TO NODE FAILURE")


def test_a_worker_that_dies_gets_a_new_step(slurm):
    job = slurm.sbatch("-N2 --ntasks-per-node=1", f"mpiboot run --rejoin-timeout 1h {MEMBER}")
    job.wait_for("up in 0", 2)
    os.kill(slurm.nodes[1].find("supervisor")[1], signal.SIGKILL)
    job.wait_for("lost n2; n2 takes rank 1; attempt 1 begins").wait_for("up in 1", 2)
    (slurm.shared / "finish").touch()
    job.expect(0)


def test_a_job_with_spares_still_saves_on_scancel(slurm):
    job = slurm.sbatch("-N2 --ntasks-per-node=2", f"mpiboot run --spares 1 {MEMBER} saves")
    job.wait_for("up in 0", 2).scancel().wait_for("saved in 0", 2).wait_for("stopped by SIGTERM")
    assert "attempt 1" not in job.log
