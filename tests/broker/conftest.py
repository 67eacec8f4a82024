import os
import warnings

import pytest

from tests.broker.harness import Sandbox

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
# For what is the same on every back end.
fresh = pytest.fixture(_sandbox, name="fresh", params=["bubblewrap-user"])
