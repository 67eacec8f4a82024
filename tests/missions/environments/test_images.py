import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broker.client import Broker
from evidence import store
from evidence.errors import BadInput
from missions import sandbox
from missions.environments import bases, images
from missions.environments.build import build_image
from missions.environments.request import Environment
from missions.models import Image

pytestmark = [pytest.mark.django_db, pytest.mark.once]
SITE = "usr/local/lib/python3.9/site-packages"


def quiet(line):
    pass


def sha(content):
    return hashlib.sha256(content).hexdigest()


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            content = content if isinstance(content, bytes) else content.encode()
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return buffer.getvalue()


LAYERS = [
    tar(
        {
            "./usr/local/bin/python3.9": "",
            "usr/local/include/python3.9/patchlevel.h": '#define PY_VERSION  "3.9.7"',
            f"{SITE}/old-1.dist-info/METADATA": "Name: old\nVersion: 1\n",
            f"{SITE}/egg-2.egg-info": "Name: egg\r\nVersion: 2\r\n",
            "usr/lib/R/library/MASS/DESCRIPTION": "Package: MASS\nVersion: 7.3-58\n",
            "var/lib/dpkg/status": (
                "Package: bash\nStatus: install ok installed\nVersion: 5.2\n\n"
                "Package: gone\nStatus: deinstall ok config-files\nVersion: 1\n"
            ),
        }
    ),
    tar(
        {
            f"{SITE}/.wh.old-1.dist-info": "",
            f"{SITE}/new-3.dist-info/METADATA": "Name: new\nVersion: 3\n",
        }
    ),
]


def config(layers=LAYERS, **fields):
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{sha(layer)}" for layer in layers]}
    document = {"os": "linux", "architecture": "amd64", "rootfs": rootfs, "config": {}}
    return json.dumps(document | fields).encode()


def classic(document=None, layers=LAYERS, tags=("lab/tools:1",), extra=()):
    document = document or config()
    files = {f"{n}/layer.tar": layer for n, layer in enumerate(layers)}
    entry = {"Config": f"{sha(document)}.json", "Layers": list(files), "RepoTags": tags}
    return tar(files | {entry["Config"]: document, "manifest.json": json.dumps([entry, *extra])})


def oci():
    files = {}

    def blob(content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        files[f"blobs/sha256/{sha(content)}"] = content
        return {"digest": f"sha256:{sha(content)}"}

    manifest = blob({"config": blob(config()), "layers": [blob(gzip.compress(x)) for x in LAYERS]})
    attestation = blob({"config": blob({}), "layers": []}) | {"platform": {"os": "unknown"}}
    nested = blob({"manifests": [manifest, attestation, {"digest": "sha256:" + "0" * 64}]})
    return tar(files | {"index.json": json.dumps({"manifests": [nested]})})


@pytest.mark.parametrize("saved", [classic(), gzip.compress(classic()), oci()], ids=range(3))
def test_every_layout_gives_the_same_image(saved, tmp_path):
    (tmp_path / "saved").write_bytes(saved)

    image = images.add(str(tmp_path / "saved"), quiet)

    assert image.digest == f"sha256:{sha(config())}"
    assert [store.read_bytes(layer) for layer in image.layers] == LAYERS
    assert (image.platform, image.python_version) == ("linux/amd64", "3.9.7")
    assert [tuple(package.values()) for package in image.packages] == [
        ("dpkg", "bash", "5.2"),
        ("python", "egg", "2"),
        ("python", "new", "3"),
        ("r", "MASS", "7.3-58"),
    ]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (classic(layers=[LAYERS[0], tar({"other": ""})]), "does not match its hash"),
        (classic().replace(b"amd64", b"arm64"), "does not match its hash"),
        (classic()[:3000], "cut short"),
        (b"", "not a tar file"),
        (LAYERS[0], "docker import"),
        (classic(layers=LAYERS[:1]), "different layers"),
        (classic(config(os="windows")), "Linux images only"),
        (classic(extra=[{"Config": "other.json", "Layers": []}]), "2 images"),
        (classic(config([b"text" * 500]), [b"text" * 500]), "not a tar file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused_by_its_cause(saved, message):
    with pytest.raises(BadInput, match=message):
        images.add_archive(io.BytesIO(saved), "saved.tar", quiet)
    assert not Image.objects.exists()


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["Config", "Layers", "manifests", "digest"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.sampled_from(["manifest.json", "index.json"]), JSON)
def test_a_manifest_of_any_other_shape_is_a_refusal(name, document):
    with pytest.raises(BadInput):
        images.add_archive(io.BytesIO(tar({name: json.dumps(document)})), "saved.tar", quiet)


def test_registering_needs_every_layer():
    digest = f"sha256:{store.put_bytes(config([b'absent'])).sha256}"

    with pytest.raises(BadInput, match="lacks its layer"):
        images.register(digest, "replayed")


def test_a_reference_is_never_a_path(tmp_path):
    (tmp_path / "saved.tar").write_bytes(classic())

    with pytest.raises(BadInput, match="not an image reference"):
        images.add_reference(str(tmp_path / "saved.tar"), quiet)
    with pytest.raises(BadInput, match="No such file"):
        images.add("missing.tar", quiet)


def test_a_saved_tag_names_a_base_and_follows_the_newest_add_but_no_upload(tmp_path):
    request = Environment(base="lab/tools:1")
    for layers in (LAYERS, LAYERS[:1]):
        (tmp_path / "a.tar").write_bytes(classic(config(layers), layers))
        added = images.add(str(tmp_path / "a.tar"), quiet)
        assert build_image(request, quiet) == added
    assert images.add_archive(io.BytesIO(classic()), "upload.tar", quiet) != added
    assert build_image(request, quiet) == added


@pytest.fixture
def repository():
    """A repository in the local engine, with the tag 3.9-slim."""
    name = f"forge-test-{uuid.uuid4().hex}"
    saved = classic(config(author=name), tags=[f"{name}:3.9-slim"])
    subprocess.run(["docker", "load"], input=saved, check=True, capture_output=True)
    yield name
    subprocess.run(["docker", "rmi", f"{name}:3.9-slim"], check=True, capture_output=True)


def test_offline_a_reference_comes_from_the_local_engine_alone(repository):
    assert images.add(f"{repository}:3.9-slim", quiet).layers == [sha(x) for x in LAYERS]
    with pytest.raises(BadInput, match="may not pull"):
        images.add(f"{repository}:absent", quiet)


def test_with_docker_the_base_is_the_official_image(repository, monkeypatch, settings):
    docker = Broker(settings.FORGE_HOME / "broker", "docker")
    monkeypatch.setattr(sandbox, "broker", lambda: docker)
    monkeypatch.setattr(bases, "OFFICIAL", repository)

    image = build_image(Environment(python="3.9"), quiet)
    docker.close()

    assert (image.label, image.python_version) == (f"{repository}:3.9-slim", "3.9.7")
