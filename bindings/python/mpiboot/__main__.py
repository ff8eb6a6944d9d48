"""The mpiboot command. Python steps aside, so that signals and the exit status are the C one's."""

import os
import signal
import sys

from ._errors import Error
from ._locate import open_library, program


def main() -> None:
    name, args = "bin/mpiboot", sys.argv[1:]
    if args[:1] == ["--supervisor"]:  # from the script of that name, on a pushed host
        name, args = "lib/mpiboot/mpiboot-supervisor", args[1:]
    if args[:1] == ["torchrun"]:  # torchrun runs scripts with the Python that it is installed in
        os.environ.setdefault("PYTHON_EXEC", sys.executable)
    try:
        open_library()  # the loader would not say which package is missing
        path = program(name)
    except Error as error:
        print(f"mpiboot: {error}", file=sys.stderr)
        sys.exit(error.status)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(path, [path, *args])


if __name__ == "__main__":
    main()
