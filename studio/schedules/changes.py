"""What differs between a schedule's outcome and the one before it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, TypedDict
from uuid import UUID

from django.utils.translation import gettext as _

from evidence import store
from evidence.bundle.comparison import compare
from evidence.bundle.contents import Contents
from evidence.bundle.verification import verify
from evidence.errors import Refusal
from missions.models import Mission
from studio.answers.report import Report
from studio.models import Status
from studio.schedules.models import Firing

_ANSWERED = (Status.SUCCEEDED, Status.DEGRADED)
TEXTS = ("source", "sentence")  # kinds of change that a summary only counts


class Change(TypedDict):
    kind: str  # outcome, source, sentence, or a section of a bundle comparison
    name: str
    before: Any
    after: Any


def since_the_one_before(firing: Firing) -> list[Change] | None:
    """None while the work goes on, and when there is nothing to compare it with."""
    if firing.changes is None and firing.ended:
        firing.changes = _worked_out(firing)
        if firing.changes is not None:
            Firing.objects.filter(pk=firing.pk).update(changes=firing.changes)
    return firing.changes


def _worked_out(firing: Firing) -> list[Change] | None:
    earlier = firing.schedule.firings.filter(pk__lt=firing.pk)
    # A mission's first rerun is held against the mission itself.
    original = Firing(mission=firing.schedule.mission)
    before = earlier.first() or (original if original.mission and original.ended else None)
    if before is None:
        return None
    found = []
    if before.outcome != firing.outcome:
        found.append(Change(kind="outcome", name="", before=before.outcome, after=firing.outcome))
    # A failure in between has no content, so content is held against the last that had some.
    if firing.run and firing.run.status in _ANSWERED:
        answered = earlier.filter(run__status__in=_ANSWERED).first()
        if answered and answered.run_id:
            found += _of_answers(answered.run_id, firing.run.id)
    if firing.mission and firing.mission.bundle_sha256:
        sealed = (earlier.filter(mission__bundle_sha256__gt="").first() or original).mission
        if sealed and sealed.bundle_sha256:
            try:
                found += _of_missions(sealed, firing.mission)
            except Refusal:  # A damaged bundle is for `forge fsck` to report.
                return found or None
    return found


def _of_answers(before: UUID, after: UUID) -> Iterator[Change]:
    old, new = _statements(before), _statements(after)
    for kind, text in old | new:
        if (kind, text) not in old:
            yield Change(kind=kind, name="", before=None, after=text)
        elif (kind, text) not in new:
            yield Change(kind=kind, name="", before=text, after=None)


def _statements(run_id: UUID) -> dict[tuple[str, str], None]:
    report = Report(run_id).as_json()
    sources = [("source", s["url"] or s["title"]) for s in report["sources"] if s["cited"]]
    sentences = [
        ("sentence", s["text"] + " [unsupported]" * (s["verdict"] == "unsupported"))
        for s in report["sentences"]
    ]
    return dict.fromkeys([*sources, *sentences])


def _of_missions(before: Mission, after: Mission) -> list[Change]:
    return [
        Change(kind=section, name=each["name"], before=each["a"], after=each["b"])
        for section, found in reversed(compare(_contents(before), _contents(after)).items())
        for each in found
    ]


def _contents(mission: Mission) -> Contents:
    with store.open_seekable(mission.bundle_sha256) as file:
        return verify(file, set()).contents


def summary(found: list[Change]) -> str:
    if not found:
        return _("Nothing changed.")
    listed = {"source": _("Sources"), "sentence": _("Cited sentences")}
    counts = Counter((each["kind"], each["before"] is None) for each in found)
    pieces = [
        f"{each['name']} {_shown(each['before'])} → {_shown(each['after'])}".strip()
        for each in found
        if each["kind"] not in TEXTS
    ]
    pieces += [
        f"{label} +{counts[kind, True]} −{counts[kind, False]}"
        for kind, label in listed.items()
        if counts[kind, True] or counts[kind, False]
    ]
    return "; ".join(pieces)


def _shown(value: object) -> str:
    return "—" if value is None else str(value)
