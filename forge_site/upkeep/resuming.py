"""Readies restored rows for a new server: the processes that held them are not coming back."""

from django.apps import apps
from django.utils import timezone

from evidence.leases import Leased
from forge_site.upkeep.layout import Manifest
from studio.deliveries import courier
from studio.deliveries.models import Delivery
from studio.telegram.models import Bot

WITHHELD = "Not sent again after a restore: the old server was about to send it."


def take_over(manifest: Manifest) -> int:
    """The number of messages that will not be sent again."""
    now = timezone.now()
    withheld = _withhold_messages(manifest) if manifest.was_delivering else 0
    for model in apps.get_models():
        if issubclass(model, Leased):
            held = model._default_manager.exclude(lease_expires_at=None)
            held.update(lease_owner="", lease_expires_at=now)
    return withheld


def _withhold_messages(manifest: Manifest) -> int:
    """A running courier sends within seconds all that is ready, unless its receiver is failing."""
    failing = Delivery.objects.filter(status=Delivery.Status.PENDING).exclude(error="")
    ready = courier.pending().exclude(address__in=failing.values("address"))
    # Likewise it was about to queue the news of whatever had ended by then.
    Bot.objects.update(switched_on_at=manifest.taken_at)
    return ready.update(
        status=Delivery.Status.FAILED,
        error=WITHHELD,
        finished_at=timezone.now(),
        lease_expires_at=None,
        secret="",
    )
