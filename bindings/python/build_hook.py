"""Builds the C parts with make, and puts them into the wheel as mpiboot/_native."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A wheel holds no symbolic links, so the library goes in under its soname alone.
PARTS = ("bin/mpiboot", "lib/libmpiboot.so.0", "lib/mpiboot")


def make(source: str, build: Path) -> None:
    if not shutil.which("make"):
        raise SystemExit("mpiboot cannot be built without make; install the package make")
    # Under another make, these would name a job server that we do not inherit.
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    env.setdefault("CFLAGS", "-O2")
    jobs = len(os.sched_getaffinity(0))
    if subprocess.call(["make", "-s", f"-j{jobs}", f"BUILD={build}"], cwd=source, env=env):
        raise SystemExit("mpiboot's C library could not be built; the lines above say why")


class NativeParts(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="mpiboot-")
        if version == "editable":
            make(self.root, Path("bindings/python/mpiboot/_native"))
            return

        build = Path(os.environ.get("MPIBOOT_BUILD_DIR") or self.scratch.name)
        make(self.root, build)
        for part in PARTS:
            build_data["force_include"][str(build / part)] = f"mpiboot/_native/{part}"
        # ctypes ties the wheel to a machine, but to no version of Python.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
