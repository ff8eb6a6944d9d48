"""Two attempts never run at once, whoever is cut off or restarted. Fleet checks that at the end."""

import contextlib
import os
import signal

import pytest

from fleet import MEMBER, Fleet
from testbed import suspend, wait_until

# These ranks die only of SIGKILL, which shows any grace that should not have been given.
STUBBORN = [*MEMBER, "ignores"]
LEASE = ["--peer-timeout", "2", "--last-call", "1h", "--grace", "1h", "--restart-grace", "0.1"]
PORT = "7000"
REPLACEABLE = [*LEASE, "--rejoin-timeout", "1h"]
CUTS = {
    "both ways": lambda leader, worker: worker.unplug(),
    "towards the leader": lambda leader, worker: worker.stop_sending_to(leader),
    "from the leader": lambda leader, worker: leader.stop_sending_to(worker),
}


@pytest.mark.usefixtures("_root")
@pytest.mark.parametrize("how", ["joined", "pushed"])
@pytest.mark.parametrize("cut", CUTS)
def test_a_host_that_is_cut_off_has_no_ranks_when_the_spare_starts(testbed, how, cut):
    fleet = Fleet(testbed, "abc", *LEASE, "--spares", "1", how=how, program=STUBBORN).begin()
    fleet.running(0)
    CUTS[cut](fleet["a"], fleet["b"])
    assert fleet.running(1) == "a c"
    fleet["b"].crash()
    assert fleet.finish()["recoveries"][0]["cause"] == "host-lost"


@pytest.mark.sanitized
def test_a_host_that_was_silent_comes_back_without_running_setup_again(testbed):
    options = [*LEASE, "--min-hosts", "2", "--setup", "echo >>/opt/setups"]
    fleet = Fleet(testbed, "ab", *options).begin()
    fleet.running(0)
    fleet["b"].unplug()
    fleet.leader.wait_for("lost b: nothing came from it for 2 s")
    fleet.commands["b"].wait_for("trying for 300 s to join the job again")
    fleet["b"].plug_in()
    assert fleet.running(1) == "a b"
    fleet.finish()
    assert fleet["b"].path("/opt/setups").read_text() == "\n"


def test_a_host_that_comes_back_to_a_job_that_is_over_ends(testbed):
    fleet = Fleet(testbed, "abc", *LEASE, "--spares", "1").begin()
    fleet.running(0)
    fleet["b"].unplug()
    fleet.running(1)
    fleet.finish(gone="b")
    fleet["b"].plug_in()
    assert fleet.commands["b"].expect(125).last_words.startswith("lost the leader, a: nothing")


def test_the_guard_ends_the_ranks_of_a_suspended_supervisor_in_time(testbed):
    fleet = Fleet(testbed, "abc", *LEASE, "--spares", "1", program=STUBBORN).begin()
    fleet.running(0)
    os.kill(fleet["b"].find("supervisor")[1], signal.SIGSTOP)
    fleet["b"].unplug()  # or the guard could wake the supervisor in time to renew its lease
    fleet.running(1)
    fleet["b"].plug_in()
    fleet.leader.wait_for("b has joined")
    fleet.finish()


def test_ranks_die_though_every_process_of_ours_is_killed_at_once(testbed):
    wrapped = ["--", "sh", "-c", '"$@"; true', "-", *STUBBORN[1:]]
    fleet = Fleet(testbed, "abc", *LEASE, "--spares", "1", program=wrapped).begin()
    fleet.running(0)
    helpers = [pid for name in ("supervisor", "keeper") for pid in fleet["b"].find(name)]
    # The command is not suspended: nsenter would follow suit, and never reap it.
    everyone = [*fleet["b"].find("mpiboot"), *helpers]
    for signo, pids in ((signal.SIGSTOP, helpers), (signal.SIGKILL, everyone)):
        for pid in reversed(pids):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signo)
    fleet.running(1)
    assert not fleet["b"].find("python3")
    fleet["b"].crash()
    fleet.finish()


def test_a_recovering_job_notices_silence_in_ten_seconds_by_default(testbed):
    fleet = Fleet(testbed, "ab", "--min-hosts", "1").begin()
    fleet.running(0)
    fleet["b"].unplug()
    fleet.leader.wait_for("lost b: nothing came from it for 10 s")
    assert fleet.running(1) == "a"
    fleet["b"].crash()
    fleet.finish()


def crash(fleet):
    fleet["a"].crash()
    fleet.replace("a")


def restart(signo, program="mpiboot", which=0):
    def strike(fleet):
        os.kill(fleet["a"].find(program)[which], signo)
        if signo == signal.SIGTERM:
            fleet.leader.expect(143)
        fleet.start("a")

    return strike


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "strike",
    [crash, restart(signal.SIGTERM), restart(signal.SIGKILL), restart(signal.SIGKILL, "visor", 1)],
    ids=["crash", "sigterm", "command", "supervisor"],
)
def test_a_restarted_leader_picks_the_job_up(testbed, strike):
    options = [*REPLACEABLE, "--spares", "1", "--max-restarts", "1"]
    fleet = Fleet(testbed, "abcd", *options, "--setup", "echo >>/opt/setups").begin()
    fleet.running(0)
    fleet.fail(0, 1)
    fleet.running(1)
    fleet["b"].crash()
    assert fleet.running(2) == "a d c"

    strike(fleet)
    assert fleet.running(3) == "a d c"
    assert "the leader was restarted; attempt 3 begins" in fleet.leader.err
    fleet.fail(3, 0, 7)  # its one restart is spent
    assert fleet.expect(7, "rank 0 on a exited 7")["recoveries"][0]["reason"] == "lost the leader"
    assert fleet["c"].path("/opt/setups").read_text() == "\n"


def test_a_leader_can_be_restarted_during_start_up(testbed):
    setup = ["--setup", "echo setting up; until [ -e go ]; do sleep 0.01; done"]
    fleet = Fleet(testbed, "abc", *REPLACEABLE, *setup).begin()
    fleet.leader.wait_for("setting up", 3)
    crash(fleet)
    (testbed.shared / "go").touch()
    assert fleet.running(0) == "a b c"
    fleet.finish()


def test_the_time_limit_counts_from_the_first_leader(testbed):
    fleet = Fleet(testbed, "abc", *REPLACEABLE, "--time-limit", "3").begin()
    fleet.running(0)
    fleet["a"].crash()
    fleet.commands["b"].wait_for("waiting for the leader")
    fleet.replace("a")
    assert fleet.expect(124, "stopped at the time limit of 3 s")["seconds"] < 3


def test_workers_give_up_a_leader_that_does_not_return(testbed):
    fleet = Fleet(testbed, "ab", *LEASE, "--rejoin-timeout", "0.3").begin()
    fleet.running(0)
    fleet["a"].crash()
    assert "after 0.3 s, b could not join the leader" in fleet.commands["b"].expect(125).last_words


def test_without_rejoin_timeout_the_job_ends_with_its_leader(testbed):
    fleet = Fleet(testbed, "abc", *LEASE, "--spares", "1").begin()
    fleet.running(0)
    os.kill(fleet["a"].find("supervisor")[1], signal.SIGKILL)
    for name in "bc":
        assert fleet.commands[name].expect(125).last_words.startswith("lost the leader, a")
    fleet.leader.expect(125)


def test_a_leader_that_is_cut_off_yields_to_its_replacement(testbed):
    fleet = Fleet(testbed, "abc", *REPLACEABLE, "--min-hosts", "1", program=STUBBORN).begin()
    fleet.running(0)
    old, old_command = fleet["a"], fleet.leader
    old.unplug()
    fleet.replace("a")
    assert fleet.running(1) == "a b c"
    old_command.wait_for("2 of the last attempt's 3 hosts are out of touch")
    assert "attempt 1" not in old_command.err
    old.crash()
    fleet.finish()


def test_a_tie_goes_to_the_old_leader(testbed):
    fleet = Fleet(testbed, "abcd", *REPLACEABLE, "--min-hosts", "1", program=STUBBORN).begin()
    fleet.running(0)
    old, old_command = fleet["a"], fleet.leader
    for name in "cd":
        fleet[name].stop_sending_to(old)
        old.stop_sending_to(fleet[name])
    new_command = fleet.replace("a")
    new_command.wait_for("more than half of its 4 hosts must come here, and 2 did")
    assert fleet.running(1) == "a b"
    (testbed.shared / "finish").touch()
    old_command.expect(0)
    fleet.commands["b"].expect(0)
    assert "begins" not in new_command.err
    new_command.signal(signal.SIGINT)
    fleet.expect(130, gone="b")


def has_unread_bytes(host):
    sockets = host.run("ss", "-Htn", "state", "established", f"sport = :{PORT}").out
    return int(sockets.split()[0]) > 0


def two_hosts(testbed):
    """Too few for a majority, so all depends on how the leader's link ends."""
    options = ["--peer-timeout", "1h", "--port", PORT, "--rejoin-timeout=1h"]
    fleet = Fleet(testbed, "ab", *options).begin()
    fleet.running(0)
    return fleet


def test_an_orderly_close_shows_that_the_leader_is_gone(testbed):
    fleet = two_hosts(testbed)
    worker = fleet["b"].find("supervisor")[1]
    suspend(worker)
    wait_until(lambda: not has_unread_bytes(fleet["a"]), "the leader to read all")
    fleet["a"].crash()
    os.kill(worker, signal.SIGCONT)
    fleet.replace("a")
    assert fleet.running(1) == "a b"
    fleet.finish()


def test_a_reset_does_not_show_that_the_leader_is_gone(testbed):
    fleet = two_hosts(testbed)
    suspend(fleet["a"].find("supervisor")[1])
    wait_until(lambda: has_unread_bytes(fleet["a"]), "a heartbeat, which makes the close a reset")
    fleet["a"].crash()
    fleet.argv[fleet.argv.index("--rejoin-timeout=1h")] = "--rejoin-timeout=0.3"
    fleet.replace("a")
    fleet.expect(125)
    assert "more than half of its 2 hosts must come here, and 1 did" in fleet.leader.last_words
    assert "--spares" not in fleet.leader.last_words and not fleet.leader.out


def test_a_namesake_does_not_give_the_old_leader_its_majority_back(testbed):
    options = [*REPLACEABLE, "--min-hosts", "2", "--health-check", ": >/opt/checked"]
    fleet = Fleet(testbed, "abc", *options).begin()
    fleet.running(0)
    cut_off = [fleet["b"], fleet["c"]]
    for host in cut_off:
        host.unplug()
    fleet.leader.wait_for("out of touch")
    fleet.replace("b")
    fleet.leader.wait_for("b has joined")
    wait_until(fleet["b"].path("/opt/checked").exists, "the namesake's health check")
    cut_off[0].crash()
    cut_off[1].plug_in()
    assert fleet.running(1) == "a b c"
    fleet.finish()


def test_the_record_of_a_job_that_is_over_does_not_upset_its_successor(testbed):
    options = [*REPLACEABLE, "--spares", "1", "--max-restarts", "1", "--last-call", "1"]
    fleet = Fleet(testbed, "abc", *options).begin()
    fleet.running(0)
    fleet.fail(0, 0)
    fleet.running(1)
    (testbed.shared / "fail-0-0").unlink()
    fleet["c"].unplug()
    for name in "ab":
        fleet[name].crash()
    fleet.leaders.clear()
    for name in "ab":
        fleet.replace(name)
    fleet.running(0)
    fleet["c"].plug_in()
    fleet.leader.wait_for("c has joined")
    assert fleet.finish()["attempt"] == 0


def test_an_unfit_spare_ends_a_new_job_but_not_one_that_changes_its_leader(testbed):
    options = [*REPLACEABLE, "--spares", "1", "--setup", "! test -e /opt/bad"]
    fleet = Fleet(testbed, "abcd", *options)  # b and c are a majority, however a's links end
    fleet["d"].write("/opt/bad", "")
    fleet.begin().expect(1, "the set-up command on d exited 1")

    fleet["d"].path("/opt/bad").unlink()
    fleet.begin().running(0)
    fleet["d"].crash()
    fleet["a"].crash()
    (fleet.hosts["d"],) = testbed.add("d")
    fleet["d"].write("/opt/bad", "")
    fleet.start("d")
    fleet.replace("a")
    fleet.commands["d"].expect(125)
    fleet.running(1)
    fleet.finish(gone="d")


def test_a_suspended_leader_has_no_ranks_when_its_replacement_starts(testbed):
    fleet = Fleet(testbed, "abc", *REPLACEABLE, program=STUBBORN).begin()
    fleet.running(0)
    old = fleet["a"]
    old.unplug()
    os.kill(old.find("supervisor")[1], signal.SIGSTOP)
    fleet.replace("a")
    assert fleet.running(1) == "a b c"
    wait_until(lambda: not old.find("python3"), "the old leader's rank to be gone")
    old.crash()
    fleet.finish()
