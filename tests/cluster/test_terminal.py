"""A terminal's input, typed into an interactive bash with job control."""

import contextlib
import os
import pty
import select
import shutil
import time

import pytest

from testbed import PATIENCE, TESTS, Job, sh

ONE_ENGINE = pytest.mark.engines("direct")
DEBUGGED = """import os
secret = int(os.environ["RANK"]) + 40
breakpoint()
print("went on with", secret)
"""
READS = "import sys; print('up'); print('read', repr(sys.stdin.readline()))"


class Terminal:
    def __init__(self, host):
        self.ours, theirs = pty.openpty()
        self.screen = ""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = {"PS1": "prompt> ", "TERM": "dumb", "HISTFILE": ""}
        self.shell = host.start("setsid", "-cw", "bash", "--norc", "-i", env=env, **streams)
        os.close(theirs)
        self.see("prompt> ")

    def type(self, keys):
        os.write(self.ours, keys.encode())
        return self

    def see(self, text):
        """Reads until the text is shown, and then forgets it."""
        deadline = time.monotonic() + PATIENCE
        while text not in self.screen:
            assert select.select([self.ours], [], [], deadline - time.monotonic())[0], self.screen
            self.screen += os.read(self.ours, 65536).decode(errors="replace")
        self.screen = self.screen.replace(text, "", 1)
        return self

    def see_success(self):
        """What is typed while a job runs is the job's, so the prompt must come first."""
        return self.see("prompt> ").type("echo status $?\n").see("status 0").see("prompt> ")


@contextlib.contextmanager
def terminal_on(host):
    terminal = Terminal(host)
    yield terminal
    terminal.type("exit 0\n").shell.expect(0)
    os.close(terminal.ours)


@pytest.mark.parametrize(("option", "rank"), [("", 0), ("--stdin-rank 3", 3)])
@pytest.mark.usefixtures("_root")
def test_breakpoint_gives_a_prompt_on_any_host(testbed, option, rank):
    hosts = testbed.servers("a", "b")
    (testbed.shared / "train.py").write_text(DEBUGGED)
    with terminal_on(hosts[0]) as terminal:
        terminal.type(f"mpiboot run -H a:2,b:2 {option} python3 train.py\n").see("(Pdb) ")
        terminal.see(f"rank 1 skips breakpoint(), since the input goes to rank {rank}")
        terminal.type("p secret * 2\n").see(f"{2 * (rank + 40)}\r\n").see("(Pdb) ")
        terminal.type("!secret = 7\nc\n").see("went on with 7").see_success()


@ONE_ENGINE
@pytest.mark.parametrize(
    "line",
    [
        'mpiboot run --no-stdin --stdin-rank 0 python3 -c "{}"',
        'mpiboot run python3 -c "{}" & wait $!',
    ],
)
def test_when_a_terminal_is_not_read(testbed, line):
    with terminal_on(*testbed.add("a")) as terminal:
        terminal.type(line.format(READS) + "\n").see("read ''").see_success()


@ONE_ENGINE
def test_a_job_in_the_background_leaves_the_terminal_to_the_shell(testbed):
    with terminal_on(*testbed.add("a")) as terminal:
        terminal.type(f'mpiboot run python3 -c "{READS}"\n').see("0] up\r\n")
        terminal.type("\x1a").see("Stopped").see("prompt> ").type("bg\n").see("prompt> ")
        for number in range(20):
            terminal.type(f"echo $((1000 + {number}))\n").see(f"{1000 + number}\r\nprompt> ")
        terminal.screen = ""
        terminal.type("fg\n").see("mpiboot run").type("mine\n").see("read 'mine\\n'").see_success()


@ONE_ENGINE
def test_ctrl_d_ends_only_one_attempts_input(testbed):
    script = "echo up $MPIBOOT_ATTEMPT; read line && echo got $line"
    with terminal_on(*testbed.add("a")) as terminal:
        terminal.type(f"mpiboot run --max-restarts 1 sh -c '{script}'\n").see("up 0")
        terminal.type("\x04").see("up 1").type("this\n").see("got this").see_success()


@ONE_ENGINE
@pytest.mark.parametrize(("options", "read"), [("", "''"), ("stdin_rank=0", "'typed\\n'")])
def test_the_library_reads_a_terminal_only_if_asked(testbed, options, read):
    shutil.copytree(TESTS.parent / "bindings/python/mpiboot", testbed.shared / "mpiboot")
    code = f"import mpiboot, sys; mpiboot.run(['python3', '-c', {READS!r}], {options})"
    (testbed.shared / "start.py").write_text(code)
    with terminal_on(*testbed.add("a")) as terminal:
        terminal.type("LD_LIBRARY_PATH=/mnt/mpiboot/lib python3 start.py\n").see("0] up")
        if options:
            terminal.type("typed\n")
        terminal.see(f"read {read}").see_success()


def test_piped_input_goes_to_the_chosen_rank(testbed):
    data = b"x" * 1_000_000
    job = Job(testbed.add("a", "b"), "--stdin-rank", "1", *sh("wc -c"), stdin=data)
    assert job.expect().lines() == ["[a:0] 0", "[b:1] 1000000"]


def test_a_rank_that_the_job_does_not_have(testbed):
    job = Job(testbed.add("a", "b"), "--stdin-rank", "2", "true")
    job.expect(2, "--stdin-rank 2 is too high for 2 ranks")
