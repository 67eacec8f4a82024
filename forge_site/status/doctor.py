"""Tries each thing that the product depends on, and says how to mend what fails."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db import DatabaseError, connection, transaction

from evidence import installation
from evidence.errors import Refusal, Unavailable
from forge_site.database import ensure_migrated
from forge_site.status import figures, vitals
from studio.deliveries.errors import Undelivered
from studio.llm.accounts import Refused, look_up
from studio.llm.routes import PROVIDERS, routes_for
from studio.services import Service, redacted, service
from studio.teams.levels import DEFAULT_LEVEL, team_for
from studio.telegram import api
from studio.tools import searching, web

_FREE_CALLS = {"anthropic": "/v1/models", "openrouter": "/key", "openai": "/models"}


class Finding(NamedTuple):
    state: str  # ok, warning or failing
    detail: str
    fix: str = ""


def examine() -> dict[str, Finding]:
    checks = dict(_checks())
    with ThreadPoolExecutor(len(checks)) as pool:
        return dict(zip(checks, pool.map(lambda check: check(), checks.values()), strict=True))


def _checks() -> Iterator[tuple[str, Callable[[], Finding]]]:
    yield from {"sandbox": _sandbox, "disk": _disk, "database": _database, "keys": _keys}.items()
    if settings.REDIS_URL:
        yield "queue", _queue
    for provider in map(service, PROVIDERS):
        if provider.reachable and (provider.key or provider.named):
            yield provider.name, partial(_provider, provider)
    yield "search", _search
    if settings.TELEGRAM_BOT_TOKEN:
        yield "telegram", _telegram


def _sandbox() -> Finding:
    works, detail = vitals.outcome(vitals.sandbox)
    fix = "Start Docker, or on Linux install bubblewrap. Check FORGE_SANDBOX too."
    if settings.FORGE_BROKER_SOCKET:
        fix = "Start forge-broker, or run this on a host with workers: a web host needs no broker."
    return Finding("ok", detail) if works else Finding("failing", detail, fix)


def _disk() -> Finding:
    works, detail = vitals.outcome(vitals.disk)
    if vitals.free_bytes() >= vitals.LOW_BELOW_BYTES:
        return Finding("ok", detail)
    fix = "An environment can take several GB: keep at least 2 GB free for FORGE_HOME."
    return Finding("warning" if works else "failing", detail, fix)


def _queue() -> Finding:
    works, detail = vitals.outcome(vitals.queue)
    return Finding("ok", detail) if works else Finding("failing", detail, "Check REDIS_URL.")


def _team_database() -> Finding:
    def join() -> str:
        ensure_migrated()
        installation.join()
        return "PostgreSQL is up to date, and this host has its signing key and store."

    works, detail = vitals.outcome(join)
    fix = "Check DATABASE_URL and FORGE_STORE."
    return Finding("ok", detail) if works else Finding("failing", detail, fix)


def _database() -> Finding:
    if settings.FORGE_TEAM:
        return _team_database()
    name = connection.settings_dict["NAME"]
    try:
        ensure_migrated()
        with transaction.atomic(), connection.cursor() as cursor:  # takes the write lock
            (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
    except (DatabaseError, OSError) as error:
        verdict = str(error)
    finally:
        connection.close()
    if verdict == "ok":
        return Finding("ok", f"{name} is intact and up to date.")
    fix = "Check its owner and the disk. If it is damaged, restore a backup or move it aside."
    return Finding("failing", f"{name}: {verdict}.", fix)


def _keys() -> Finding:
    try:
        models = {str(routes_for(agent)[0]) for agent in team_for(DEFAULT_LEVEL).agents}
    except Refusal as problem:
        tried = settings.FORGE_MODEL or any(service(name).key for name in PROVIDERS)
        detail = "Studio cannot call a model. Missions need none."
        return Finding("failing" if tried else "warning", detail, str(problem))
    return Finding("ok", f"Studio calls {' and '.join(sorted(models))}.")


def _provider(provider: Service) -> Finding:
    prefix = provider.name.upper()
    try:
        look_up(provider, _FREE_CALLS[provider.name])
    except Refused as refused:
        if refused.status == 401:
            return Finding("failing", str(refused), f"Put a valid key in {prefix}_API_KEY.")
        # A gateway or a restricted key may allow model calls and nothing else.
        fix = f"If `forge ask` fails, check {prefix}_BASE_URL and the key's rights."
        return Finding("warning", f"The key could not be tried: {refused}", fix)
    except Unavailable as problem:
        fix = f"Check the network, {prefix}_BASE_URL, and that the server runs."
        return Finding("failing", str(problem), fix)
    return Finding("ok", "It answers, and accepts the key." if provider.key else "It answers.")


def _search() -> Finding:
    fix = "Set FORGE_SEARCH_URL to a running SearXNG server that has its json format on."
    if not web.available():
        return Finding("warning", "FORGE_OFFLINE is set, so the web is not searched.", fix)
    try:
        hits = web.search("reproducible research")
    except searching.SearchFailed as failure:
        return Finding("failing", redacted(str(failure)), fix)
    except (AttributeError, KeyError, TypeError, ValueError):
        return Finding("failing", "The answer was not a search's results.", fix)
    if not hits:
        return Finding("warning", "A trial search found nothing.", fix)
    return Finding("ok", f"A trial search found {len(hits)} pages.")


def _telegram() -> Finding:
    if not api.switched_on():
        fix = "Unset it, or name the server in TELEGRAM_BASE_URL."
        return Finding("warning", "FORGE_OFFLINE is set, so the bot is off.", fix)
    try:
        name = _bot_name()
    except Undelivered as failure:
        return Finding("failing", str(failure), "Check the token and the network.")
    if not api.served_chats():
        fix = "Start `forge serve`, write to the bot, and put its answer in TELEGRAM_CHAT_IDS."
        return Finding("warning", f"{name} serves no chat.", fix)
    if error := _last_poll_error():
        fix = "Mend that, and start `forge serve`: its next poll clears this."
        return Finding("warning", f"{name} could not be polled last time. {error}", fix)
    return Finding("ok", f"{name} serves {', '.join(api.served_chats())}.")


def _bot_name() -> str:
    try:
        return f"@{api.call('getMe')['username']}"
    except (Undelivered, KeyError, TypeError):
        # A relay may pass on only what the bot needs. Without an offset, no update is confirmed.
        api.call("getUpdates", timeout=0, limit=1)
        return "The bot"


def _last_poll_error() -> str:
    """A good token is not enough: a webhook or a second poller takes the bot's messages."""
    try:
        return str(figures.telegram()["error"])
    except DatabaseError:  # The database has a finding of its own.
        return ""
    finally:
        connection.close()
