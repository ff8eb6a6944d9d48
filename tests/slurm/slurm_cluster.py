"""A real Slurm on test hosts, with made-up GPUs and no SSH."""

import json
import re
import shlex
import shutil

from testbed import IS_ROOT, SECRET, TOOLS, need, wait_until

CONFIG = """ClusterName=test
SlurmctldHost={controller}
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/opt/state
SlurmdSpoolDir=/opt/spool
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
PartitionName=all Nodes=ALL Default=YES
"""
NODE = "NodeName={name} NodeAddr={address} Sockets=2 CoresPerSocket=8 RealMemory=16000"
DESCRIBE = "mpiboot run -- python3 /mnt/programs/describe.py"
OURS = ("mpiboot", "orted", "mpirun", "python3", "srun")


class Slurm:
    """Hosts n1, n2 and so on, with 16 CPUs each. The first also runs the controller.

    `gpus` has each node's count. `names` are Slurm's for the nodes, which then are not in DNS.
    With `login`, jobs are submitted from one more host, which is no node. `config` has more lines
    for slurm.conf.
    """

    def __init__(self, testbed, gpus=(4, 4), names=None, login=False, config=""):
        found = shutil.which("slurmctld", path=TOOLS["PATH"])
        need(not found and "install slurmctld, slurmd and munge")
        need(not IS_ROOT and "Slurm needs real root; run the tests with sudo")
        self.testbed = testbed
        self.shared = testbed.shared
        self.job_variables = {}
        self.nodes = testbed.add(*(f"n{number + 1}" for number in range(len(gpus))))
        self.login = testbed.add("login")[0] if login else self.nodes[0]
        self.hosts = self.nodes + [self.login] * login
        self.names = names or [node.name for node in self.nodes]
        self._configure(gpus, config)
        for host in self.hosts:
            self._start_munge(host)
        self.nodes[0].start("slurmctld", "-D").wait_for("Running as primary")
        for node, name in zip(self.nodes, self.names):
            node.start("slurmd", "-D", "-N", name)
        self.wait_until_idle()

    def _configure(self, gpus, extra):
        config = CONFIG.format(controller=self.nodes[0].name) + extra + "\n"
        gres = ""
        for node, name, count in zip(self.nodes, self.names, gpus):
            config += NODE.format(name=name, address=node.address)
            config += f" Gres=gpu:a100:{count}\n" if count else "\n"
            if count:
                node.add_gpus(count)
                gres += f"NodeName={name} Name=gpu Type=a100 File=/dev/nvidia[0-{count - 1}]\n"
            node.path("/opt/spool").mkdir()
        (self.shared / "slurm.conf").write_text(config)
        (self.shared / "gres.conf").write_text(gres)
        (self.shared / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # which stays unused

    @staticmethod
    def _start_munge(host):
        host.env["SLURM_CONF"] = "/mnt/shared/slurm.conf"
        host.write("/opt/munge.key", "a key for these test hosts, and no others", 0o600)
        files = [f"--{name}-file=/opt/munge.{name}" for name in ("key", "pid", "seed", "log")]
        host.start("munged", "-F", "-f", "--socket=/run/munge.socket", *files)
        wait_until(host.path("/run/munge.socket").exists, "munged")

    def wait_until_idle(self):
        idle = f"{len(self.nodes)} idle\n"
        wait_until(lambda: idle in self.login.run("sinfo", "-ho", "%D %t").out, "idle nodes")

    def sbatch(self, options, script, env=None):
        """Submits a line of shell, with the secret that `srun mpiboot run` needs."""
        variables = {"MPIBOOT_SECRET": SECRET, **self.job_variables, **(env or {})}
        return BatchJob(self, options, script, variables)

    def sbatch_file(self, path):
        """Submits a batch script with its own #SBATCH options, and with no secret but its own."""
        options = re.findall(r"^#SBATCH (.*)", path.read_text(), re.MULTILINE)
        shutil.copy(path, self.shared)
        return BatchJob(self, " ".join(options), f"bash {path.name}", self.job_variables)

    def leftovers(self):
        lines = [line for host in self.hosts for line in host.processes().values()]
        files = [file for host in self.hosts for file in host.temporary_files() - host.own_files]
        return [left for left in lines + files if any(word in left.split()[0] for word in OURS)]

    def reset(self):
        """Checks that the jobs end and leave nothing, and empties the shared folder."""
        try:
            wait_until(lambda: not self.leftovers(), "the job's processes and files to go")
            self.wait_until_idle()
        finally:
            self.login.run("scancel", "--user=root")
            for file in self.shared.iterdir():
                if file.is_file() and file.suffix != ".conf":
                    file.unlink()


class BatchJob:
    """The script outlasts Slurm's signals, and its log ends with the status of its last command."""

    def __init__(self, slurm, options, script, env):
        self.slurm = slurm
        script = f"trap true TERM USR1 USR2; {script}; echo status $?"
        words = ["sbatch", "--parsable", "-o", "log-%j", *shlex.split(options), "--wrap", script]
        self.id = slurm.login.run(*words, env=env).out.strip()

    @property
    def log(self):
        path = self.slurm.shared / f"log-{self.id}"
        return path.read_text() if path.exists() else ""

    def __repr__(self):
        return f"job {self.id}\n{self.log[-4000:]}"

    def wait_for(self, text, times=1):
        def seen():
            log = self.log
            assert log.count(text) >= times or "\nstatus " not in f"\n{log}", self
            return log.count(text) >= times

        wait_until(seen, self)
        return self

    def expect(self, status=0):
        wait_until(lambda: "\nstatus " in f"\n{self.log}", self)
        assert self.log.endswith(f"status {status}\n"), self
        return self

    def seen(self):
        return variables_of_ranks(self.expect().log)

    def scancel(self, *options):
        self.slurm.login.run("scancel", *options, self.id)
        return self


def variables_of_ranks(output):
    """From the output of DESCRIBE, in rank order."""
    lines = [line.split("] ", 1)[1] for line in output.splitlines() if '] {"args"' in line]
    return sorted((json.loads(line)["env"] for line in lines), key=lambda env: int(env["RANK"]))
