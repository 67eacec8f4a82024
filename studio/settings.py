"""Studio's part of the settings. See docs/studio.md."""

import re

import environ

_env = environ.Env()


def _text(name: str) -> str:
    return _env.str(name, "").strip()


def _service(prefix: str) -> dict[str, str]:
    return {"key": _text(f"{prefix}_API_KEY"), "url": _text(f"{prefix}_BASE_URL").rstrip("/")}


# The name has KEY in it so that Django's error reports hide the value.
STUDIO_KEYS_AND_URLS = {
    name: _service(name.upper())
    for name in (
        "anthropic",
        "openrouter",
        "openai",
        "arxiv",
        "openalex",
        "semantic_scholar",
        "crossref",
    )
}
FORGE_MODEL = _text("FORGE_MODEL")
FORGE_REVIEWER_MODEL = _text("FORGE_REVIEWER_MODEL")
FORGE_SEARCH_URL = _text("FORGE_SEARCH_URL").rstrip("/")

FORGE_RUN_COST_USD = float(_text("FORGE_RUN_COST_USD") or 0.5)
FORGE_RUN_SECONDS = float(_text("FORGE_RUN_SECONDS") or 1200)
FORGE_CALL_SECONDS = float(_text("FORGE_CALL_SECONDS") or 180)
FORGE_SILENCE_SECONDS = float(_text("FORGE_SILENCE_SECONDS") or 60)

FORGE_DAILY_COST_USD = float(_text("FORGE_DAILY_COST_USD") or 5)
FORGE_LOW_BALANCE_USD = float(_text("FORGE_LOW_BALANCE_USD") or 2)
OPENROUTER_MANAGEMENT_KEY = _text("OPENROUTER_MANAGEMENT_KEY")

TELEGRAM_BOT_TOKEN = _text("TELEGRAM_BOT_TOKEN")
TELEGRAM_CHAT_IDS = list(dict.fromkeys(re.findall(r"[^\s,;，]+", _text("TELEGRAM_CHAT_IDS"))))
TELEGRAM_BASE_URL = _text("TELEGRAM_BASE_URL").rstrip("/")
