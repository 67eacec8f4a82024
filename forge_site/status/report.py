"""The status as one document, which the page, the JSON and the metrics all show."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from evidence.models import DeadLetter
from forge_site.status import dead_letters, figures, vitals

LONG_WAIT = timedelta(minutes=30)


def status() -> dict[str, Any]:
    checks = {name: {"ok": ok, "detail": detail} for name, (ok, detail) in vitals.checked().items()}
    failures = [check["detail"] for check in checks.values() if not check["ok"]]
    found: dict[str, Any] = {"checks": checks, "disk_free_bytes": vitals.free_bytes()}
    warnings = []
    if checks["database"]["ok"]:
        found |= {
            "queues": figures.queues(),
            "runs": figures.runs(),
            "missions": figures.missions(),
            "spend": figures.spend(),
            "balance": figures.money_left(),
            "schedules": figures.schedules(),
            "deliveries": figures.deliveries(),
            "telegram": figures.telegram(),
            "dead_letters": {
                "count": DeadLetter.objects.count(),
                "newest": dead_letters.listed(20),
            },
            "hosts": figures.hosts(),
        }
        warnings = list(_warnings(found))
    state = "failing" if failures else "warning" if warnings else "ok"
    return {"status": state, "problems": [*failures, *warnings], **found}


def _warnings(found: dict[str, Any]) -> Iterator[str]:
    balance, schedules, telegram = found["balance"], found["schedules"], found["telegram"]
    if count := found["dead_letters"]["count"]:
        yield _("Forge gave up work through faults of its own. Dead letters: %s") % count
    for host in found["hosts"]:
        if host["fault"] and found["checks"]["sandbox"]["ok"]:
            yield f"{host['name']}: {host['fault']}"
    if balance["low"]:
        yield _("The balance is low: $%.2f left.") % balance["usd"]
    if balance["error"]:
        yield _("The balance could not be read: %s") % balance["error"]
    if found["spend"]["cap_reached"]:
        yield _("The daily cap has stopped a model call today (FORGE_DAILY_COST_USD).")
    for schedule in schedules["overdue"]:
        yield _("A schedule is overdue: %s") % schedule["title"][:200]
    for schedule in schedules["not_starting"]:
        yield _("A schedule could not start: %s") % schedule["title"][:200]
    for schedule in schedules["failing"]:
        yield _("A schedule's last run failed or did not reproduce: %s") % schedule["title"][:200]
    if found["runs"]["failing"]:
        yield _("The last %d runs all failed. Open one to see why.") % figures.FAILURES_IN_A_ROW
    for name, queue in found["queues"].items():
        if queue["waiting_since"] and timezone.now() - queue["waiting_since"] > LONG_WAIT:
            yield _("Work has waited over half an hour in the queue %s.") % name
    if telegram["error"]:
        yield telegram["error"]
    if telegram["on"] and not telegram["chats"]:
        yield _("The bot serves no chat. Write to it, and put the id in TELEGRAM_CHAT_IDS.")
    if found["deliveries"]["error"]:
        yield _("A message was not delivered: %s") % found["deliveries"]["error"]
    if vitals.FULL_BELOW_BYTES <= found["disk_free_bytes"] < vitals.LOW_BELOW_BYTES:
        yield found["checks"]["disk"]["detail"]
