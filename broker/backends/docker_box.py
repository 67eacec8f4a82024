"""One container."""

import io
import os
import selectors
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from docker import APIClient, types
from docker.errors import APIError, DockerException, NotFound

from broker import cgroups, layout
from broker.backends.base import Launch, Mount
from broker.errors import BrokerError, Refused
from broker.logs import Capture
from broker.processes import Processes
from broker.protocol import Stop

OWNER_LABEL = "research-forge.broker"
JOB_LABEL = "research-forge.job"
_STDERR = 2


@contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        if "could not select device driver" in str(error.explanation):
            raise Refused(
                "The job asks for a GPU, and this Docker engine has none. Install the NVIDIA "
                "Container Toolkit, or set resources.gpus to 0."
            ) from error
        if "Minimum memory limit" in str(error.explanation):
            raise Refused("Docker needs resources.memory_mb to be at least 6.") from error
        if "bind source path does not exist" in str(error.explanation):
            raise BrokerError(
                "The Docker engine does not see the broker's folder. If the broker runs in a "
                "container, mount the folder there at the path that it has on the host."
            ) from error
        raise BrokerError(f"Docker failed: {error.explanation}") from error
    except (DockerException, OSError) as error:
        raise BrokerError(f"Docker failed: {error}") from error


class DockerBox:
    def __init__(
        self,
        api: APIClient,
        tag: str,
        launch: Launch,
        *,
        owner: str,
        hosts: Path,
        beside_us: bool,
        limits_cpus: bool,
        security: list[str],
    ) -> None:
        self.processes = Processes()
        self._api, self._beside_us = api, beside_us
        self._open = ExitStack()
        self._hit: Stop | None = None
        limits = launch.limits
        memory = limits["memory_mb"] * layout.MB
        # Docker empties the image's /etc/hosts.
        mounts = [*launch.mounts, Mount(hosts, "/etc/hosts", writable=False)]
        gpus = types.DeviceRequest(count=limits["gpus"], capabilities=[["gpu"]])
        host_config = api.create_host_config(
            network_mode="none",
            ipc_mode="private",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", *security],
            init=True,  # It reaps orphans, and spares the program the special rules of pid 1.
            mounts=[
                types.Mount(mount.target, str(mount.source), "bind", read_only=not mount.writable)
                for mount in mounts
            ],
            mem_limit=memory,
            memswap_limit=memory,
            shm_size=memory,
            pids_limit=limits["processes"] + 1,
            nano_cpus=int(max(limits["cpus"], 0.01) * 1e9) if limits_cpus else None,
            ulimits=[types.Ulimit(name="core", soft=0, hard=0)],
            device_requests=[gpus] if limits["gpus"] else None,
            log_config=types.LogConfig(type="none"),
        )
        with engine_faults():
            self._id = api.create_container(
                tag,
                launch.argv,
                hostname=layout.HOSTNAME,
                user=f"{layout.UID}:{layout.GID}",
                environment=launch.env,
                working_dir=launch.working_directory,
                network_disabled=True,  # Loopback remains, and the start takes half the time.
                labels={OWNER_LABEL: owner, JOB_LABEL: launch.job},
                host_config=host_config,
                use_config_proxy=False,
            )["Id"]
        # A brief program can end before its pid is known, so its group's usual names are tried.
        usual = (f"docker/{self._id}", f"system.slice/docker-{self._id}.scope")
        self._cgroups = [
            {controller: cgroups.mount(controller) / name for controller in ("memory", "pids")}
            for name in (usual if beside_us else ())
        ]

    def start(self) -> None:
        with engine_faults():
            attached = self._api.attach_socket(self._id)
            self._open.callback(attached._response.close)
            attached._sock.settimeout(None)
            self._frames = io.BufferedReader(attached, 1 << 18)
            self._api.start(self._id)
            if self._beside_us:
                self._follow(self._api.inspect_container(self._id)["State"]["Pid"])

    def wait(self, stdout: Capture, stderr: Capture) -> int:
        while len(header := self._frames.read(8)) == 8:
            data = self._frames.read(int.from_bytes(header[4:]))
            (stderr if header[0] == _STDERR else stdout).write(data)
        self.processes.init = None
        with engine_faults():
            state = self._api.inspect_container(self._id)["State"]
            if state["Running"]:
                self._api.wait(self._id, timeout=30)
                state = self._api.inspect_container(self._id)["State"]
        if state["OOMKilled"]:
            self._hit = "memory"
        return state["ExitCode"]

    def limit_hit(self) -> Stop | None:
        for groups in self._cgroups:
            if hit := cgroups.limit_hit(groups):
                self._hit = self._hit or hit
        return self._hit

    def kill(self) -> None:
        with suppress(DockerException, OSError):  # It has ended already.
            self._api.kill(self._id)

    def remove(self) -> None:
        self._open.close()
        with suppress(NotFound):
            self._api.remove_container(self._id, force=True)

    def _follow(self, pid: int) -> None:
        """Docker deletes the group just after the container ends: read it at that very moment."""

        def look_at_the_end(ended: int) -> None:
            with selectors.DefaultSelector() as selector:
                selector.register(ended, selectors.EVENT_READ)
                selector.select()
            self.limit_hit()
            os.close(ended)

        with suppress(OSError):  # It has ended already.
            groups = cgroups.of(pid)
            if self._id in str(groups.get("pids")) and "memory" in groups:
                self._cgroups, self.processes.init = [groups], pid
                threading.Thread(target=look_at_the_end, args=[os.pidfd_open(pid)]).start()
