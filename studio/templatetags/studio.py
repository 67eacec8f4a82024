"""Small things that Studio's pages share. Every render imports this, so it stays light."""

from collections.abc import Iterable, Mapping

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

register = template.Library()

_ROLES = {
    "planner": _("planner"),
    "lead": _("lead"),
    "researcher": _("researcher"),
    "writer": _("writer"),
    "reviewer": _("reviewer"),
    "clarifier": _("clarifier"),
    "librarian": _("librarian"),
    "explorer": _("explorer"),
    "chooser": _("chooser"),
    "proposer": _("proposer"),
    "router": _("router"),
    "expert": _("expert"),
    "devil": _("devil's advocate"),
    "chair": _("chair"),
}


@register.filter
def role_name(role: str) -> str:
    return str(_ROLES.get(role, role))


@register.filter
def dollars(usd: float | None) -> str:
    if usd is None:
        return gettext("unknown")
    if 0 < usd < 0.0001:
        return "< $0.0001"
    return f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}"


@register.filter
def share(part: int, whole: int) -> str:
    """Rounded down, so that one failure never shows as 100%."""
    return f"{100 * part // whole}%" if whole else "—"


@register.filter
def host(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].rpartition("@")[2]


@register.filter
def at(mapping: Mapping[str, object], key: str) -> object:
    return mapping.get(key)


@register.filter
def beside(first: Iterable[object], second: Iterable[object]) -> list[tuple[object, object]]:
    return list(zip(first, second, strict=False))


@register.simple_tag
def outside(url: str, title: str = "") -> str:
    """A link, if the address is one of the web's. It comes from a page or a catalogue."""
    if not url.lower().startswith(("http://", "https://")):
        return title or url
    return format_html('<a href="{}" rel="noreferrer nofollow">{}</a>', url, title or url)
