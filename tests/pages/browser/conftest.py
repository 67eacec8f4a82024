"""One server and one browser for each file of tests. Each test gets fresh rows and cookies."""

from contextlib import ExitStack

import pytest

from forge_site import accounts
from tests.browser import chromium
from tests.missions.lab import Lab
from tests.server import running_server


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def server(django_db_setup, django_db_blocker, root):
    with ExitStack() as stack:
        with django_db_blocker.unblock():
            running = stack.enter_context(running_server(root))
        yield running


@pytest.fixture(scope="module")
def browser(server):
    with pytest.MonkeyPatch.context() as patch, chromium() as launched:
        # Playwright's loop runs only inside its own calls, so the ORM blocks nothing.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield launched


@pytest.fixture
def lab(browser, transactional_db, root, tmp_path):
    """In a folder that the server may read."""
    (folder := root / tmp_path.name).mkdir()
    return Lab(folder)


@pytest.fixture
def page(server, browser, transactional_db):
    """Signed in. A script's error, or anything that the security policy blocks, fails the test."""
    context, errors = browser.new_context(base_url=server.url), []
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
    opened = context.new_page()
    opened.on("dialog", lambda dialog: dialog.accept())
    opened.goto(accounts.sign_in_link())
    yield opened
    context.close()
    assert errors == []
