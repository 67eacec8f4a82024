"""What all pages share: badges, icons, times. Every render imports this, so it stays light."""

import re
import shlex
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from django import template
from django.templatetags.static import static
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from missions.models import Approval

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

register = template.Library()
_AROUND = 48  # characters of a quote on each side of its number


@dataclass(frozen=True)
class State:
    label: "StrOrPromise"
    tone: str
    own_icon: str = ""

    def __str__(self) -> str:
        return str(self.label)

    @property
    def icon(self) -> str:
        return self.own_icon or self.tone


# A verdict keeps its exact name, since bundles and the API use it too.
STATES = {
    "VERIFIED": State(_("VERIFIED"), "good"),
    "VERIFIED_WITH_PATCH": State(_("VERIFIED_WITH_PATCH"), "patched"),
    "NOT_REPRODUCED": State(_("NOT_REPRODUCED"), "bad"),
    "INCONCLUSIVE": State(_("INCONCLUSIVE"), "warn"),
    "UNVERIFIED": State(_("UNVERIFIED"), "warn"),
    "READY": State(_("Queued"), "neutral", "clock"),
    "QUEUED": State(_("Queued"), "neutral", "clock"),
    "PENDING": State(_("Pending"), "neutral", "clock"),
    "RUNNING": State(_("Running"), "busy"),
    "VERIFYING": State(_("Sealing"), "busy"),
    "WAITING_APPROVAL": State(_("Waiting for approval"), "warn", "person"),
    "WAITING_INPUT": State(_("Waiting for you"), "warn", "person"),
    "SUCCEEDED": State(_("Succeeded"), "good"),
    "DEGRADED": State(_("Degraded"), "warn"),
    "RETRYABLE": State(_("To be tried again"), "warn", "again"),
    "FAILED": State(_("Failed"), "bad"),
    "CANCELLING": State(_("Cancelling"), "busy"),
    "CANCELLED": State(_("Cancelled"), "neutral"),
    "APPROVED": State(_("Approved"), "good"),
    "REJECTED": State(_("Rejected"), "bad"),
    "EXPIRED": State(_("Expired"), "neutral", "clock"),
    "LOW": State(_("LOW risk"), "neutral", "shield"),
    "HIGH": State(_("HIGH risk"), "bad", "warn"),
    "STARTED": State(_("Started"), "neutral", "clock"),
    "DONE": State(_("Done"), "good"),
    "LOST": State(_("Lost"), "warn"),
}


@register.filter
def state(code: str) -> State:
    return STATES.get(code) or State(code, "neutral")


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon{}" aria-hidden="true"><use href="{}#{}"/></svg>',
        " busy" * (name == "busy"),
        static("forge/icons.svg"),
        name,
    )


@register.simple_tag
def badge(code: str = "", label: str = "", tone: str = "neutral") -> SafeString:
    """A known state by its code, or any label in a tone. Never colour alone."""
    shown = State(label, tone) if label else state(code)
    return format_html(
        '<span class="badge {}" data-state="{}">{}{}</span>',
        *(shown.tone, code, icon(shown.icon), shown.label),
    )


@register.simple_tag
def copyable(text: str, length: int | None = None) -> SafeString:
    return format_html(
        '<button type="button" class="copy" data-copy="{}" title="{}"><code>{}</code>{}</button>',
        *(text, gettext("Copy %(text)s") % {"text": text}, str(text)[:length], icon("copy")),
    )


@register.filter
def when(moment: datetime | None, form: str = "date") -> str:
    """In UTC; the browser rewrites it in the reader's zone. `when:"clock"` leaves out the day."""
    if moment is None:
        return "—"
    clock = form == "clock"
    text = moment.strftime("%H:%M:%S UTC" if clock else "%Y-%m-%d %H:%M UTC")
    return format_html(
        '<time datetime="{}"{}>{}</time>', moment.isoformat(), " data-clock" * clock, text
    )


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "—"
    if seconds < 120:
        return gettext("%s s") % f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f}"
    if seconds < 7200:
        return gettext("%s min") % round(seconds / 60)
    return gettext("%s h") % f"{round(seconds / 3600, 1):g}"


@register.filter
def command(argv: list[str]) -> str:
    return shlex.join(argv)


@register.filter
def prose(message: object) -> SafeString:
    """Messages are written for terminals too, with code in backticks."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(str(message))))


@register.filter
def passing(results: list[dict[str, object]]) -> int:
    return sum(bool(result["passed"]) for result in results)


@register.filter
def marked(quote: str, number: str) -> str:
    """The words around the number, which is highlighted if the quote spells it the same."""
    found = re.search(rf"(?<![\d.]){re.escape(number)}(?!\.?\d)", quote)
    if found is None:
        return quote
    before, after = quote[: found.start()], quote[found.end() :]
    if len(before) > _AROUND:
        before = "… " + before[-_AROUND:].partition(" ")[2]
    if len(after) > _AROUND:
        after = after[:_AROUND].rpartition(" ")[0] + " …"
    return format_html("{}<mark>{}</mark>{}", before, number, after)


@register.simple_tag
def pending_approvals() -> int:
    return Approval.objects.filter(status=Approval.Status.PENDING).count()
