"""One container."""

import io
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
            security_opt=["no-new-privileges"],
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
                labels={OWNER_LABEL: owner},
                host_config=host_config,
                use_config_proxy=False,
            )["Id"]

    def start(self) -> None:
        with engine_faults():
            attached = self._api.attach_socket(self._id)
            self._open.callback(attached._response.close)
            attached._sock.settimeout(None)
            self._frames = io.BufferedReader(attached, 1 << 18)
            self._api.start(self._id)
            if self._beside_us:
                self.processes.init = self._api.inspect_container(self._id)["State"]["Pid"]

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
        # The group goes with the container, so it is looked for even before the start returns.
        if self._beside_us and not self._hit:
            for group in (f"docker/{self._id}", f"system.slice/docker-{self._id}.scope"):
                hit = cgroups.limit_hit(
                    cgroups.mount("memory") / group, cgroups.mount("pids") / group
                )
                self._hit = self._hit or hit
        return self._hit

    def kill(self) -> None:
        with suppress(DockerException, OSError):  # It has ended already.
            self._api.kill(self._id)

    def remove(self) -> None:
        self._open.close()
        with suppress(NotFound):
            self._api.remove_container(self._id, force=True)
