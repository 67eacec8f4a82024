import os
import threading

import pytest

from missions.environments import remembered
from missions.environments.build import build_image
from missions.environments.jobs import Workshop
from missions.environments.request import Environment
from tests.images import PYTHON, registered_base
from tests.missions.environments.package_index import PackageIndex


@pytest.fixture
def index(monkeypatch, tmp_path):
    server = PackageIndex()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{server.url}/simple")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def base(db):
    """The shared base stands in for the one that a first build would assemble again."""
    image = registered_base()
    remembered.keep(remembered.key("assembled", PYTHON), image)
    return image


@pytest.fixture
def build(base, index):
    def build(*requirements, commit_date=None, python=PYTHON, **fields):
        build.said = []
        request = Environment(requirements=list(requirements), python=python, **fields)
        return build_image(request, build.said.append, commit_date)

    return build


@pytest.fixture
def shell(tmp_path):
    return lambda image, script: (
        Workshop(image, tmp_path).job(["bash", "-ec", script], {}, None).read_text().strip()
    )
