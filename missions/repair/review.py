"""What a person reads before they write a diff, or decide on one."""

from dataclasses import dataclass

from evidence import store
from evidence.blobs import DamagedBlob
from missions.models import Approval, Mission
from missions.repair import rounds

_TONES = {"+": "good", "-": "bad", "@": "busy"}


@dataclass(frozen=True)
class Review:
    approval: Approval
    lines: list[tuple[str, str]]  # of the diff, each with its tone
    problem: str  # why the diff cannot be shown


def of(approval: Approval) -> Review:
    try:
        text = store.read_bytes(approval.action_hash).decode(errors="backslashreplace")
    except DamagedBlob as damage:
        return Review(approval, [], str(damage))
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return Review(approval, [(_TONES.get(line[:1], ""), line or " ") for line in lines], "")


def failing_logs(mission: Mission) -> dict[str, str]:
    try:
        return rounds.failing_logs(mission)
    except DamagedBlob as damage:
        return {"": str(damage)}
