"""The library as another program finds it: installed, linked, and a good guest."""

import graphlib
import os
import re
import shlex
import shutil
import subprocess

import pytest

from manual import blocks
from testbed import BUILD, TESTS, Process, wait_until

ROOT = TESTS.parent
SANITIZE = ["-fsanitize=address,undefined"] if os.environ.get("SANITIZED") else []


def run(*argv, **options):
    return Process(argv, **options).expect(0).out


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    program = tmp_path_factory.mktemp("guest") / "guest"
    flags = ["-D_GNU_SOURCE", "-pthread", *SANITIZE, f"-I{ROOT}/include", f"-L{BUILD}/lib"]
    run("cc", *flags, TESTS / "embedding/guest.c", "-lmpiboot", "-o", program)
    return program


def start_guest(host, guest, check, **options):
    host.write("/opt/guest", guest.read_bytes(), 0o755)
    env = {"LD_LIBRARY_PATH": "/mnt/mpiboot/lib", **options.pop("env", {})}
    return host.start("/opt/guest", check, env=env, **options)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "check",
    [
        "manners",
        "sigchld-ignored",
        "cancel",
        "own-loop",
        "freed-early",
        "closed-descriptors",
        "asked",
    ],
)
def test_a_good_guest(testbed, guest, check):
    result = start_guest(testbed.add("a")[0], guest, check).expect(0)
    assert result.out == result.err == ""


@pytest.mark.usefixtures("_root")
def test_killing_the_caller_ends_the_job_on_all_hosts(testbed, guest):
    a, b = testbed.servers("a", "b")
    env = {"MPIBOOT_HOSTS": "a,b"}
    caller = start_guest(a, guest, "killed", env=env, stdin=subprocess.PIPE).expect(137)
    wait_until(lambda: a.leftovers() + b.leftovers() == ["/opt/guest killed"], "the job to end")
    caller.popen.stdin.close()
    wait_until(lambda: not a.leftovers(), "the caller's child to end")


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    run(
        "make",
        "-C",
        ROOT,
        "install",
        f"BUILD={BUILD}",
        f"DESTDIR={stage}",
        "PREFIX=/opt/x",
        env=env,
    )
    return stage / "opt/x"


def pkg_config(staged, *args):
    env = {**os.environ, "PKG_CONFIG_PATH": f"{staged}/lib/pkgconfig"}
    return shlex.split(
        run("pkg-config", f"--define-variable=prefix={staged}", *args, "mpiboot", env=env)
    )


def symbols(*args):
    return {
        line.split()[-1].split("@")[0] for line in run("nm", *args).splitlines() if " T " in line
    }


def test_exactly_the_header_is_exported(staged):
    declared = set(
        re.findall(r"MPIBOOT_API [^(]*?(\w+)\(", (ROOT / "include/mpiboot.h").read_text())
    )
    declared.discard("__attribute__")
    assert declared == set(
        re.findall(r"(mpiboot_\w+);", (ROOT / "lib/libmpiboot/libmpiboot.map").read_text())
    )
    assert declared == symbols("-D", staged / "lib/libmpiboot.so")
    assert declared == symbols("-g", staged / "lib/libmpiboot.a")


def test_what_each_part_links(staged):
    def needed(path):
        names = re.findall(r"NEEDED.*\[(lib[a-z0-9]+)", run("readelf", "-d", staged / path))
        return set(names) - {"libpthread", "libdl"}

    assert needed("lib/libmpiboot.so") == {"libssh2", "libjansson", "libc"}
    assert needed("lib/mpiboot/mpiboot-keeper") == needed("lib/mpiboot/mpiboot-rsh") == {"libc"}
    assert needed("bin/mpiboot") == {"libmpiboot", "libc"}
    assert "[libmpiboot.so.0]" in run("readelf", "-d", staged / "lib/libmpiboot.so")


def test_destdir_is_in_no_installed_file(staged):
    assert (staged / "lib/pkgconfig/mpiboot.pc").read_text().startswith("prefix=/opt/x\n")
    files = [path for path in staged.rglob("*") if path.is_file()]
    assert files and not [path for path in files if bytes(staged) in path.read_bytes()]


@pytest.mark.parametrize("how", ["C", "C++", "static"])
def test_the_manuals_example_builds_and_runs(staged, tmp_path, how):
    (example,) = blocks("library.md", "c")
    (tmp_path / "example.c").write_text(example)
    compiler = ["c++", "-x", "c++"] if how == "C++" else ["cc", "-std=c11"]
    libs = [*pkg_config(staged, "--libs"), f"-Wl,-rpath,{staged}/lib"]
    if how == "static":
        libs = [
            {"-lmpiboot": "-l:libmpiboot.a"}.get(w, w)
            for w in pkg_config(staged, "--static", "--libs")
        ]
    flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", *pkg_config(staged, "--cflags")]
    run(*compiler, *flags, "example.c", *libs, "-o", "example", cwd=tmp_path)

    env = {"PATH": f"{staged}/bin:/usr/bin:/bin"}
    result = Process([tmp_path / "example", "sh", "-c", "exit $RANK"], env=env).expect(1)
    assert "rank 1 ended with 1" in result.out and "failed: rank 1 on" in result.out


@pytest.mark.usefixtures("_root")
def test_the_readmes_program_runs_from_a_private_prefix_with_an_rpath(staged, testbed):
    leader, _ = hosts = testbed.servers("n1", "n2")
    for host in hosts:
        shutil.copytree(staged, host.path("/root/mpiboot"), symlinks=True)
    leader.run("sed", "-i", "s|/opt/x|/root/mpiboot|", "/root/mpiboot/lib/pkgconfig/mpiboot.pc")
    (program,) = blocks("../README.md", "c")
    (testbed.shared / "steps.c").write_text(program)
    _, plain, with_rpath = blocks("../README.md", "sh")

    leader.run("sh", "-ec", plain, env={"PKG_CONFIG_PATH": "/root/mpiboot/lib/pkgconfig"})
    assert "/root/mpiboot" not in leader.run("ldd", "steps").out

    leader.run("sh", "-ec", with_rpath.replace("cc ", "cc -Wall -Wextra -Werror ", 1))
    out = leader.run("./steps").out
    assert "n1 has 2 slots\nn2 has 2 slots\n" in out and " python3 train.py\n" in out
    assert "world: 4 ranks on 2 hosts" in out


def test_the_tree_works_from_any_prefix(staged, testbed):
    hosts = testbed.sagemaker(2)
    shutil.copytree(staged, testbed.shared / "my tools: v1", symlinks=True)
    (testbed.shared / "mpiboot").symlink_to("my tools: v1/bin/mpiboot")
    code = "import socket; print(socket.gethostname()); 1 / 0"
    for args, status, expected in (
        (["demo"], 0, "2 hosts"),
        (["run", "python3", "-c", code], 1, "] algo-"),
    ):
        commands = [host.start("./mpiboot", *args, env={"PATH": "/usr/bin:/bin"}) for host in hosts]
        commands[1].expect(status)
        assert expected in commands[0].expect(status).out


def parts_included_by(paths):
    return {part for path in paths for part in re.findall(r'#include "(\w+)/', path.read_text())}


def test_a_folder_includes_only_those_before_it():
    lines = re.findall(r"LAYERS_(\w+) +:= (.*)", (ROOT / "Makefile").read_text())
    layers = {folder: parts.split() for folder, parts in lines}
    for folder, parts in layers.items():
        assert {path.name for path in (ROOT / "lib" / folder).glob("*/") if path.is_dir()} == {
            *parts
        }
        common = [] if folder == "common" else layers["common"]
        for index, part in enumerate(parts):
            included = parts_included_by((ROOT / "lib" / folder / part).glob("*.[ch]"))
            loaded = ["collectives"] if part == "loader" else []  # the module's interface
            assert included <= {*common, *parts[: index + 1], *loaded}, part
    in_ranks = parts_included_by((ROOT / "lib/rank").rglob("*.[ch]"))
    assert not in_ranks & {*layers["supervisor"]}
    assert parts_included_by((ROOT / "lib/pmix").glob("*.[ch]")) <= {"pmix", *layers["common"]}
    for path in (ROOT / "lib/cli").glob("*.[ch]"):
        assert set(re.findall(r'#include "(\w+)/', path.read_text())) <= {"cli"}, path


def test_the_supervisors_files_call_each_other_in_no_circle():
    sources = sorted((ROOT / "lib/supervisor").rglob("*.c"))
    objects = [BUILD / "obj" / path.relative_to(ROOT).with_suffix(".o") for path in sources]
    symbols = subprocess.run(["nm", "-gAP", *objects], capture_output=True, text=True, check=True)
    rows = [line.split()[:3] for line in symbols.stdout.splitlines()]
    defined_in = {name: file for file, name, kind in rows if kind != "U"}
    uses = {file: set() for file, _, _ in rows}
    for file, name, kind in rows:
        if kind == "U" and name in defined_in:
            uses[file].add(defined_in[name])
    assert len(list(graphlib.TopologicalSorter(uses).static_order())) == len(sources)
