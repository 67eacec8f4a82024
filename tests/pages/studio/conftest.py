import pytest

from studio import runs
from tests.studio.conftest import world  # noqa: F401
from tests.studio.proposals.conftest import catalogues  # noqa: F401


@pytest.fixture
def visitor(signed_in, monkeypatch):
    """With no queue behind it: a test works the runs that it starts."""
    monkeypatch.setattr(runs, "enqueue", lambda run_id: None)
    return signed_in
