import io
import os
import stat
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from broker import layers
from broker.errors import Refused
from tests.broker.harness import layer, symlink

NAMES = st.lists(
    st.sampled_from(["a", "b", "file", ".", ".wh.a", ".wh.file", ".wh...", ".wh..wh..opq"]),
    min_size=1,
    max_size=3,
).map("/".join)
TARGETS = st.sampled_from(["OUTSIDE", "OUTSIDE/file", "../outside", "..", "a", "b", "a/file"])
KINDS = st.sampled_from(["file", "folder", "symlink", "symlink", "hard link", "device"])
LAYERS = st.lists(st.lists(st.tuples(NAMES, KINDS, TARGETS), max_size=4), max_size=4)


def member(name, kind, target):
    return name, {
        "file": {"content": b"new", "mode": 0o6777},
        "folder": {"type": tarfile.DIRTYPE, "mode": 0},
        "symlink": symlink(target),
        "hard link": {"type": tarfile.LNKTYPE, "linkname": target},
        "device": {"type": tarfile.CHRTYPE, "devmajor": 1, "devminor": 3},
    }[kind]


@settings(max_examples=300)
@given(LAYERS)
def test_no_layer_touches_the_host_or_makes_a_device_or_a_setuid_file(image):
    with tempfile.TemporaryDirectory() as folder:
        root, outside = Path(folder, "root"), Path(folder, "outside")
        root.mkdir()
        outside.mkdir()
        (outside / "file").write_text("old")
        (root / "a").symlink_to(outside)
        with suppress(Refused):
            for entries in image:
                members = [member(n, k, t.replace("OUTSIDE", str(outside))) for n, k, t in entries]
                layers.apply(io.BytesIO(layer(*members)), str(root))
        assert sorted(os.listdir(folder)) == ["outside", "root"]
        assert os.listdir(outside) == ["file"]
        assert ((outside / "file").read_text(), (outside / "file").stat().st_nlink) == ("old", 1)
        for parent, _, names in os.walk(root):
            for mode in (os.lstat(f"{parent}/{name}").st_mode for name in names):
                assert stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and not mode & 0o6000)
