"""Studio's part of the settings. See docs/studio.md."""

import os
import re


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _amount(name: str, default: float) -> float:
    if not re.fullmatch(r"\d{0,12}\.?\d{1,12}([eE]-?\d)?", text := _text(name) or str(default)):
        raise ValueError(f"{name} must be a plain number, not {text!r}.")
    return float(text)


def _service(prefix: str) -> dict[str, str]:
    key, url = _text(f"{prefix}_API_KEY"), _text(f"{prefix}_BASE_URL").rstrip("/")
    if not re.fullmatch("[ -~]*", key):
        raise ValueError(f"{prefix}_API_KEY holds a line break, a curly quote or the like.")
    if url and not re.fullmatch(r"https?://([^/\s]*@)?([^/:\s]+|\[[^/]+\])(:\d{1,5})?(/\S*)?", url):
        raise ValueError(f"{prefix}_BASE_URL must be an address such as http://localhost:8080/v1.")
    return {"key": key, "url": url}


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

FORGE_RUN_COST_USD = _amount("FORGE_RUN_COST_USD", 0.5)
FORGE_RUN_SECONDS = _amount("FORGE_RUN_SECONDS", 1200)
FORGE_CALL_SECONDS = _amount("FORGE_CALL_SECONDS", 180)
FORGE_SILENCE_SECONDS = _amount("FORGE_SILENCE_SECONDS", 60)

FORGE_DAILY_COST_USD = _amount("FORGE_DAILY_COST_USD", 5)
FORGE_LOW_BALANCE_USD = _amount("FORGE_LOW_BALANCE_USD", 2)
OPENROUTER_MANAGEMENT_KEY = _text("OPENROUTER_MANAGEMENT_KEY")

TELEGRAM_BOT_TOKEN = _text("TELEGRAM_BOT_TOKEN")
TELEGRAM_CHAT_IDS = list(dict.fromkeys(re.findall(r"[^\s,;，]+", _text("TELEGRAM_CHAT_IDS"))))
TELEGRAM_BASE_URL = _text("TELEGRAM_BASE_URL").rstrip("/")
