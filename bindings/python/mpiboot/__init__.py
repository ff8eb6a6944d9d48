"""Find the hosts, wait for them, run a job on them, and end with it.

    import mpiboot
    mpiboot.run(["python3", "train.py"], hosts="a:2,b:2")

Every option of the mpiboot command is a keyword: --ssh-port is ssh_port.
"""

from ._checks import bench, doctor, sweep
from ._cluster import Host, Hosts, Probe, argv, hosts, wait_ready
from ._config import Option, options
from ._demo import collectives, demo
from ._errors import Error, ErrorCode
from ._events import Event, EventKind
from ._inspect import Snapshot, stacks, status, stop
from ._job import Job, JobFailed, Outcome, run, start
from ._locate import VERSION as __version__

__all__ = [
    "Error",
    "ErrorCode",
    "Event",
    "EventKind",
    "Host",
    "Hosts",
    "Job",
    "JobFailed",
    "Option",
    "Outcome",
    "Probe",
    "Snapshot",
    "__version__",
    "argv",
    "bench",
    "collectives",
    "demo",
    "doctor",
    "hosts",
    "options",
    "run",
    "stacks",
    "start",
    "status",
    "stop",
    "sweep",
    "wait_ready",
]
