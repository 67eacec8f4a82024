"""Finds, and mends, what a crash or a restore left out of step between rows, store and broker."""

from dataclasses import dataclass, field

from evidence import audit
from evidence.errors import Unavailable
from evidence.locks import exclusive
from forge_site.upkeep import orphans, resealing, stalled
from missions.models import Mission


@dataclass
class Findings:
    stopped_jobs: list[str] = field(default_factory=list)
    released_operations: list[str] = field(default_factory=list)
    resumed_missions: list[str] = field(default_factory=list)
    resealed_missions: list[str] = field(default_factory=list)
    lost_bundles: dict[str, str] = field(default_factory=dict)  # mission -> why it stays lost
    missing_files: dict[str, str] = field(default_factory=dict)  # hash -> the kind of its row
    broker_fault: str | None = None


def reconcile(*, dry_run: bool = False) -> Findings:
    found = Findings()
    try:
        found.stopped_jobs = orphans.stop_unwanted_jobs(dry_run=dry_run)
    except Unavailable as fault:
        found.broker_fault = str(fault)
    released = orphans.release_operations(dry_run=dry_run)
    found.released_operations = [key for key in released if key not in found.stopped_jobs]
    found.resumed_missions = stalled.resume(dry_run=dry_run)
    with exclusive(audit.DELETING, shared=True):
        missing = audit.referenced()
        for blob in audit.stored():
            missing.pop(blob.sha256, None)
    for sha256, kind in sorted(missing.items()):
        if not (mission := Mission.objects.filter(bundle_sha256=sha256).first()):
            found.missing_files[sha256] = kind
        elif why := resealing.reseal(mission, dry_run=dry_run):
            found.lost_bundles[str(mission.pk)] = why
        else:
            found.resealed_missions.append(str(mission.pk))
    return found
