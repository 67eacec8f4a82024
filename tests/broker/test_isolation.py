import os
import socket
from pathlib import Path

import pytest

from tests.broker.harness import eventually, marker, python, sleepers


def test_a_server_on_the_host_is_out_of_reach(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        socket.create_connection(("127.0.0.1", port)).close()
        code = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})) != 0)"
        assert sandbox.output_of(python(code)) == "True\n"


def test_no_route_leads_out(sandbox):
    assert sandbox.output_of("tail -n +2 /proc/net/route").split() == []


def test_localhost_and_the_user_name_work(sandbox):
    code = """
import getpass, os, pwd, socket
server = socket.create_server(("localhost", 0))
socket.create_connection(("localhost", server.getsockname()[1]))
address = socket.gethostbyname(socket.gethostname())
print(getpass.getuser(), pwd.getpwuid(os.getuid()).pw_dir, address)
"""
    assert sandbox.output_of(python(code)) == "forge /home/forge 127.0.0.1\n"


def test_the_program_is_not_root_inside_or_on_the_host(sandbox):
    mark = marker()
    key = sandbox.start_until_it_prints(f"id -u; exec sleep {mark}")
    (process,) = eventually(lambda: sleepers(mark))
    assert set(process.uids()) == {sandbox.uid}
    assert 0 not in (sandbox.uid, *process.gids())
    sandbox.client.cancel(key)
    assert sandbox.finish(key).stdout == f"{sandbox.uid}\n"


def test_no_capabilities_no_new_privileges_and_a_seccomp_filter(sandbox):
    lines = sandbox.output_of(["cat", "/proc/self/status"]).splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_the_filter_refuses_a_new_user_namespace_and_vsock(sandbox):
    code = """
import ctypes, socket
libc = ctypes.CDLL(None)
print(libc.unshare(1 << 28), libc.socket(socket.AF_VSOCK, socket.SOCK_STREAM, 0))
"""
    assert sandbox.output_of(python(code)) == "-1 -1\n"


def test_only_the_workspace_home_tmp_and_shm_are_writable(sandbox):
    code = """
import os
writable = ["/workspace", os.environ["HOME"], "/tmp", "/dev/shm"]
for folder in writable + ["/", "/usr", "/etc", "/home", "/dev", "/sys", "/.forge-objects"]:
    try:
        open(folder + "/new", "w").close()
        print(folder)
    except OSError:
        pass
print(bool(os.statvfs("/usr").f_flag & os.ST_RDONLY))
"""
    expected = ["/workspace", "/home/forge", "/tmp", "/dev/shm", "True"]
    assert sandbox.output_of(python(code)).split() == expected


def test_the_hosts_files_and_processes_are_not_there(sandbox):
    secret = sandbox.home / "secret"
    secret.write_text("private")
    code = f"""
import os
print([p for p in {[str(secret), __file__, "/var/run/docker.sock"]} if os.path.exists(p)])
print(os.listdir("/tmp"), os.listdir(os.environ["HOME"]), os.listdir("/workspace"))
print(sum(name.isdigit() for name in os.listdir("/proc")), sorted(os.listdir("/proc/self/fd")))
"""
    expected = ["[]", "[] [] []", "2 ['0', '1', '2', '3']"]
    assert sandbox.output_of(python(code)).splitlines() == expected


def test_standard_input_is_empty(sandbox):
    assert sandbox.output_of("cat; readlink /proc/self/fd/0") == "/dev/null\n"


def test_ordinary_programs_run(sandbox):
    script = """set -e
head -c 80M /dev/zero > /tmp/large
cp "$(type -P true)" /tmp/true; /tmp/true
python -c 'import multiprocessing as m; print(m.Pool(3).map(abs, [-1, -2]))'
"""
    result = sandbox.run(script)
    assert (result.stdout, result.run["exit_code"]) == ("[1, 2]\n", 0)


def test_the_evidence_says_what_was_enforced_and_names_no_host(sandbox):
    result = sandbox.run(["true"])
    evidence = result.sandbox
    assert (result.run["exit_code"], result.run["stdout"]["written_bytes"]) == (0, 0)
    assert (evidence["backend"], evidence["emulated"]) == (sandbox.backend, False)
    properties = "network user capabilities privileges seccomp image environment"
    limits = "time memory processes disk logs cpus"
    assert evidence["enforced"].keys() == {*properties.split(), *limits.split()}
    assert str(sandbox.home) not in str(evidence)


def test_a_cgroup_is_claimed_only_when_the_program_is_in_one(sandbox):
    mark = marker()
    key = sandbox.start(["sleep", mark])
    (process,) = eventually(lambda: sleepers(mark))
    own, its = (Path(f"/proc/{pid}/cgroup").read_text() for pid in (os.getpid(), process.pid))
    sandbox.client.cancel(key)
    mechanism = sandbox.finish(key).sandbox["enforced"]["memory"]
    assert mechanism == ("watchdog" if own == its else "cgroup")


@pytest.mark.parametrize(
    ("argv", "exit_code"),
    [
        (["bash", "-c", "exit 1"], 1),
        (["bash", "-c", "kill -SEGV $$"], 139),
        (["no-such-program"], 127),
        (["/etc/passwd"], 126),
    ],
)
def test_exit_codes_are_a_shells(sandbox, argv, exit_code):
    step = sandbox.run(argv).run
    assert (step["exit_code"], step["stopped_by"]) == (exit_code, None)
