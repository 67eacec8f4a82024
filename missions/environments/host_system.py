"""The lowest layer of a base assembled from this machine: a shell, Git, text tools, libraries.

Only the files named here are copied. Nothing comes from the host's /etc or from a home folder.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from evidence.errors import Unavailable
from missions.environments.layers import Layer
from missions.environments.pythons import host_env

_TOOLS = """
    [ awk base64 basename bash bunzip2 bzip2 cat chmod cksum cmp comm cp cut date dd df diff dirname
    du echo egrep env expand expr false fgrep find fold getconf git grep gunzip gzip head hostname
    id join kill ln ls make md5sum mkdir mkfifo mktemp mv nice nl nproc od paste patch printenv
    printf pwd readlink realpath rev rm rmdir sed seq sh sha1sum sha256sum shuf sleep sort split
    stat stdbuf tac tail tar tee test timeout touch tr true truncate uname uniq unzip wc which
    whoami xargs xz yes zcat
"""
# What manylinux wheels may link to without carrying it (graphics aside), and what glibc loads late.
_LIBRARIES = """
    libanl.so.1 libatomic.so.1 libcrypt.so.1 libdl.so.2 libexpat.so.1 libgcc_s.so.1 libgomp.so.1
    libm.so.6 libmvec.so.1 libnsl.so.1 libnss_files.so.2 libpthread.so.0 libresolv.so.2 librt.so.1
    libstdc++.so.6 libutil.so.1 libz.so.1
"""
_DATA = ["/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8", "/usr/share/zoneinfo"]
_ETC = {
    "passwd": "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/tmp:/bin/sh\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}
_MERGED = ("bin", "sbin", "lib", "lib64")


def in_image(path: str | Path) -> str:
    """/lib and its like are links into /usr in the image, whether or not they are here."""
    path = os.path.normpath(path)
    return f"/usr{path}" if path.split("/")[1] in _MERGED else path


def system_program(name: str) -> Path | None:
    found = shutil.which(name, path="/usr/bin:/bin")
    return Path(found) if found else None


def needed_libraries(programs: Iterable[Path]) -> dict[str, Path]:
    """By the name that the loader asks for. Its own name is an absolute path."""
    argv = ["ldd", *map(str, programs)]
    listing = subprocess.run(argv, env=host_env(), capture_output=True, text=True).stdout
    found = re.findall(r"^\t(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE)
    return {name or path: Path(path) for name, path in found}


@cache
def library_folder() -> Path:
    """The folder of the C library, which the loader searches without any configuration."""
    libc = system_program("ldd") and needed_libraries([Path("/bin/sh")]).get("libc.so.6")
    if not libc:
        raise Unavailable(
            "A base image can be assembled only on Linux with glibc. Start Docker, or register "
            "an image with `forge image add` and name it as the base."
        )
    return libc.parent.resolve()


def library_path(name: str) -> str:
    return in_image(library_folder() / name)


def add_libraries(layer: Layer, libraries: dict[str, Path], below: Layer) -> None:
    for name, source in libraries.items():
        if library_path(name) not in below.entries:
            layer.file(library_path(name), source)


def system_layer() -> Layer:
    layer = Layer()
    for name in _MERGED:
        layer.folder(f"/usr/{name}")
        layer.link(f"/{name}", f"usr/{name}")
    for name in ("dev", "home", "proc", "root", "sys"):
        layer.folder(f"/{name}")
    layer.folder("/tmp", 0o1777)
    layer.folder("/var/tmp", 0o1777)
    for name, text in _ETC.items():
        layer.file(f"/etc/{name}", text.encode())
    for folder in _DATA:
        # "localtime" is the host's own time zone.
        layer.tree(folder, Path(folder), lambda name: name in {"localtime", "posix", "right"})
    layer.folder("/usr/share/git-core/templates")

    copied: dict[Path, str] = {}
    for name in _TOOLS.split():
        if program := system_program(name):
            # Some systems have one program under a hundred names.
            first = copied.setdefault(program.resolve(), name)
            if first == name:
                layer.file(f"/usr/bin/{name}", program)
            else:
                layer.link(f"/usr/bin/{name}", first)
    libraries = {
        name: path for name in _LIBRARIES.split() if (path := library_folder() / name).exists()
    }
    add_libraries(layer, libraries | needed_libraries([*copied, *libraries.values()]), Layer())
    return layer
