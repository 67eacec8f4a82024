"""An image's config, and the layer of our own that goes on top of every image."""

import io
import json
import re
from pathlib import Path

from broker import layout
from broker.errors import Refused

_MAX_CONFIG_BYTES = 8 * layout.MB
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Image:
    def __init__(self, config_file: Path) -> None:
        if config_file.stat().st_size > _MAX_CONFIG_BYTES:
            raise Refused("The image's config is larger than 8 MB.")
        try:
            config = json.loads(config_file.read_bytes())
            self.os = str(config["os"])
            self.architecture = str(config["architecture"])
            self.layers = [_bare(diff_id) for diff_id in config["rootfs"]["diff_ids"]]
            settings = (config.get("config") or {}).get("Env") or []
            self._env = dict(setting.split("=", 1) for setting in settings if "=" in setting)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise Refused(f"The image's config is not a valid OCI config: {error!r}.") from error
        self.platform = f"{self.os}/{self.architecture}"
        if self.os != "linux":
            raise Refused(f"The image is for {self.platform}; only Linux images can run.")
        # The top layer names the sandbox's user, so the unpacked image depends on it too.
        self.name = f"{config_file.name}-{layout.UID}-{layout.GID}"

    def env(self, working_directory: str, overrides: dict[str, str]) -> dict[str, str]:
        ours = {
            "HOME": layout.HOME,
            "USER": layout.USER,
            "LOGNAME": layout.USER,
            "HOSTNAME": layout.HOSTNAME,
            "PWD": working_directory,
        }
        return {"PATH": _DEFAULT_PATH} | self._env | ours | overrides


def _bare(diff_id: str) -> str:
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", diff_id):
        raise ValueError(f"bad diff_id {diff_id[:80]}")
    return diff_id.removeprefix("sha256:")


def top_layer() -> bytes:
    """Real folders at the mount points, whatever the image has there; our user; localhost."""
    import tarfile

    files = {
        "etc/passwd": "root:x:0:0::/root:/bin/sh\n"
        f"{layout.USER}:x:{layout.UID}:{layout.GID}::{layout.HOME}:/bin/sh\n",
        "etc/group": f"root:x:0:\n{layout.USER}:x:{layout.GID}:\n",
        "etc/hosts": layout.HOSTS,
    }
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        # /root is opened up because images built as root often install their tools there.
        for folder in ("/etc", "/home", "/root", *layout.MOUNT_POINTS):
            member = tarfile.TarInfo(folder.lstrip("/"))
            member.type, member.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(member)
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return layer.getvalue()
