"""The layer that adds this machine's C and C++ compilers to an assembled base."""

import re
import subprocess
from pathlib import Path

from evidence.errors import Unavailable
from missions.environments.host_system import (
    add_libraries,
    in_image,
    library_path,
    needed_libraries,
    system_layer,
    system_program,
)
from missions.environments.layers import Layer
from missions.environments.pythons import host_env

_PROGRAMS = ["gcc", "g++", "cpp", "as", "ld", "ar", "ranlib", "nm", "objdump", "readelf", "strip"]
_LINKED = """
    Scrt1.o crt1.o crti.o crtn.o libc.so libc_nonshared.a libcrypt.so libdl.a libdl.so libm.so
    libmvec.so libmvec_nonshared.a libpthread.a libpthread.so libpthread_nonshared.a librt.a
    librt.so libutil.a libutil.so libz.so
"""
_UNUSED = re.compile(r"lib(a|hwa|l|t|ub)san|f951|libgfortran|libcaf|cc1obj|gnat")


def _ask(gcc: Path, option: str) -> str:
    return subprocess.check_output([gcc, option], env=host_env(), text=True).strip()


def compiler_layer() -> Layer:
    gcc = system_program("gcc")
    if not (gcc and system_program("g++")):
        raise Unavailable(
            "A compiler is needed, and this machine has none to copy. Install gcc and g++ "
            "(`build-essential` on Debian and Ubuntu), or name a base that has them."
        )
    layer = Layer()
    target = _ask(gcc, "-dumpmachine")
    programs = {name: path for name in _PROGRAMS if (path := system_program(name))}
    for name, program in programs.items():
        layer.file(f"/usr/bin/{name}", program)
        layer.link(f"/usr/bin/{target}-{name}", name)
    layer.link("/usr/bin/cc", "gcc")
    layer.link("/usr/bin/c++", "g++")
    layer.tree("/usr/include", Path("/usr/include"))
    cc1 = Path(_ask(gcc, "-print-prog-name=cc1"))
    for folder in {cc1.parent, Path(_ask(gcc, "-print-libgcc-file-name")).parent}:
        layer.tree(in_image(folder), folder, lambda name: bool(_UNUSED.match(name)))
    for name in _LINKED.split():
        if (path := Path(_ask(gcc, f"-print-file-name={name}"))).is_absolute():
            layer.file(library_path(name), path)
    stages = [cc1, cc1.with_name("cc1plus"), cc1.with_name("lto1")]
    add_libraries(layer, needed_libraries([*programs.values(), *stages]), system_layer())
    return layer
