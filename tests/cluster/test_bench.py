"""mpiboot bench, as whole jobs. How it judges the links is tested in tests/unit/test_bench.c."""

import json
import os
import subprocess

import pytest

from testbed import BUILD, TESTS, Job, need, python

BRIEFLY = ["--iters", "2"]


def rows_of(table):
    return [line.split() for line in table.splitlines() if not line.startswith("#")]


def bench(hosts, *args):
    return Job(hosts, *BRIEFLY, *args, command="bench")


def test_the_table_is_that_of_nccl_tests_and_the_report_has_its_figures(cluster, testbed):
    args = ["-b", "8", "-e", "1280K", "-f", "256", "--report", "report.json", *BRIEFLY]
    table = cluster.run(*args, command="bench").expect().leader.out
    titles = "# size count type redop root" + " time algbw busbw #wrong" * 2
    assert titles.split() in [line.split() for line in table.splitlines()]
    assert "\n# Out of bounds values : 0 OK\n# Avg bus bandwidth    : " in table

    report = json.loads((testbed.shared / "report.json").read_text())["bench"]
    assert [rank["host"] for rank in report["ranks"]] == ["a", "b", "c"]
    assert [row["size"] for row in report["rows"]] == [8, 2048, 524288]
    busbws = []
    for words, row in zip(rows_of(table), report["rows"]):
        assert words[:5] == [str(row["size"]), str(row["size"] // 4), "float", "sum", "-1"]
        for shown, kept in [(words[5:9], row["out_of_place"]), (words[9:], row["in_place"])]:
            algbw = row["size"] / kept["time"] / 1e3
            assert (kept["algbw"], kept["busbw"]) == pytest.approx((algbw, algbw * 4 / 3))
            figures = [kept["time"], kept["algbw"], kept["busbw"], 0]
            assert [float(word) for word in shown] == pytest.approx(figures, rel=1e-5, abs=0.0051)
            busbws.append(kept["busbw"])
    assert report["avg_busbw"] == pytest.approx(sum(busbws) / 6)


@pytest.mark.parametrize(
    ("mpirun", "name"),
    [(f"{BUILD}/openmpi5/bin/mpirun", "Open MPI v5"), ("/usr/bin/mpirun.mpich", "MPICH")],
    ids=["openmpi-5", "mpich"],
)
def test_other_mpis_and_json(testbed, mpirun, name):
    need(not os.path.exists(mpirun) and f"{mpirun} is missing; Open MPI 5 needs micromamba")
    args = ["--mpirun", mpirun, "--collective", "reduce_scatter", "-e", "1000", "--json"]
    job = bench(testbed.sagemaker(2), "--slots", "1", *args).expect()
    report = json.loads(job.leader.out)["bench"]
    assert report["mpi"].startswith(name) and report["wrong"] == 0
    assert [rank["host"] for rank in report["ranks"]] == ["algo-1", "algo-2"]
    assert [(row["size"], row["count"]) for row in report["rows"]] == [(992, 124)]


def test_every_collective_type_and_reduction_inside_ranks_that_use_mpi4py(testbed):
    options = {"maxbytes": 1000, "iters": 1, "warmup_iters": 0, "root": 2}
    variables = [f"--env=MPIBOOT_{name.upper()}={value}" for name, value in options.items()]
    yielding = "--env=OMPI_MCA_mpi_yield_when_idle=1"
    program = python("bench_all.py", "/mnt/mpiboot/lib/libmpiboot.so")
    job = Job(testbed.add("a"), "--slots", "3", yielding, *variables, *program).expect()
    assert job.lines() == [f"[a:{rank}] 96 passed" for rank in range(3)]


def test_it_can_be_the_program_of_another_job(mpiboot):
    inner = [BUILD / "bin/mpiboot", "bench", "--collective", "broadcast", "-e", "1K", "-r", "1"]
    table = mpiboot("run", "-n", "2", "--no-tag-output", *inner, "-c", "0", *BRIEFLY).out
    [row] = rows_of(table)
    assert row[:5] == ["1024", "256", "float", "none", "1"] and row[8] == row[12] == "N/A"


def test_python_gets_the_table_and_the_report(testbed):
    code = """import mpiboot
outcome = mpiboot.bench(np=2, collective="sendrecv", maxbytes="1K", iters=2)
print("#", outcome.report["bench"]["rows"][0]["count"], "elements")"""
    [host] = testbed.add("a")
    for source in (TESTS.parent / "bindings/python/mpiboot").glob("*.py"):
        host.write(f"/mnt/shared/mpiboot/{source.name}", source.read_bytes())
    env = {"MPIBOOT_LIBRARY": "/mnt/mpiboot/lib/libmpiboot.so"}
    out = host.run("python3", "-c", code, env=env).out
    assert [row[0] for row in rows_of(out)] == ["1024"] and out.endswith("# 256 elements\n")


def test_a_wrong_result_fails_every_host_and_chatter_stays_out_of_the_table(testbed):
    hosts = testbed.add("a", "b")
    source = TESTS / "cluster/programs/corrupt.c"
    subprocess.run(["mpicc", "-shared", "-fPIC", "-o", testbed.shared / "c.so", source], check=True)
    hosts[1].env["CORRUPT"] = "Allreduce"
    job = bench(hosts, "-x", "LD_PRELOAD=/mnt/shared/c.so", "-e", "1K", "--report", "report.json")
    job.expect(1, "allreduce gave 2 wrong elements, first to rank 1 on b at a size of 1024")
    [row] = rows_of(job.leader.out)
    assert row[8] == row[12] == "1" and "# Out of bounds values : 2 FAILED" in job.leader.out
    assert "mpiboot: rank 1: spoiling Allreduce\n" in job.leader.err
    assert json.loads((testbed.shared / "report.json").read_text())["cause"] == "check"


def test_a_size_that_one_host_has_no_room_for_is_refused(testbed):
    hosts = testbed.add("a", "b", system_name="unlisted")
    hosts[1].write("/root/meminfo", "MemAvailable: 1024000 kB\n")
    hosts[1].run("mount", "--bind", "/root/meminfo", "/proc/meminfo")
    hosts[0].env["MPIBOOT_CURRENT_HOST"], hosts[1].env["MPIBOOT_CURRENT_HOST"] = "a", "b"
    job = bench(hosts, "-H", "a:1,b:2", "-b", "8", "-e", "256M", "-f", "2")
    job.expect(2, "a size of 256M does not fit in memory on b, which has 1000M free for 2 ranks")
    assert "the largest size that fits is 150M" in job.leader.last_words and not job.leader.out


@pytest.mark.sanitized
def test_pairs_finds_the_link_that_was_slowed(testbed):
    a, _, c = hosts = testbed.add("a", "b", "c")
    shaping = f"""qdisc add dev eth0 root handle 1: htb
        class add dev eth0 parent 1: classid 1:1 htb rate 16mbit
        filter add dev eth0 parent 1: protocol ip u32 match ip dst {a.address} flowid 1:1
    """
    tc = c.start("tc", "-batch", "-", stdin=shaping.encode())
    need(tc.wait() and f"this kernel cannot slow a link: {tc.err}")

    # Ranks that spin would starve each other, as these hosts share their CPUs.
    args = ["-x", "OMPI_MCA_mpi_yield_when_idle=1", "--report", "report.json"]
    mpi_leaks = ["-x", "LSAN_OPTIONS=detect_leaks=0"]
    job = bench(hosts, "--pairs", "-e", "256K", "-H", "a:1,b:2,c:1", *args, *mpi_leaks)
    job.expect(1, "the link between a and c is slow: its bandwidth is ")
    assert "FAILED: the link between a and c is slow" in job.leader.out
    assert "█" in [line for line in job.leader.out.splitlines() if line.startswith("   2 c")][1]

    report = json.loads((testbed.shared / "report.json").read_text())["bench"]
    assert report["hosts"] == ["a", "b", "c"] and report["findings"][0]["hosts"] == ["a", "c"]
    assert report["findings"][0]["value"] == report["bandwidth"][2][0]
    for matrix in report["latency"], report["bandwidth"]:
        assert [[cell is None for cell in row].index(True) for row in matrix] == [0, 1, 2]


def test_two_hosts_have_nothing_to_stand_out_from(testbed):
    job = bench(testbed.add("a", "b"), "--pairs", "-e", "1K").expect()
    assert job.leader.out.endswith("Two hosts have one link, and nothing to compare it with.\n")


@pytest.mark.parametrize(
    ("args", "cause", "step"),
    [
        (["-g", "8"], "-g is for nccl-tests: bench exercises MPI", "mpiboot run -- all_reduce"),
        (["-e", "1M", "--nthreads=2"], "--nthreads is for nccl-tests", "--slots"),
        (["-b", "2M", "-e", "1M"], "--minbytes 2M is more than --maxbytes 1M", "-b is the first"),
        (["-n", "2", "-r", "2"], "--root 2 is no rank of a job with 2", "from 0 to 1"),
        (["--collective", "gather"], "--collective cannot be 'gather'", "allgather"),
        (["--pairs"], "--pairs needs ranks on two hosts", "-H"),
    ],
)
def test_bad_input_gets_its_cause_and_the_next_step(mpiboot, args, cause, step):
    result = mpiboot("bench", *args, status=2)
    message, hint = result.last_words.split(" (hint: ")
    assert message.startswith(cause) and step in hint and result.out == ""
