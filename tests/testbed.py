"""Test hosts: namespaces on one bridge with no route out, each with its own files.

Every host sees the build at its own path and at /mnt/mpiboot, the test programs at /mnt/programs,
and one shared, writable folder at /mnt/shared, where commands start. Killing a host's init is a
container dying; unplugging it is a silent partition.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", TESTS.parent / "build")).resolve()
PATH = "/mnt/mpiboot/bin:/mnt/programs:/usr/sbin:/usr/bin:/sbin:/bin"
SECRET = "an example secret, long enough to pass"
# Seconds. Only a hang takes this long, so no test is timed by it.
PATIENCE = int(os.environ.get("PATIENCE", "60"))
ENGINES_OWN = r"\S*(mpirun|orted|mpiboot-pmix|mpiboot-supervisor)\b"
IS_ROOT = os.geteuid() == 0
TOOLS = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}

# As init, cat reaps orphans because it ignores SIGCHLD, and it ends when the test does.
HOLD = "echo ready; exec env --ignore-signal=CHLD cat"
HOST_SETUP = f"""set -e
exec 3<"$1" 4<"$2" 5<"$3"
mount -t tmpfs -o mode=755 host /mnt
cd /mnt; mkdir mpiboot programs shared ssh
mount -c --bind /proc/self/fd/3 mpiboot
mount -c --bind /proc/self/fd/4 programs
mount -c --bind /proc/self/fd/5 shared
exec 3<&- 4<&- 5<&-
mount -t sysfs sysfs /sys 2>/dev/null || true
for folder in /tmp /var/tmp /dev/shm; do mount -t tmpfs host $folder; done
for folder in /opt /run /root; do mount -t tmpfs -o mode=755 host $folder; done
[ -e "$1" ] || {{ mkdir -p "$1"; mount --bind mpiboot "$1"; }}
cp /etc/ssh/ssh_config ssh; mount --bind ssh /etc/ssh
: >hosts; mount --bind hosts /etc/hosts
if [ -e /etc/environment ]; then : >environment; mount --bind environment /etc/environment; fi
echo nameserver 127.0.0.1 >resolv.conf
if [ -e /etc/resolv.conf ]; then mount --bind resolv.conf /etc/resolv.conf; fi
echo "$4" >/proc/sys/kernel/hostname 2>/dev/null || hostname "$4"
{HOLD}"""

# Gives a host a /dev of its own, with the machine's harmless nodes, so that more can be made up.
OWN_DEV = """set -e
mkdir /mnt/dev; mount -t tmpfs -o mode=755 dev /mnt/dev; cd /mnt/dev
for node in null zero full random urandom tty; do : >$node; mount --bind /dev/$node $node; done
for folder in shm pts; do mkdir $folder; mount --rbind /dev/$folder $folder; done
ln -s pts/ptmx ptmx; ln -s /proc/self/fd fd
ln -s fd/0 stdin; ln -s fd/1 stdout; ln -s fd/2 stderr
cd /; mount --move /mnt/dev /dev"""

HIDE_MPI = """cp -a /etc/alternatives /opt
rm -f /opt/alternatives/mpi /opt/alternatives/mpirun /opt/alternatives/mpicc
mount --bind /opt/alternatives /etc/alternatives
for file in /usr/lib/*/pkgconfig/pmix.pc /usr/bin/mpicc.*; do
    mount --bind /dev/null "$(realpath $file)"
done
for name in libmpi.so.40 libmpich.so.12 libpmix.so.2; do
    mount --bind /dev/null "$(realpath /usr/lib/*/$name)"
done"""

# For a test of mpirun's own processes or options.
mpirun_only = pytest.mark.engines("mpirun")


def need(problem):
    """Skips the test if there is a problem; in CI, fails it."""
    if problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


def wait_until(condition, what):
    """For the few things that send no event, such as a file appearing. `what` may be a function."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up on {what() if callable(what) else what}"
        time.sleep(0.005)
    return result


def read_terminal(ours, theirs):
    """Closes both ends. One read would miss what the kernel is still passing between them."""
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError):  # a terminal's end is EIO
        while chunk := os.read(ours, 65536):
            screen += chunk
    os.close(ours)
    return screen.decode()


def children_of(pid):
    with contextlib.suppress(OSError):
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def stat_of(pid):
    """The fields of /proc/PID/stat from the state on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rsplit(b")", 1)[1].split()


def suspend(pid):
    """Returns once the process has stopped, which is later than the signal is sent."""
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: stat_of(pid)[0] == b"T", f"{pid} to stop")


def oldest_first(pids):
    """The processes that still live, by their start. Pids alone mislead, since they wrap round."""
    starts = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            starts[pid] = int(stat_of(pid)[19])
    return sorted(starts, key=lambda pid: (starts[pid], pid))


def why_no_namespaces():
    """None if test hosts can be made here."""
    probe = ["unshare", *([] if IS_ROOT else ["-Ur"]), "-nmupf", "--mount-proc", "ip", "link"]
    try:
        result = subprocess.run(
            [*probe, "add", "br0", "type", "bridge"], capture_output=True, env=TOOLS
        )
    except OSError as error:
        return str(error)
    return result.stderr.decode().strip() if result.returncode else None


class Process:
    """A command in a session of its own, whose output is collected as it comes."""

    def __init__(self, argv, *, forks=0, stdin=b"", stdout=None, stderr=None, **options):
        self.argv = argv
        self.forks = forks
        self.streams = {"stdout": bytearray(), "stderr": bytearray()}
        self.changed = threading.Condition()
        self.began = time.monotonic()
        self.ended = None
        self.popen = subprocess.Popen(
            [os.fsencode(word) for word in argv],
            stdin=subprocess.PIPE if isinstance(stdin, bytes) else stdin,
            stdout=subprocess.PIPE if stdout is None else stdout,
            stderr=subprocess.PIPE if stderr is None else stderr,
            start_new_session=True,
            **options,
        )
        jobs = [(self._collect, name) for name in self.streams if getattr(self.popen, name)]
        jobs += [(self._feed, stdin)] if isinstance(stdin, bytes) else []
        jobs += [(self._reap, None)]
        self.threads = [threading.Thread(target=f, args=(a,), daemon=True) for f, a in jobs]
        for thread in self.threads:
            thread.start()

    def _collect(self, name):
        with getattr(self.popen, name) as pipe:
            while chunk := os.read(pipe.fileno(), 1 << 20):
                with self.changed:
                    self.streams[name] += chunk
                    self.changed.notify_all()

    def _feed(self, data):
        with contextlib.suppress(BrokenPipeError), self.popen.stdin as pipe:
            pipe.write(data)

    def _reap(self, _):
        self.popen.wait()
        with self.changed:
            self.ended = time.monotonic()
            self.changed.notify_all()

    @property
    def out(self):
        return self.streams["stdout"].decode(errors="replace")

    @property
    def err(self):
        return self.streams["stderr"].decode(errors="replace")

    @property
    def last_words(self):
        return self.err.splitlines()[-1].removeprefix("mpiboot: ") if self.err else ""

    @property
    def pid(self):
        """The command's own, not that of nsenter or unshare."""
        pid = self.popen.pid
        for _ in range(self.forks):
            pid = wait_until(lambda parent=pid: children_of(parent), self)[0]
        return pid

    def __repr__(self):
        command = shlex.join(os.fsdecode(word) for word in self.argv)
        return f"{command[-300:]}\n--- stdout\n{self.out[-3000:]}\n--- stderr\n{self.err[-3000:]}"

    def wait_for(self, text, times=1):
        """Until stdout and stderr together have shown `text` that often."""
        wanted = text.encode()
        found = 0
        searched = dict.fromkeys(self.streams, 0)

        def seen():  # looks only at what is new, since a large job prints megabytes
            nonlocal found
            for name, data in self.streams.items():
                size = len(data)
                while found < times and (at := data.find(wanted, searched[name], size)) >= 0:
                    found += 1
                    searched[name] = at + len(wanted)
                searched[name] = max(searched[name], size - len(wanted) + 1)
            return found >= times

        with self.changed:
            self.changed.wait_for(lambda: seen() or self.ended, PATIENCE)
        if not seen() and self.ended:
            self.wait()
        assert seen(), f"never saw {text!r} {times} times from {self}"
        return self

    def wait(self):
        """Returns the status as a shell gives it."""
        deadline = time.monotonic() + PATIENCE
        for thread in self.threads:
            thread.join(max(deadline - time.monotonic(), 0))
            assert not thread.is_alive(), f"still running: {self}"
        status = self.popen.returncode
        return 128 - status if status < 0 else status

    def expect(self, status=0):
        assert self.wait() == status, f"exited {self.wait()}, not {status}: {self}"
        return self

    def signal(self, signo):
        os.kill(self.pid, signo)

    def interrupt_again(self):
        """A second Ctrl-C, at a human's pace."""
        time.sleep(0.05)
        self.signal(signal.SIGINT)

    def kill(self):
        if not self.ended:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)


class Holder:
    """A process that keeps some namespaces alive."""

    def __init__(self, argv):
        self.process = Process(argv, forks=1, stdin=subprocess.PIPE, env=TOOLS).wait_for("ready")
        self.pid = self.process.pid

    def enter(self, *namespaces):
        user = [] if IS_ROOT else ["--user", "--preserve-credentials"]
        return ["nsenter", "--target", str(self.pid), *user, *namespaces]

    def ip(self, *commands):
        batch = "\n".join(commands).encode()
        subprocess.run(
            [*self.enter("--net"), "ip", "-batch", "-"], input=batch, check=True, env=TOOLS
        )

    def close(self):
        self.process.popen.stdin.close()
        self.process.wait()


class Host(Holder):
    def __init__(self, testbed, number, name, system_name):
        self.testbed = testbed
        self.name = name
        self.port = f"port{number}"
        self.address = f"10.77.{number // 250}.{number % 250 + 1}"
        self.env = {"PATH": PATH, "HOME": "/root", **testbed.env}
        self.sshd = None
        folders = [BUILD, TESTS / "cluster/programs", testbed.shared]
        unshare = "unshare --net --uts --ipc --mount --pid --fork --kill-child --mount-proc".split()
        super().__init__(
            [
                *testbed.switch.enter("--net"),
                *unshare,
                "sh",
                "-c",
                HOST_SETUP,
                "-",
                *folders,
                system_name,
            ]
        )
        self.own_files = self.temporary_files()
        self.network = os.readlink(f"/proc/{self.pid}/ns/net")
        testbed.switch.ip(
            f"link add {self.port} type veth peer name eth0 netns {self.pid}",
            f"link set {self.port} master br0 up",
        )
        self.ip("link set lo up", f"address add {self.address}/16 dev eth0", "link set eth0 up")

    def __repr__(self):
        return self.name

    def path(self, path):
        return Path(f"/proc/{self.pid}/root") / path.lstrip("/")

    def write(self, path, content, mode=0o644):
        target = self.path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        target.chmod(mode)

    def start(self, *argv, env=None, cwd="/mnt/shared", forks=0, **options):
        """A variable given as None is left out."""
        merged = {**self.env, **(env or {})}
        variables = {name: value for name, value in merged.items() if value is not None}
        enter = self.enter("--net", "--uts", "--ipc", "--mount", "--pid")
        enter[0] = shutil.which(enter[0])
        # Under nohup, or in a script's background, the tests inherit signals that are ignored.
        # nsenter needs the defaults too, since it passes on a death by raising the same signal.
        command = ["/usr/bin/env", "--default-signal", *enter, "/usr/bin/env", "-C", cwd, *argv]
        process = Process(command, forks=1 + forks, env=variables, **options)
        self.testbed.processes.append(process)
        return process

    def run(self, *argv, status=0, **options):
        return self.start(*argv, **options).expect(status)

    def start_sshd(self, *options):
        self.path("/run/sshd").mkdir(exist_ok=True)
        self.write("/etc/ssh/sshd_config", "UsePAM no\nPidFile none\nMaxStartups 100\n")
        self.write("/etc/ssh/ssh_host_ed25519_key", self.testbed.keys.private("host"), 0o600)
        self.sshd = self.start("/usr/sbin/sshd", "-D", "-e", *options).wait_for("Server listening")
        return self.sshd

    def add_devices(self, *nodes):
        """Makes up nodes under /dev, such as nvidia0 or infiniband/uverbs0."""
        if not self.path("/mnt/dev").exists():
            self.run("sh", "-c", OWN_DEV)
        for node in nodes:
            self.write(f"/dev/{node}", "")
        self.run("sh", "-ec", 'for node; do mount --bind /dev/null "/dev/$node"; done', "-", *nodes)

    def add_gpus(self, count):
        self.add_devices(*(f"nvidia{number}" for number in range(count)))

    def remove_pmix_helper(self):
        """Leaves mpiboot here as if it had been built with no OpenPMIx."""
        folder = "/mnt/mpiboot/lib/mpiboot"
        self.run("sh", "-ec", f"cp -a {folder} /opt/helpers; rm /opt/helpers/mpiboot-pmix")
        self.run("mount", "--bind", "/opt/helpers", folder)
        self.run("mount", "--bind", "/opt/helpers", BUILD / "lib/mpiboot")

    def remove_mpi(self):
        """Hides every MPI and PMIx, from programs and from builds."""
        self.run("sh", "-ec", HIDE_MPI)

    def add_interface(self, name, network):
        """Plugs in another interface, whose address begins with `network`, such as 10.88.0."""
        port = f"{self.port}-{name}"[:15]
        self.testbed.switch.ip(
            f"link add {port} type veth peer name {name} netns {self.pid}",
            f"link set {port} master br0 up",
        )
        address = f"{network}.{self.address.split('.')[-1]}"
        self.ip(f"address add {address}/24 dev {name}", f"link set {name} up")
        self.run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore")

    def add_docker_bridge(self):
        """It has the same address on every host, and leads nowhere."""
        self.ip(
            "link add docker0 type bridge",
            "address add 172.17.0.1/16 dev docker0",
            "link set docker0 up",
        )

    def give_key(self, kind):
        self.write(f"/root/.ssh/id_{kind}", self.testbed.keys.private(kind), 0o600)

    def authorize(self, kind):
        self.write("/root/.ssh/authorized_keys", self.testbed.keys.public(kind), 0o600)

    def processes(self):
        """Living processes by their pid out here, each with its command line."""
        return self.testbed.census([self])[self]

    def find(self, program):
        """The pids of a program, parents first."""
        found = [pid for pid, line in self.processes().items() if line.split()[0].endswith(program)]
        return sorted(found, key=lambda pid: any(pid in children_of(other) for other in found))

    def ranks(self):
        """The pids of the ranks' own processes: those whose parent is a keeper or a supervisor."""
        processes = self.processes()
        parents = self.find("mpiboot-keeper") or self.find("mpiboot-supervisor")[1:]
        children = [pid for parent in parents for pid in children_of(parent) if pid in processes]
        return [pid for pid in children if not re.match(ENGINES_OWN, processes[pid])]

    def leftovers(self):
        return self.testbed.leftovers([self]).get(self.name, [])

    def temporary_files(self):
        folders = [self.path(folder) for folder in ("/tmp", "/var/tmp", "/dev/shm")]
        return {str(file) for folder in folders for file in folder.iterdir()}

    def unplug(self):
        self.testbed.switch.ip(f"link set {self.port} nomaster")

    def plug_in(self):
        self.testbed.switch.ip(f"link set {self.port} master br0")

    def stop_sending_to(self, other):
        """One half of a partition: the packets go to an address that nobody has."""
        self.ip(f"neigh replace {other.address} lladdr 02:00:00:00:00:01 dev eth0 nud permanent")

    def send_again_to(self, other):
        self.ip(f"neigh del {other.address} dev eth0")

    def crash(self):
        os.kill(self.pid, signal.SIGKILL)
        self.process.wait()


class Keys:
    """SSH keys by type, or any other name for an Ed25519 key; each is made on first use."""

    def __init__(self, folder):
        self.folder = folder

    def private(self, name):
        path = self.folder / name
        if not path.exists():
            kind = (
                ["rsa", "-b", "2048"] if name == "rsa" else [name if name == "ecdsa" else "ed25519"]
            )
            subprocess.run(["ssh-keygen", "-q", "-N", "", "-f", path, "-t", *kind], check=True)
        return path.read_text()

    def public(self, name):
        self.private(name)
        return (self.folder / f"{name}.pub").read_text()


class Testbed:
    __test__ = False

    def __init__(self, shared, keys):
        self.shared = Path(shared)
        self.shared.chmod(0o777)
        self.keys = keys
        self.hosts = []
        self.processes = []
        self.env = {}
        user = [] if IS_ROOT else ["--user", "--map-root-user"]
        self.switch = Holder(
            ["unshare", *user, "--net", "--fork", "--kill-child", "sh", "-c", HOLD]
        )
        self.switch.ip("link add br0 type bridge", "link set br0 up")

    def add(self, *names, system_name=None):
        """Adds hosts, and has all hosts know each other's names."""
        with ThreadPoolExecutor(8) as pool:
            making = [
                pool.submit(Host, self, number, name, system_name or name)
                for number, name in enumerate(names, len(self.hosts) + 1)
            ]
        self.hosts.extend(host.result() for host in making)
        latest = {host.name: host for host in self.hosts}  # a replacement takes the name
        known = "".join(f"{host.address} {name}\n" for name, host in latest.items())
        for host in (host for host in self.hosts if not host.process.ended):
            host.write("/etc/hosts", f"127.0.0.1 localhost\n{known}")
        return self.hosts[-len(names) :]

    def sagemaker(self, count):
        """Hosts as SageMaker lays them out: one system name, and one RSA key in the image."""
        names = [f"algo-{number + 1}" for number in range(count)]
        hosts = self.add(*names, system_name="container")
        for host in hosts:
            resources = {
                "current_host": host.name,
                "hosts": names,
                "network_interface_name": "eth0",
            }
            host.write("/opt/ml/input/config/resourceconfig.json", json.dumps(resources))
            host.path("/opt/ml/output").mkdir()
            host.give_key("rsa")
            host.env["TRAINING_JOB_NAME"] = "example-job"
        return hosts

    def servers(self, *names, key="ed25519", sshd=True):
        """Bare servers, of which only the first has the key."""
        hosts = self.add(*names)
        hosts[0].give_key(key)
        for host in hosts:
            host.authorize(key)
            if sshd:
                host.start_sshd()
        return hosts

    def census(self, hosts):
        """Each host's processes, from one pass over /proc however many hosts there are."""
        ours = {process.popen.pid for process in self.processes}
        ours.update(pid for host in hosts for pid in (host.pid, host.process.popen.pid))
        networks = {host.network: {} for host in hosts}
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - ours:
            with contextlib.suppress(OSError, KeyError):
                found = networks[os.readlink(f"/proc/{pid}/ns/net")]
                if line := Path(f"/proc/{pid}/cmdline").read_bytes().replace(b"\0", b" ").strip():
                    found[pid] = line.decode(errors="replace")
        return {host: dict(sorted(networks[host.network].items())) for host in hosts}

    def leftovers(self, hosts=None):
        """The processes and temporary files of each living host that has any, by its name."""
        left = {}
        living = [host for host in hosts or self.hosts if not host.process.ended]
        for host, processes in self.census(living).items():
            # The login shell of a readiness probe may still be exiting, as its session may.
            of_logins = ("sshd", "-c echo mpiboot-is-here") if host.sshd else ()
            running = [line for line in processes.values() if not any(x in line for x in of_logins)]
            if found := running + sorted(host.temporary_files() - host.own_files):
                left[host.name] = left.get(host.name, []) + found
        return left

    def assert_clean(self):
        leftovers = self.leftovers()
        assert not leftovers, f"left behind: {leftovers}"

    def close(self):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(Host.close, self.hosts))
        self.switch.close()
        for process in self.processes:
            process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Job:
    """One `mpiboot run` on several hosts: on all of them if joined, on the first if pushed."""

    def __init__(self, hosts, *args, pushed=False, command="run", **leader_options):
        self.hosts = hosts
        argv = ["mpiboot", command]
        if not hosts[0].path("/opt/ml").exists():
            argv += ["-H", ",".join(host.name for host in hosts), *([] if pushed else ["--join"])]
            for host in hosts:
                host.env.setdefault("MPIBOOT_SECRET", SECRET)
        self.workers = [] if pushed else [host.start(*argv, *args) for host in hosts[1:]]
        self.leader = hosts[0].start(*argv, *args, **leader_options)
        self.commands = [self.leader, *self.workers]

    def wait_for(self, text, times=1):
        self.leader.wait_for(text, times)
        return self

    def expect(self, status=0, reason="", gone=()):
        """Every command but those `gone` has the status, and its last words begin with `reason`."""
        for command in self.commands:
            if command not in gone:
                assert command.expect(status).last_words.startswith(reason), command
        return self

    def lines(self):
        """The leader's stdout, sorted, since ranks speak in any order."""
        return sorted(self.leader.out.splitlines())

    def seen(self):
        """What each rank of describe.py saw, in rank order."""
        ranks = [json.loads(line.split(" ", 1)[1]) for line in self.expect().lines()]
        return sorted(ranks, key=lambda seen: int(seen["env"]["RANK"]))


def python(program, *args):
    """The words that run a file from tests/cluster/programs, or else a line of code."""
    how = [f"/mnt/programs/{program}"] if program.endswith(".py") else ["-c", program]
    return ["--", "python3", *how, *args]


def sh(script):
    return ["--", "sh", "-c", script]
