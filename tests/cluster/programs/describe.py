"""Prints what a rank sees, as one line of JSON."""

import json
import os
import resource
import signal
import socket
import sys

seen = {
    "args": [os.fsencode(arg).hex() for arg in sys.argv[1:]],
    "env": dict(os.environ),
    "cwd": os.getcwd(),
    "hostname": socket.gethostname(),
    "cpus": len(os.sched_getaffinity(0)),
    "files": resource.getrlimit(resource.RLIMIT_NOFILE)[0],
    "blocked": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
}
print(json.dumps(seen))
