import base64
import hashlib
import hmac
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from evidence import leases
from studio import runs
from studio.deliveries import courier
from studio.deliveries.models import Delivery
from studio.engine.worker import work
from studio.models import Run
from tests.away.bot_api import deliver_all
from tests.studio.world import GROWTH, QUESTION


def ask(api, **fields):
    return api.post("/api/research", {"question": QUESTION, "level": "quick", **fields})


def test_a_webhook_is_signed_sent_at_the_end_and_tried_again(world, api):
    statuses = [503, 204]
    url = world.web.serve("/hook", lambda request: request.send("", status=statuses.pop(0)))
    accepted = ask(api, webhook_url=url).json()
    deliver_all()
    assert not world.web.requests["/hook"]

    work(runs.claim(accepted["run_id"]))
    deliver_all()
    Delivery.objects.update(due_at=timezone.now())
    deliver_all()

    first, second = world.web.requests["/hook"]
    name, at = second.headers["webhook-id"], second.headers["webhook-timestamp"]
    key = base64.b64decode(accepted["webhook_secret"].removeprefix("whsec_"))
    digest = hmac.new(key, f"{name}.{at}.{json.dumps(second.body)}".encode(), hashlib.sha256)
    assert second.headers["webhook-signature"] == f"v1,{base64.b64encode(digest.digest()).decode()}"
    assert first.headers["webhook-id"] == name
    assert GROWTH in second.body["data"]["answer"]
    assert Delivery.objects.get().status == "DONE"


def test_a_webhook_follows_no_redirect_and_is_guarded_again_when_it_is_sent(world, api, settings):
    elsewhere, withdrawn = world.site(), world.site()
    target = elsewhere.serve("/hook", "")
    for url in (
        world.web.serve("/hook", "", status=307, headers={"Location": target}),
        withdrawn.url,
    ):
        runs.cancel(ask(api, webhook_url=url).json()["run_id"])
    settings.FORGE_FETCH_ALLOW.remove(withdrawn.host)
    settings.FORGE_OFFLINE = False
    deliver_all()

    redirected, private = Delivery.objects.filter(status="FAILED").order_by("pk")
    assert "redirect" in redirected.error
    assert "private address" in private.error
    assert not elsewhere.requests
    assert not withdrawn.requests


@pytest.mark.parametrize(
    ("url", "secret", "reason"),
    [
        ("{private}", "", "private address"),
        ("ftp://{host}/", "", "not an http"),
        ("http://127.0.0.1:99999/", "", "not an http"),
        ("http://{host}/", "short", "at least 16"),
        ("http://{host}/", "whsec_not base64", "base64"),
    ],
)
def test_a_webhook_that_could_never_be_sent_starts_no_run(world, api, url, secret, reason):
    world.settings.FORGE_OFFLINE = False
    url = url.format(private=world.site(allowed=False).url, host=world.web.host)

    answer = ask(api, webhook_url=url, **({"webhook_secret": secret} if secret else {}))

    assert answer.status_code == 422
    assert reason in answer.json()["detail"]
    assert not Run.objects.exists()


def test_of_two_couriers_only_one_gets_a_message(transactional_db):
    messages = [Delivery.objects.create(key=n, channel="webhook").pk for n in range(30)]
    together = threading.Barrier(2)

    def claim_all(_):
        won = []
        for pk in messages:
            together.wait()
            won += [pk] * bool(leases.claim(courier.pending(), pk))
        connection.close()
        return won

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(claim_all, range(2))

    assert sorted(first + second) == messages
