"""mpiboot sweep, as whole jobs."""

import csv
import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from testbed import BUILD, TESTS, Job, Process, sh

SVG = "{http://www.w3.org/2000/svg}"
HEADER = "echo '# size count type redop root time algbw busbw #wrong'"


def variants(*given):
    return [word for one in given for word in ("--variant", one)]


def records(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def texts(path):
    return [text.text for text in ElementTree.parse(path).iter(f"{SVG}text")]


def outcomes(report):
    return {variant["name"]: variant["outcome"] for variant in report["sweep"]["variants"]}


@pytest.fixture
def _builds(testbed):
    """Two builds of a library, each in a folder with a program that uses whichever it finds."""
    source = TESTS / "cluster/programs/rated.c"
    for name, rate in (("2.20", 98), ("2.30", 148)):
        folder = testbed.shared / name
        folder.mkdir()
        build = ["cc", "-shared", "-fPIC", f"-DRATE={rate}", source, "-o", folder / "librated.so"]
        subprocess.run(build, check=True)
    subprocess.run(["cc", source, "-L.", "-lrated", "-o", "perf"], cwd=folder, check=True)
    os.link(folder / "perf", testbed.shared / "2.20/perf")


@pytest.mark.sanitized
@pytest.mark.usefixtures("_builds")
def test_two_builds_of_a_library_take_turns_on_one_set_of_links(cluster, testbed):
    job = cluster.run(
        *variants("2.20:LD_LIBRARY_PATH={variant}", "2.30:LD_LIBRARY_PATH=/mnt/shared/2.30"),
        *("--repeats", "2", "--csv", "r.csv", "--svg", "r.svg", "--setup", "echo >>/opt/links"),
        *("--", "{variant}/perf", "{variant}.tally"),
        command="sweep",
    ).expect()

    turns = re.findall(r"variant (\S+), run (\d) of 2", job.leader.err)
    assert turns == [("2.20", "1"), ("2.30", "1"), ("2.20", "2"), ("2.30", "2")]
    assert [host.path("/opt/links").read_text() for host in cluster] == ["\n"] * 3
    assert not cluster.pushed or cluster[1].sshd.err.count("Accepted publickey") == 1

    assert "[a:0] # size" in job.leader.err and "[a:0]" not in job.leader.out
    lines = [line.split() for line in job.leader.out.splitlines()]
    assert ["32M", "99.50", "1.0%", "149.50", "0.7%", "1.503"] in lines
    assert ["32M", "199.00", "1.0%", "299.00", "0.7%", "1.503"] in lines

    rows = records(testbed.shared / "r.csv")
    assert len(rows) == 2 * 3 * 2
    columns = ["variant", "runs", "placement", "bytes", "busbw_median", "busbw_min", "busbw_max"]
    assert [
        rows[1][name] for name in columns
    ] == "'2.30 2 out-of-place 1048576 149.5 149 150".split()
    picture = testbed.shared / "r.svg"
    assert {"2.20", "2.30", "1M", "1G", "bus bandwidth (GB/s)"} <= set(texts(picture))
    curves = ElementTree.parse(picture).iter(f"{SVG}polyline")
    assert [len(curve.get("points").split()) for curve in curves] == [3] * 4


def test_failing_variants_are_reported_and_stop_no_other(cluster, testbed):
    script = f"""#!/bin/sh
        [ "$CODE$RANK" != 31 ] || {{ echo no luck >&2; exit 3; }}
        [ "$RANK" != 0 ] || {{ {HEADER}; echo 1024 1 int32 sum -1 5 2 2 ${{WRONG:-0}}; }}"""
    for host in cluster:
        for name in ["exits", "wrong", "good", *(["absent"] if host.name != "c" else [])]:
            host.write(f"/opt/{name}", script, 0o755)
    job = cluster.run(
        *variants("exits:CODE=3", "absent", "wrong:WRONG=7", "good"),
        *("--repeats", "2", "--json", "/opt/{variant}"),
        command="sweep",
    )
    job.expect(1, "variants exits, absent, wrong failed; exits: rank 1 on b exited 3: no luck")
    assert (
        re.findall(r"variant (\w+), run", job.leader.err) == "exits absent wrong good good".split()
    )

    report = json.loads(job.leader.out)
    *failed, good = report["sweep"]["variants"]
    assert (report["cause"], good["outcome"], len(good["run_seconds"])) == ("check", "passed", 2)
    assert [(one["failure"]["status"], one["failure"]["reason"]) for one in failed] == [
        (3, "rank 1 on b exited 3: no luck"),
        (127, "cannot start /opt/absent on c: not found"),
        (1, "its table has 7 wrong values at size 1K"),
    ]
    (row,) = report["sweep"]["rows"]
    assert [(one["runs"], one["ratio"]) for one in row["results"]] == [(0, None)] * 3 + [(2, None)]


def test_an_abort_and_a_stall_fail_only_their_variants(mpiboot, tmp_path):
    build = ["mpicc", TESTS / "cluster/programs/ranks.c", "-o", tmp_path / "ranks"]
    subprocess.run(build, check=True)
    given = variants("aborts:RUN=./ranks abort", "good:RUN=true")
    args = ["-n", "4", "--oversubscribe", "--grace", "0", "--repeats", "1"]
    aborted = mpiboot("sweep", *given, *args, *sh("exec $RUN"), status=1)
    assert aborted.last_words.startswith("variant aborts failed: rank 3 on")

    given = variants("stalls:RUN=sleep 9999", "good:RUN=true")
    args = ["--stall-timeout", "1", "--repeats", "1"]
    stalled = mpiboot("sweep", *given, *args, *sh("exec $RUN"), status=1)
    assert re.match(r"variant stalls failed: rank 0 on \S+ stalled", stalled.last_words)
    for result in (aborted, stalled):
        assert re.search(r"^good +1 +[\d.]+ s", result.out, re.MULTILINE)


@pytest.mark.parametrize("how", ["interrupt", "loss"])
def test_what_was_measured_outlives_a_stop(testbed, how):
    hosts = testbed.add("a", "b")
    script = f"""{HEADER}; echo 1024 1 float sum -1 5 2 2 0
        [ {{variant}} = done ] || {{ echo waiting; exec sleep 9999; }}"""
    args = [*variants("done", "cut", "never"), "--csv", "r.csv", "--svg", "r.svg", *sh(script)]
    job = Job(hosts, *args, command="sweep").wait_for("] waiting", 2)
    if how == "interrupt":
        job.leader.signal(signal.SIGINT)
        job.expect(130, "stopped by SIGINT")
    else:
        hosts[1].crash()
        job.expect(125, "lost b", gone=job.workers)

    assert "2 ranks each printed a table" in job.leader.err
    assert re.search(r"1K +2.00 +- +2.00 +- +1.000 +- +- +-", job.leader.out)
    rows = records(testbed.shared / "r.csv")
    assert [(row["outcome"], row["busbw_median"]) for row in rows] == [
        ("unfinished", median) for median in ("2", "2", "")
    ]
    assert "float sum, out-of-place, size 1K" in texts(testbed.shared / "r.svg")


def test_a_stop_while_a_failed_run_is_ending_is_still_the_end(testbed):
    script = """if [ $RANK = 1 ]; then cat ready; exit 3; fi
        trap 'echo saving; cat proceed; exit' TERM
        : >ready; sleep 9999 & wait"""
    for name in ("ready", "proceed"):
        os.mkfifo(testbed.shared / name)
    args = ["--slots", "2", *variants("a", "b"), "--report", "r.json", *sh(script)]
    job = Job(testbed.add("a"), *args, command="sweep").wait_for("] saving")
    job.leader.signal(signal.SIGINT)
    job.leader.interrupt_again()
    job.expect(130, "stopped by SIGINT")
    report = json.loads((testbed.shared / "r.json").read_text())
    assert outcomes(report) == {"a": "failed", "b": "unfinished"}


def test_wall_time_with_awkward_names_and_variables_that_do_not_leak(mpiboot, tmp_path):
    names = ['say "a,b"', "<&é>", "@A1"]
    given = variants(f"{names[0]}:A=1", f"{names[1]}:B={{variant}}", names[2], f"{names[0]}:B=2")
    args = [*given, "-x", "A=job", "--repeats", "1", "--csv", "r.csv", "--svg", "r.svg"]
    result = mpiboot("sweep", *args, *sh('echo "saw $MPIBOOT_VARIANT|$A|${B-unset}"'))
    seen = re.findall("saw (.*)", result.err)
    assert seen == ['say "a,b"|1|2', "<&é>|job|<&é>", "@A1|job|unset"]
    assert result.out.split()[:6] == ["variant", "runs", "wall", "time", "spread", "ratio"]
    rows = records(tmp_path / "r.csv")
    assert [row["variant"] for row in rows] == ['say "a,b"', "'<&é>", "'@A1"]
    assert {*names, "Wall time"} <= set(texts(tmp_path / "r.svg"))


def test_nccl_tests_own_error_is_part_of_the_reason(mpiboot):
    script = "echo \"a: Test NCCL failure common.cu:9 'invalid usage'\"; exit 3"
    words = mpiboot("sweep", "--variant", "a", *sh(script), status=1).last_words
    assert words.endswith("exited 3; NCCL failure common.cu:9 'invalid usage'")


def test_a_file_that_cannot_be_written_at_the_end_is_no_success(mpiboot, tmp_path):
    args = ["--variant", "a", "--repeats", "1", "--csv", "/dev/full", "--svg", "r.svg", "true"]
    result = mpiboot("sweep", *args, status=125)
    assert result.last_words.startswith("cannot write /dev/full: No space left on device")
    assert "wall time" in result.out and "a" in texts(tmp_path / "r.svg")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "there are no variants to compare"),
        (["--variant", "TOKEN=secret"], "--variant cannot be 'TOKEN=...'"),
        (["--variant", "a\tb"], "a NAME is printable"),
        (
            ["--variant", "a", "--csv", "new.csv", "--svg", "no/r.svg"],
            "--svg cannot write no/r.svg",
        ),
        (["--variant", "a", "--csv", "."], "--csv cannot write .: Is a directory"),
        (["--variant", "a", "--csv", "r", "--svg", "r"], "--csv and --svg are both r"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(mpiboot, tmp_path, args, words):
    assert words in mpiboot("sweep", *args, "touch", "ran", status=2).last_words
    assert list(tmp_path.iterdir()) == []


def test_from_python(tmp_path):
    code = """if True:
        import json, mpiboot
        for name, problem in ((2.20, TypeError), ("a:B=c", mpiboot.Error)):
            try:
                mpiboot.sweep(["true"], {name: {}})
            except problem:
                print("refused")
        variants = {"base": {}, "bad": {"CODE": 4}}
        outcome = mpiboot.sweep(["sh", "-c", "exit $CODE"], variants, repeats=1, check=False)
        print(json.dumps(outcome.report))"""
    env = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(tmp_path),
        "PYTHONPATH": str(TESTS.parent / "bindings/python"),
        "MPIBOOT_LIBRARY": str(BUILD / "lib/libmpiboot.so.0"),
    }
    lines = Process(["python3", "-B", "-c", code], env=env, cwd=tmp_path).expect().out.splitlines()
    assert lines[:2] == ["refused"] * 2 and lines[2].startswith("variant")
    report = json.loads(lines[-1])
    assert (report["status"], outcomes(report)) == (1, {"base": "passed", "bad": "failed"})


def test_our_own_benchmark_can_be_the_program(mpiboot):
    inner = [BUILD / "bin/mpiboot", "bench", "-b", "1K", "-e", "2K", "-f", "2", "--iters", "2"]
    args = ["--variant", "a", "--variant", "b:X=1", "--repeats", "1", "-n", "2", "--json"]
    rows = json.loads(mpiboot("sweep", *args, "--", *inner).out)["sweep"]["rows"]
    assert sorted(row["bytes"] for row in rows) == [1024, 1024, 2048, 2048]
    assert all([result["runs"] for result in row["results"]] == [1, 1] for row in rows)
