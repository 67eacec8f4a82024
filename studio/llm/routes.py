"""Decides which provider and model stand behind an agent's `model`."""

import re
from dataclasses import dataclass

from django.conf import settings

from evidence.errors import BadInput, Unavailable
from studio.services import Service, service
from studio.teams.schema import Agent

PROVIDERS = ("anthropic", "openrouter", "openai")
_CLAUDE = {"fast": "anthropic:claude-haiku-5-5", "strong": "anthropic:claude-sonnet-5-6"}
_GPT = {"fast": "openai:gpt-6-luna", "strong": "openai:gpt-6.1-terra"}


@dataclass(frozen=True)
class Route:
    provider: Service
    model: str

    def __str__(self) -> str:
        return f"{self.provider.name}:{self.model}"


def routes_for(agent: Agent) -> list[Route]:
    """The route to use, then any to fall back on. Refuses when there is none."""
    name = _model_name(agent)
    provider, _, model = (part.strip() for part in name.partition(":"))
    provider = provider.lower()
    if provider not in PROVIDERS or not model:
        raise BadInput(
            f"{name!r} is not a model's name. Write provider:model, such as openai:qwen3; "
            f"the providers are {', '.join(PROVIDERS)}."
        )
    first = service(provider)
    claude = provider == "anthropic" and model.startswith("claude-")
    # A server of one's own needs no key.
    routes = [Route(first, model)] if first.key or first.named else []
    if claude and service("openrouter").key:
        routes = [*(routes if first.key else []), Route(service("openrouter"), _slug(model))]
    if not routes:
        raise Unavailable(f"{name} needs {provider.upper()}_API_KEY. {_where_to_set()}")
    if reachable := [route for route in routes if route.provider.reachable]:
        return reachable
    raise Unavailable(
        f"FORGE_OFFLINE is set, so {name} is not called. "
        f"Unset it, or name the server in {routes[0].provider.name.upper()}_BASE_URL."
    )


def _model_name(agent: Agent) -> str:
    own = settings.FORGE_REVIEWER_MODEL if agent.role == "reviewer" else ""
    name = own or settings.FORGE_MODEL or agent.model
    if name not in _CLAUDE:
        return name
    keyed = [provider for provider in map(service, PROVIDERS) if provider.key]
    if not keyed:
        raise Unavailable(
            "No model is set up. One key is enough: ANTHROPIC_API_KEY, OPENROUTER_API_KEY or "
            "OPENAI_API_KEY. For a local server, set OPENAI_BASE_URL and FORGE_MODEL=openai:NAME. "
            + _where_to_set()
        )
    best = max(keyed, key=lambda provider: provider.reachable)
    return (_GPT if best.name == "openai" else _CLAUDE)[name]


def _where_to_set() -> str:
    return f"Use the environment or {settings.FORGE_HOME / '.env'}."


def _slug(model: str) -> str:
    """OpenRouter calls claude-haiku-4-5-20251001 anthropic/claude-haiku-4.5."""
    return "anthropic/" + re.sub(r"(?<=\d)-(?=\d)", ".", re.sub(r"-\d{8}$", "", model))
