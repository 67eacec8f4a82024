import pytest

from evidence.owner import owner
from missions import lifecycle


@pytest.fixture
def signed_in(client, transactional_db, monkeypatch):
    """With no queue behind it: a test runs what it needs itself."""
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *_: None)
    client.force_login(owner())
    return client
