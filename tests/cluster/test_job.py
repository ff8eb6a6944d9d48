"""The main job, on each kind of link."""

import json

import pytest

from testbed import SECRET, Job, python, sh

DEMO = ["--slots", "2", "--", "python3", "-m", "mpi4py", "/mnt/programs/mpi_demo.py"]


def demo_lines(*names):
    return [f"[{names[r // 2]}:{r}] rank {r} of 6 on {names[r // 2]}: sum 15" for r in range(6)]


@pytest.mark.sanitized
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_sagemaker_hosts_start_in_any_order(testbed, order):
    hosts = testbed.sagemaker(3)
    commands = {}
    for index in order:
        commands[index] = hosts[index].start("mpiboot", "run", *DEMO)
        if index != order[-1]:
            commands[index].wait_for("waiting for" if index == order[0] else "from SageMaker")

    for command in commands.values():
        command.expect(0)
    assert sorted(commands[0].out.splitlines()) == demo_lines("algo-1", "algo-2", "algo-3")
    assert "6 ranks on 3 hosts from SageMaker" in commands[0].err
    assert "only as private as the image" in commands[0].err
    assert commands[1].out == commands[2].out == ""


def test_a_secret_serves_without_any_key(testbed):
    hosts = testbed.sagemaker(3)
    for host in hosts:
        host.path("/root/.ssh/id_rsa").unlink()
        host.env["MPIBOOT_SECRET"] = SECRET
    hosts[2].write("/opt/secret", SECRET + "\n")
    hosts[2].env.update(MPIBOOT_SECRET=None, MPIBOOT_SECRET_FILE="/opt/secret")
    job = Job(hosts, *DEMO).expect()
    assert job.lines() == demo_lines("algo-1", "algo-2", "algo-3")
    assert "private" not in job.leader.err


# libssh2 1.10 leaks a little with an ECDSA key.
SANITIZED_KEYS = [pytest.param(key, marks=pytest.mark.sanitized) for key in ("ed25519", "rsa")]


@pytest.mark.usefixtures("_root")
@pytest.mark.parametrize("key", [*SANITIZED_KEYS, "ecdsa"])
def test_bare_servers_whose_sshd_comes_up_late(testbed, key):
    a, b, c = testbed.servers("a", "b", "c", key=key, sshd=False)
    leader = a.start("mpiboot", "run", "-v", "-H", "a:2,b:2,c:2", *DEMO[2:])
    leader.wait_for("1 of 3 hosts ready; waiting for b, c")
    b.start_sshd()
    leader.wait_for("b is ready")
    c.start_sshd()
    assert sorted(leader.expect(0).out.splitlines()) == demo_lines("a", "b", "c")
    assert key == "rsa" or "using /usr/bin/ssh" not in leader.err


@pytest.mark.sanitized
def test_the_demos(cluster):
    mpi_leaks = ["-x", "LSAN_OPTIONS=detect_leaks=0"]
    job = cluster.run("--slots", "2", *mpi_leaks, command="demo").expect()
    assert job.leader.out.splitlines() == [
        "[a:0] world: 6 ranks on 3 hosts",
        "[a:0] point to point: rank 0 sent 0 1 2 to rank 1",
        "[a:0] broadcast: every rank has 0 1 2 3 4 5 6 7 8 9",
        "[a:0] gather: the average of 60 integers is 2.5",
        "[a:0] allreduce: the ranks add up to 15",
        "[a:0] allreduce: all 1048576 sums in 8 MiB are right",
    ]


@pytest.mark.usefixtures("_root")
@pytest.mark.parametrize("listed", ["b,a,c", "b,c", "b"])
def test_a_pushing_leader_may_be_anywhere_in_the_list_or_outside_it(testbed, listed):
    a, *_ = testbed.servers("a", "b", "c")
    script = 'echo "$(hostname) $MASTER_ADDR"'
    lines = a.run("mpiboot", "run", "-H", listed, *sh(script)).out.splitlines()
    master = testbed.hosts[1].address
    assert sorted(lines) == sorted(
        f"[{n}:{r}] {n} {master}" for r, n in enumerate(listed.split(","))
    )


@pytest.mark.parametrize("style", ["address", "full name"])
def test_hosts_may_be_named_by_address_or_in_full(testbed, style):
    hosts = testbed.add("w-0.job.test", "w-1.job.test", "w-2.job.test", system_name="pod")
    names = [host.address if style == "address" else host.name for host in hosts]
    job = Job(hosts, "-H", ",".join(names), command="demo").expect()
    assert f"[{names[0]}:0] world: 3 ranks on 3 hosts" in job.lines()


def test_only_the_leaders_name_needs_to_resolve(testbed):
    hosts = testbed.sagemaker(3)
    hosts[0].write("/etc/hosts", "")
    for host in hosts[1:]:
        host.write("/etc/hosts", "")
    job = Job(hosts, command="demo")
    for host, worker in zip(hosts[1:], job.workers):
        worker.wait_for("looking up its name")
        host.write("/etc/hosts", f"{hosts[0].address} algo-1\n")
    assert "[algo-1:0] world: 3 ranks on 3 hosts" in job.expect().lines()


def test_each_host_picks_the_interface_that_routes_to_its_peers(cluster):
    for number, host in enumerate(cluster):
        host.ip(
            "link add docker0 type bridge",
            "address add 172.17.0.1/16 dev docker0",
            "link set docker0 up",
            "link set eth0 down",
            f"link set eth0 name net{number} up",
        )
    code = "from mpi4py import MPI; import os; MPI.COMM_WORLD.allreduce(1)\n"
    code += "print(os.environ['NCCL_SOCKET_IFNAME'], os.environ['GLOO_SOCKET_IFNAME'])"
    expected = ["[a:0] net0 net0", "[b:1] net1 net1", "[c:2] net2 net2"]
    assert cluster.run(*python(code)).expect().lines() == expected
    assert cluster.run("--interface", "10.77.0.0/16", *python(code)).expect().lines() == expected
    cluster.run("--interface", "net0,net2", "true").expect(
        2, "b has no interface net0,net2; it has"
    )


def test_a_schedulers_variables_do_not_capture_mpirun(cluster):
    slurm = {"SLURM_JOBID": "7", "SLURM_NODELIST": "x[1-2]", "SLURM_TASKS_PER_NODE": "1(x2)"}
    assert len(cluster.run(*sh("echo here"), env=slurm).expect().lines()) == 3


@pytest.mark.usefixtures("_root")
def test_sshd_is_run_for_programs_that_use_ssh(testbed):
    hosts = testbed.sagemaker(3)
    for host in hosts:
        host.authorize("rsa")
        host.write("/etc/ssh/sshd_config", "UsePAM no\n")
    script = (
        "ssh -q -oStrictHostKeyChecking=no -p 2222 algo-$((3 - RANK)) cat /opt/ml/input/config/*"
    )
    lines = Job(hosts, "--sshd", "--ssh-port", "2222", *sh(script)).expect().lines()
    reached = [json.loads(line.split(" ", 1)[1])["current_host"] for line in lines]
    assert reached == ["algo-3", "algo-2", "algo-1"]


def test_an_sshd_that_cannot_start_says_why(testbed):
    hosts = testbed.sagemaker(1)
    hosts[0].write("/etc/ssh/sshd_config", "Nonsense yes\n")
    job = Job(hosts, "--sshd", "true").expect(125, "sshd ended on algo-1")
    assert "bad configuration" in job.leader.last_words


def test_two_jobs_share_hosts(testbed):
    hosts = testbed.add("a", "b")
    jobs = [Job(hosts, "--job-id", name, *python("trainer.py", "all:mpi")) for name in "12"]
    for job in jobs:
        job.wait_for("up", 2)
    jobs[0].workers[0].signal(15)
    jobs[0].expect(143)
    (testbed.shared / "finish").touch()
    assert jobs[1].expect().lines() == ["[a:0] up", "[b:1] up"]


def test_jobs_run_back_to_back_on_one_port(testbed):
    hosts = testbed.sagemaker(3)
    loop = "for n in 1 2 3 4; do mpiboot run -- echo $n || exit; done"
    leader, *workers = (host.start("sh", "-c", loop) for host in hosts)
    for command in (leader, *workers):
        command.expect()
    assert [line[-1] for line in leader.out.splitlines()] == list("111222333444")


@pytest.mark.usefixtures("_root")
def test_a_stranger_to_passwd_on_a_read_only_root(testbed):
    hosts = testbed.add("a", "b")
    for host in hosts:
        host.run("sh", "-c", "for m in / /tmp /var/tmp; do mount -o remount,bind,ro $m; done")
    as_nobody = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
    argv = [*as_nobody, "mpiboot", "demo", "--join", "-H", "a:2,b:2"]
    env = {"MPIBOOT_SECRET": SECRET, "HOME": None}
    commands = [host.start(*argv, env=env) for host in hosts]
    assert "4 ranks on 2 hosts" in commands[0].expect().out
    commands[1].expect()
