"""One bubblewrap sandbox."""

import errno
import itertools
import json
import math
import os
import resource
import selectors
import shlex
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from broker import cgroups, layout
from broker.backends.base import Launch
from broker.errors import BrokerError, Refused
from broker.logs import Capture
from broker.processes import Processes
from broker.protocol import Stop

ISOLATION = ["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]
# Without a cgroup nothing counts refused forks. The rlimit therefore stands this far above the
# limit, so that the watchdog sees the excess well before any fork fails.
_FORK_HEADROOM = 512
_core_numbers = itertools.count()  # Jobs take the cores in turn.


class Tools(NamedTuple):
    bwrap: str
    setpriv: str | None  # set when the broker is root
    seccomp: bytes
    sizes_tmpfs: bool
    owner: str

    def as_sandbox_user(self, sources: list[Path]) -> list[str]:
        """Under root: drops to nobody, with each source in reach as /tmp/<its index>."""
        if not self.setpriv:
            return []
        command = [self.bwrap, "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"]
        for index, source in enumerate(sources):
            command += ["--bind", str(source), f"/tmp/{index}"]
        ids = [f"--reuid={layout.UID}", f"--regid={layout.GID}", "--clear-groups"]
        return [*command, self.setpriv, *ids]


class BubblewrapBox:
    def __init__(
        self, tools: Tools, root: Path, launch: Launch, group: cgroups.Group | None
    ) -> None:
        self.processes = Processes()
        self._tools, self._root, self._launch, self._group = tools, root, launch, group
        self._disks = {mount.source.stat().st_dev for mount in launch.mounts if mount.writable}
        self._open = ExitStack()
        self._lock = threading.Lock()
        self._init: int | None = None  # a pidfd
        self._killed = False

    def start(self) -> None:
        sources = [self._root, *(mount.source for mount in self._launch.mounts)]
        with ExitStack() as passed:
            status_read, status = os.pipe()
            gate, gate_write = os.pipe()
            self._status = self._open.enter_context(open(status_read, "rb"))
            seccomp = _memory_file(self._tools.seccomp)
            options = self._options(sources)
            options += ["--json-status-fd", status, "--block-fd", gate, "--seccomp", seccomp]
            # From a file, since the sandbox can read its first process's command line.
            arguments = _memory_file(b"".join(os.fsencode(f"{word}\0") for word in options))
            descriptors = (status, gate, seccomp, arguments)
            for descriptor in descriptors:
                passed.callback(os.close, descriptor)
            opener = self._open.enter_context(open(gate_write, "wb", 0))
            command = [*self._tools.as_sandbox_user(sources), self._tools.bwrap]
            mark = f"{self._tools.owner}.{self._launch.job}"  # by which an orphan is found
            command += ["--unsetenv", mark, "--args", str(arguments)]
            self._spawn([*command, "--", *self._launch.argv], descriptors)
        if line := self._status.readline():
            with suppress(ProcessLookupError, BrokenPipeError):  # `wait` says why it is gone.
                self._adopt(json.loads(line)["child-pid"])
                opener.write(b"go")

    def wait(self, stdout: Capture, stderr: Capture) -> int:
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout or -1, selectors.EVENT_READ, stdout)
            selector.register(self._process.stderr or -1, selectors.EVENT_READ, stderr)
            if self._init is not None:
                # The first process of a pid namespace is the last to end.
                selector.register(self._init, selectors.EVENT_READ)
            while selector.get_map():
                for key, _ in selector.select():
                    if key.data and (data := os.read(key.fd, 1 << 16)):
                        key.data.write(data)
                    else:
                        selector.unregister(key.fileobj)
        self.processes.init = None
        exit_code = self._process.wait()
        if b"exit-code" in self._status.read() or self._killed or self.limit_hit():
            return exit_code if exit_code >= 0 else 128 - exit_code
        if exit_code != 1:
            raise BrokerError("Something outside the sandbox killed it.")
        # The command never started, so these are bubblewrap's own words.
        complaint = stderr.since(0)[0].decode(errors="replace").strip()
        if complaint.startswith("bwrap: execvp"):
            return 127 if complaint.endswith(os.strerror(errno.ENOENT)) else 126
        raise BrokerError(f"The sandbox did not start: {complaint}")

    def limit_hit(self) -> Stop | None:
        if self._group:
            return cgroups.limit_hit(self._group.folders)
        limits = self._launch.limits
        return self.processes.limit_hit(
            limits["processes"] + 1, limits["memory_mb"] * layout.MB, self._disks
        )

    def kill(self) -> None:
        self._killed = True
        with self._lock, suppress(ProcessLookupError):
            if self._init is not None:
                signal.pidfd_send_signal(self._init, signal.SIGKILL)

    def remove(self) -> None:
        with self._lock:
            self._init = None
        self._open.close()
        if self._group:
            self._group.remove()

    def _options(self, sources: list[Path]) -> list[object]:
        launch = self._launch
        root, *reachable = (
            f"/tmp/{index}" if self._tools.setpriv else source
            for index, source in enumerate(sources)
        )
        options: list[object] = [*ISOLATION, "--hostname", layout.HOSTNAME, "--cap-drop", "ALL"]
        options += ["--ro-bind", root, "/", "--proc", "/proc", "--dev", "/dev"]
        if self._tools.sizes_tmpfs:
            options += ["--size", launch.limits["memory_mb"] * layout.MB]
        options += ["--tmpfs", "/dev/shm", "--remount-ro", "/dev"]
        # Numerical libraries read the processor's layout here.
        cpus = "/sys/devices/system/cpu"
        options += ["--tmpfs", "/sys", "--ro-bind-try", cpus, cpus, "--remount-ro", "/sys"]
        for source, mount in zip(reachable, launch.mounts, strict=True):
            options += ["--bind" if mount.writable else "--ro-bind", source, mount.target]
        for name in ("SHLVL", "OLDPWD", "_"):  # Left by the shell in `_spawn`.
            options += ["--unsetenv", name]
        for name, value in launch.env.items():
            options += ["--setenv", name, value]
        return [*options, "--chdir", launch.working_directory]

    def _spawn(self, command: list[str], descriptors: tuple[int, ...]) -> None:
        own_processes = 3 if self._tools.setpriv else 2
        entries = self._group.create(self._launch.limits, own_processes) if self._group else []
        joins = "".join(f"echo 0 > {shlex.quote(str(entry))} || exit 1; " for entry in entries)
        try:
            self._process = self._open.enter_context(
                subprocess.Popen(
                    ["/bin/sh", "-c", f'{joins}ulimit -c 0; exec "$@"', "sh", *command],
                    env={},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=descriptors,
                    start_new_session=True,  # Ctrl-C is for the broker alone.
                )
            )
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Refused("The command is too long to run.") from error
            raise

    def _adopt(self, pid: int) -> None:
        """The sandbox waits at its gate, so the command will inherit what is set here."""
        self._init = os.pidfd_open(pid)
        self._open.callback(os.close, self._init)
        self.processes.init = pid
        limits = self._launch.limits
        if not self._group:
            tasks = limits["processes"] + _FORK_HEADROOM
            with suppress(PermissionError):  # A lower limit stands already.
                resource.prlimit(pid, resource.RLIMIT_NPROC, (tasks, tasks))
        if not self._group or "cpu" not in self._group.folders:
            cores = sorted(os.sched_getaffinity(0))
            share = itertools.islice(_core_numbers, math.ceil(limits["cpus"]))
            os.sched_setaffinity(pid, {cores[number % len(cores)] for number in share})


def _memory_file(content: bytes) -> int:
    descriptor = os.memfd_create("bwrap")
    os.pwrite(descriptor, content, 0)
    return descriptor
