"""Jobs under the real Slurm, with no SSH."""

import shutil

import pytest

from testbed import SECRET, TOOLS, need, wait_until

CONFIG = """ClusterName=test
SlurmctldHost=n1
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/opt/state
SlurmdSpoolDir=/opt/spool
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
NodeName=n[1-3] CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
OURS = ("mpiboot", "orted", "mpirun", "python3", "srun")


@pytest.fixture
def slurm(_root, testbed):
    need(
        not shutil.which("slurmctld", path=TOOLS["PATH"]) and "install slurmctld, slurmd and munge"
    )
    hosts = testbed.add("n1", "n2", "n3")
    (testbed.shared / "slurm.conf").write_text(CONFIG)
    (testbed.shared / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # which stays unused
    for host in hosts:
        host.env["SLURM_CONF"] = "/mnt/shared/slurm.conf"
        host.write("/opt/munge.key", "a key for these test hosts, and no others", 0o600)
        host.path("/opt/spool").mkdir()
        files = [f"--{name}-file=/opt/munge.{name}" for name in ("key", "pid", "seed", "log")]
        host.start("munged", "-F", "-f", "--socket=/run/munge.socket", *files)
        wait_until(host.path("/run/munge.socket").exists, "munged")
    hosts[0].start("slurmctld", "-D").wait_for("Running as primary")
    for host in hosts:
        host.start("slurmd", "-D", "-N", host.name)
    wait_until(lambda: hosts[0].run("sinfo", "-ho", "%D %t").out == "3 idle\n", "the nodes")
    yield hosts

    def ours():
        lines = [line for host in hosts for line in host.processes().values()]
        files = [file for host in hosts for file in host.temporary_files() - host.own_files]
        return [left for left in lines + files if any(word in left.split()[0] for word in OURS)]

    wait_until(lambda: not ours(), "the job's processes and files to go")
    for host in hosts:
        host.crash()


def submit(host, script):
    script = f"trap true TERM; {script}; echo status $?"
    host.run("sbatch", "-N3", "--ntasks-per-node=2", "-o", "log", "--wrap", script)
    return lambda text: wait_until(lambda: read(host, text), f"{text} in the log")


def read(host, text):
    log = host.path("/mnt/shared/log")
    content = log.read_text() if log.exists() else ""
    assert text in content or "status" not in content, content
    return text in content and content


def test_under_sbatch_the_links_go_through_srun(slurm, testbed):
    (testbed.shared / "data").write_bytes(bytes(range(256)) * 4096)
    copy = "mpiboot run --no-tag-output --show-ranks 5 -- cat data >copy"
    log = submit(slurm[0], f"mpiboot demo && {copy}")("status")
    assert "6 ranks on 3 hosts from Slurm" in log and "[n1:0] world: 6 ranks on 3 hosts" in log
    assert log.endswith("status 0\n")
    assert (testbed.shared / "copy").read_bytes() == (testbed.shared / "data").read_bytes()


def test_a_failure_under_sbatch(slurm):
    log = submit(slurm[0], "mpiboot run -- sh -c '[ $RANK = 3 ] && exit 9; exec sleep 9999'")(
        "status"
    )
    assert log.endswith("rank 3 on n2 exited 9\nstatus 9\n")


def test_scancel_is_one_graceful_stop(slurm, testbed):
    await_text = submit(slurm[0], "mpiboot run -- python3 /mnt/programs/trainer.py all:mpi")
    for rank in range(6):
        await_text(f":{rank}] up")
    slurm[0].run("scancel", "--user=root")
    assert await_text("status").endswith("status 143\n")
    assert len(list(testbed.shared.glob("checkpoint-*"))) == 6


def test_a_command_that_srun_starts_on_every_node_joins(slurm):
    srun = ["srun", "-N3", "--ntasks-per-node=1"]
    result = slurm[1].run(*srun, "mpiboot", "demo", "--slots", "2", env={"MPIBOOT_SECRET": SECRET})
    assert "[n1:0] world: 6 ranks on 3 hosts" in result.out and result.err.count("joined n1") == 2
