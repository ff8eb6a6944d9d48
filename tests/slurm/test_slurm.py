"""Jobs under the real Slurm, with no SSH."""

import pytest

from slurm_cluster import DESCRIBE

SRUN = "srun --ntasks-per-node=1 "


def test_under_sbatch_the_links_go_through_srun(make_slurm):
    slurm = make_slurm(gpus=(0, 0, 0))
    (slurm.shared / "data").write_bytes(bytes(range(256)) * 4096)
    copy = "mpiboot run --no-tag-output --show-ranks 5 -- cat data >copy"
    log = slurm.sbatch("-N3 --ntasks-per-node=2", f"mpiboot demo && {copy}").expect().log
    assert "6 ranks on 3 hosts from Slurm" in log and "[n1:0] world: 6 ranks on 3 hosts" in log
    assert (slurm.shared / "copy").read_bytes() == (slurm.shared / "data").read_bytes()


@pytest.mark.engines("mpirun", "direct")
def test_a_failure_under_sbatch(slurm):
    script = "mpiboot run -- sh -c '[ $RANK = 3 ] && exit 9; exec sleep 9999'"
    log = slurm.sbatch("-N2 --ntasks-per-node=2", script).expect(9).log
    assert log.endswith("rank 3 on n2 exited 9\nstatus 9\n")


def test_a_command_that_srun_starts_on_every_node_joins(slurm):
    log = slurm.sbatch("-N2", SRUN + "mpiboot demo --slots 2").expect().log
    assert "[n1:0] world: 4 ranks on 2 hosts" in log and "joined n1" in log


@pytest.mark.engines("direct")
@pytest.mark.parametrize("launch", ["", SRUN, SRUN + "--mpi=pmi2 "], ids=["pushed", "srun", "pmi2"])
def test_the_direct_engine_forms_a_world_whatever_slurm_offers(slurm, launch):
    log = slurm.sbatch("-N2", launch + "mpiboot demo --slots 2").expect().log
    assert "[n1:0] world: 4 ranks on 2 hosts" in log and "the direct engine" in log


@pytest.mark.parametrize("launch", ["", SRUN], ids=["pushed", "srun"])
def test_nodes_whose_names_only_slurm_knows(make_slurm, launch):
    slurm = make_slurm(gpus=(1, 1), names=["q-1", "q-2"])
    job = slurm.sbatch("-N2 --gpus-per-node=1", launch + "mpiboot demo")
    assert "[q-1:0] world: 2 ranks on 2 hosts" in job.expect().log


def test_a_name_that_nobody_can_resolve_is_reported(make_slurm):
    slurm = make_slurm(gpus=(0, 0), names=["q-1", "q-2"])
    slurm.nodes[1].run("mount", "--bind", "/dev/null", "/usr/bin/scontrol")
    log = slurm.sbatch("-N2", SRUN + "mpiboot demo --timeout 3").expect(124).log
    assert "q-1 does not resolve, and Slurm did not give its NodeAddr (scontrol is not on" in log


@pytest.mark.parametrize(
    "options",
    [
        "--gpus-per-node=2",
        "--ntasks-per-node=2 --gpus-per-task=1 --cpus-per-task=2 --mem=1G --job-name=mine",
        "--gpus=8 --ntasks-per-gpu=1 --mem-per-gpu=1G",
    ],
)
def test_ranks_on_every_node_see_the_allocations_variables(slurm, options):
    seen = slurm.sbatch(f"-N2 {options}", DESCRIBE).seen()
    first, last = seen[0], seen[-1]
    own = {"SLURMD_NODENAME": "n2", "SLURM_TOPOLOGY_ADDR": "n2"}
    own |= dict.fromkeys(["SLURM_NODEID", "SLURM_PROCID", "SLURM_GTIDS"], "1")
    expected = {name: value for name, value in first.items() if name.startswith("SLURM")} | own
    del expected["SLURM_TASK_PID"]
    assert first["SLURM_NNODES"] == "2" and first["SLURM_NODEID"] == "0"
    assert {name: last.get(name) for name in expected} == expected
    assert last.get("SLURM_NTASKS") == first.get("SLURM_NTASKS")
    assert not [name for name in last if "SLURM_STEP" in name or "SAVED" in name]


def test_a_node_keeps_its_number_when_another_is_left_out(slurm):
    script = DESCRIBE.replace("run", "run --exclude n1")
    (rank,) = slurm.sbatch("-N2 --gpus-per-node=1", script).seen()
    assert rank["SLURM_NODEID"] == "1"


# Each would stop the srun of a link, take resources from its step, or damage its stream.
SETTINGS = {
    "SLURM_BCAST": "/tmp/copy",
    "SLURM_CONSTRAINT": "absent",
    "SLURM_CPUS_PER_GPU": "64",
    "SLURM_DEBUG": "2",
    "SLURM_DISTRIBUTION": "arbitrary",
    "SLURM_EPILOG": "/bin/date",
    "SLURM_EXACT": "1",
    "SLURM_EXCLUSIVE": "1",
    "SLURM_EXPORT_ENV": "NONE",
    "SLURM_GPU_BIND": "map_gpu:0",
    "SLURM_GPUS_PER_TASK": "1",
    "SLURM_GRES": "gpu:1",
    "SLURM_HINT": "nomultithread",
    "SLURM_HOSTFILE": "/absent",
    "SLURM_LABELIO": "1",
    "SLURM_MEM_PER_GPU": "9000",
    "SLURM_MEM_PER_NODE": "99000",
    "SLURM_MPI_TYPE": "pmi2",
    "SLURM_PROLOG": "/bin/date",
    "SLURM_SRUN_MULTI": "1",
    "SLURM_STDINMODE": "none",
    "SLURM_STDOUTMODE": "elsewhere",
    "SLURM_STEP_GRES": "gpu:9",
    "SLURM_THREADS_PER_CORE": "2",
    "SRUN_CPUS_PER_TASK": "1",
    "SRUN_EXPORT_ENV": "NONE",
}


def test_settings_for_the_users_own_srun_reach_the_ranks_and_not_the_link(slurm):
    settings = " ".join(f"{name}={value}" for name, value in SETTINGS.items())
    last = slurm.sbatch("-N2 --gpus-per-node=2 -c4", f"{settings} {DESCRIBE}").seen()[-1]
    assert {name: last.get(name) for name in SETTINGS} == SETTINGS
    assert last["WORLD_SIZE"] == last["SLURM_CPUS_ON_NODE"] == "4"
    assert last["CUDA_VISIBLE_DEVICES"] == "0,1"


def test_a_link_has_all_the_jobs_cpus_and_memory_on_its_node(slurm):
    script = "mpiboot run -- sh -c '[ $RANK != 7 ] || scontrol -o show step'"
    job = slurm.sbatch("-N2 --gpus-per-node=4 --cpus-per-gpu=2 --mem-per-gpu=1G", script)
    (link,) = (line for line in job.expect().log.splitlines() if "NodeList=n2 " in line)
    assert "cpu=8," in link and "mem=4G" in link


def test_a_task_prolog_may_print_and_export(slurm):
    prolog = slurm.shared / "prolog"
    prolog.write_text("#!/bin/sh\necho print welcome\necho export SLURM_TMPDIR=/$SLURMD_NODENAME\n")
    prolog.chmod(0o755)
    job = slurm.sbatch("-N2", f"SLURM_TASK_PROLOG=/mnt/shared/prolog {DESCRIBE}")
    assert job.seen()[1]["SLURM_TMPDIR"] == "/n2"


@pytest.mark.parametrize("launcher", ["mpiboot run", "srun mpiboot run"])
def test_a_job_is_asked_and_stopped_through_srun_overlap(slurm, launcher):
    ask = "srun --overlap --mem=0 -N1 -n1 -w n2 mpiboot"
    script = f"""{launcher} --slots 1 -- sh -c 'touch up-$SLURM_JOB_ID-$RANK; exec sleep 9999' &
        until [ -e up-$SLURM_JOB_ID-0 ] && [ -e up-$SLURM_JOB_ID-1 ]; do sleep 0.05; done
        {ask} status $SLURM_JOB_ID && {ask} stop && echo stopped; wait $!; echo status $?"""
    job = slurm.sbatch("-N2", script).expect(0)
    assert "2 hosts: 2 running (n1, n2)" in job.log and "stopped by mpiboot stop on n2" in job.log
    assert "\nstopped\n" in job.log and "status 143" in job.log
