"""--metrics-file, as Prometheus's own parser reads it."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from fleet import Fleet
from testbed import sh, wait_until


def read(path):
    """Each figure by its name and its label's value, such as "hosts lost"."""
    figures = {}
    for family in text_string_to_metric_families(path.read_text() if path.exists() else ""):
        assert family.documentation and family.type in ("gauge", "counter")
        for sample in family.samples:
            assert sample.name.endswith("_total") == (family.type == "counter")
            figures["job_id"] = sample.labels.pop("job_id")
            key = " ".join([sample.name.removeprefix("mpiboot_"), *sample.labels.values()])
            assert key not in figures
            figures[key] = sample.value
    return figures


def once(path, key, value):
    return wait_until(lambda: (it := read(path)).get(key) == value and it, lambda: read(path))


@pytest.mark.sanitized
def test_a_job_through_a_failure_and_a_loss(testbed):
    options = ["--spares", "1", "--max-restarts", "1", "--last-call", "1h"]
    fleet = Fleet(testbed, "abc", *options, "--metrics-file", "job.prom", absent="c").begin()
    path = testbed.shared / "job.prom"
    assert once(path, "hosts awaited", 1)["job_state waiting"] == 1
    fleet.start("c")
    figures = once(path, "ranks", 2)
    assert (figures["hosts running"], figures["hosts spare"]) == (2, 1)
    assert (figures["attempts_total"], figures["lost_seconds_total"]) == (1, 0)

    fleet.fail(0, 1)
    fleet.running(1)
    fleet["b"].crash()
    fleet.running(2)
    figures = once(path, "restarts_total host-lost", 1)
    assert (figures["restarts_total rank"], figures["restarts_total stall"]) == (1, 0)
    assert (figures["hosts lost"], figures["job_state running"]) == (1, 1)
    wait_until(lambda: read(path)["last_output_age_seconds"] > 1, "the output to age")

    report = fleet.finish()
    figures = read(path)
    assert figures["lost_seconds_total"] == report["seconds_lost"] > 0
    assert [key for key, value in figures.items() if "job_state" in key and value] == [
        "job_state succeeded"
    ]
    assert (figures["attempts_total"], figures["job_exit_status"], figures["ranks"]) == (3, 0, 0)
    assert (figures["hosts lost"], figures["hosts running"]) == (1, 2)
    assert [file.name for file in testbed.shared.glob("job.prom*")] == ["job.prom"]


def test_a_jobs_id_stays_text(mpiboot, tmp_path):
    name = 'a"b\\c} 1'
    mpiboot("run", "--job-id", name, "--metrics-file", "m.prom", *sh("exit 3"), status=3)
    figures = read(tmp_path / "m.prom")
    assert (figures["job_id"], figures["job_state failed"], figures["job_exit_status"]) == (
        name,
        1,
        3,
    )


def test_a_file_that_cannot_be_written_is_one_warning(mpiboot):
    result = mpiboot("run", "--metrics-file", "no/m.prom", "true")
    assert result.err.count("cannot write the metrics to no/m.prom: No such file") == 1


def test_a_dead_disk_does_not_hold_up_the_job(testbed, dead_disk):
    (host,) = testbed.add("a")
    dead_disk(host)
    result = host.run("mpiboot", "run", "--metrics-file", "/mnt/dead/m.prom", "echo", "done")
    assert "done" in result.out and "m.prom: it did not answer" in result.err
