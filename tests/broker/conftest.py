import os
import warnings

import pytest

from tests.broker.harness import Sandbox, repository

USERS = ["root", "user"] if os.getuid() == 0 else ["user"]
EVERYWHERE = [f"{backend}-{user}" for backend in ("bubblewrap", "docker") for user in USERS]


def _sandbox(request):
    if "root" not in USERS:
        warnings.warn("NOT TESTED: the broker as root. Run the tests as root too.", stacklevel=1)
    sandbox = Sandbox(*request.param.split("-"))
    yield sandbox
    sandbox.destroy()


# One daemon serves each combination for the whole run.
sandbox = pytest.fixture(_sandbox, name="sandbox", scope="session", params=EVERYWHERE)


@pytest.fixture(params=["small", "large"])
def commit(request, sandbox, tmp_path):
    """Makes a source of the given files. Under root, a large one is overlaid and not copied."""
    padding = {f".padding/{number}": "" for number in range(200) if request.param == "large"}
    return lambda files: sandbox.source(repository(tmp_path, files | padding))


def pytest_collection_modifyitems(items):
    def repeats_another(parameters):
        return parameters.get("commit") == "large" and parameters["sandbox"].endswith("-user")

    items[:] = [
        item
        for item in items
        if not (hasattr(item, "callspec") and repeats_another(item.callspec.params))
    ]


# For what is the same on every back end: a shared daemon, or one of the test's own.
plain = pytest.fixture(_sandbox, name="plain", scope="session", params=["bubblewrap-user"])
fresh = pytest.fixture(_sandbox, name="fresh", params=["bubblewrap-user"])
