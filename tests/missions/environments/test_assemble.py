import hashlib
import sys
import tarfile

import pytest

from evidence.errors import BadInput
from missions.environments import pythons
from missions.environments.assemble import assemble_base
from tests.images import PYTHON, base_image

pytestmark = pytest.mark.once


def test_assembling_again_gives_the_same_digest():
    def put(chunks):
        return hashlib.sha256(b"".join(chunks)).hexdigest()

    assert assemble_base(pythons.find(PYTHON), put) == base_image()[0]


def test_the_base_holds_nothing_particular_to_this_machine(base):
    _, blobs = base_image()
    names = []
    for layer in base.layers:
        with tarfile.open(blobs[layer]) as archive:
            names += [member.name for member in archive if not member.isdir()]
        if sys.base_prefix not in ("/usr", "/usr/local"):
            assert sys.base_prefix.encode() not in blobs[layer].read_bytes()
    outside = {name for name in names if "/" in name and not name.startswith("usr/")}
    assert outside == {"etc/group", "etc/hosts", "etc/nsswitch.conf", "etc/passwd"}
    assert {package["name"] for package in base.packages} <= {"pip", "setuptools"}


def test_the_base_has_python_git_and_text_tools(base, shell):
    script = """
        python -c 'import ctypes, sqlite3, ssl; ctypes.CDLL("libstdc++.so.6")'
        python -c 'import sys; print(sys.prefix)'
        git init -q && git rev-parse --is-inside-work-tree
        printf 'b 2\\na 1\\n' | sort | awk '{print $2}' | sed -n 1p
    """
    assert shell(base, script).split() == ["/usr/local", "true", "1"]


def test_a_python_that_is_nowhere_is_refused_with_the_fix(build):
    with pytest.raises(BadInput, match=r"uv python install 3\.98"):
        build(python="3.98")


def test_a_compiler_builds_c_and_cpp_against_the_python_headers(build, shell):
    script = r"""
        include=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
        printf '#include <Python.h>\nint main(){printf("%%g\\n", sqrt(PY_MAJOR_VERSION*3));}' > a.c
        cc -I"$include" a.c -lm -o a && ./a
        printf '#include <iostream>\nint main(){std::cout << 42;}' > b.cc
        g++ -fopenmp b.cc -o b && ./b
    """
    assert shell(build(compiler=True), script).split() == ["3", "42"]
