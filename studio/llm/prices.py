import math
import re
import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from evidence.errors import BadInput
from studio.llm.routes import Route


class Price(NamedTuple):
    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


# The cap must also hold for a hosted model that is not in the table.
STAND_IN = Price(5, 25)


class Prices:
    def __init__(self) -> None:
        own = settings.FORGE_HOME / "prices.toml"
        self._table = _load(Path(__file__).with_suffix(".toml"))
        if own.exists():
            self._table |= _load(own)

    def known(self, route: Route) -> Price | None:
        return self._table.get(_plain(route.model))

    def for_the_cap(self, route: Route) -> Price:
        free = route.provider.own_server and _is_local(route.provider.url)
        return self.known(route) or (Price(0, 0) if free else STAND_IN)


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".lan", ".home.arpa"))


def _plain(model: str) -> str:
    """One spelling for a model, whoever serves it."""
    bare = re.sub(r"^(anthropic|openai|openrouter):|.*/|-\d{8}$", "", model.lower())
    return bare.replace(".", "-")


def _load(path: Path) -> dict[str, Price]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadInput(f"{path} cannot be read: {error}") from None
    for model, pair in table.items():
        match pair:
            case [int() | float(), int() | float()] if all(0 <= usd < math.inf for usd in pair):
                pass
            case _:
                raise BadInput(f'{path}: {model} needs the form "name" = [input, output].')
    return {_plain(model): Price(*pair) for model, pair in table.items()}
