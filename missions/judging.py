"""Gathers a mission's recorded evidence, and puts it to the gate."""

from importlib.metadata import version

from evidence import gate, record, store
from evidence.bundle.contents import Contents
from evidence.record import Halt, Record
from missions import cautions, diagnosis, ledger, sources
from missions.cautions.copying import of_copying
from missions.models import Mission, Source, Task

FORGE_VERSION = version("research-forge")


def judge(mission: Mission, halt: Halt | None) -> Contents:
    """The record's `finished_at` is left for the seal."""
    spec, image = mission.spec, mission.image
    runs, repairs = [], []
    # After faults of ours the stored evidence may be what is broken, so none of it is needed.
    if not (halt and halt.code == "FORGE_FAULT"):
        runs = ledger.recorded_runs(mission.tasks.get(task_type=Task.Type.BASELINE_REPRODUCTION))
        if spec.mode == "repair":
            from missions.repair import candidates

            repairs = candidates.repairs(mission)
    seen = Record(
        mission_id=str(mission.pk),
        title=mission.title,
        forge_version=FORGE_VERSION,
        spec_sha256=mission.spec_sha256,
        created_at=mission.created_at.isoformat(timespec="seconds"),
        finished_at="",
        source=record.Source.model_validate(mission.source, from_attributes=True),
        image=record.Image.model_validate(image, from_attributes=True),
        runs=runs,
        repairs=repairs,
        repair_ended=(mission.repair_ended or None) if runs else None,
        halt=halt,
        quotes=mission.quotes,
        replay_of=mission.replay_of,
    )
    result = gate.judge(spec, seen, store.open_blob)
    repair = seen.deciding_repair
    source = Source.objects.get(pk=repair.patch.commit_sha) if repair else mission.source
    found = cautions.of_spec(spec, seen.quotes) + cautions.of_replay(seen.replay_of)
    found += cautions.of_patch(repair.patch) if repair else []
    if runs:
        with sources.snapshot(source) as snapshot:
            found += cautions.of_inputs(spec, snapshot)
            found += of_copying(spec, snapshot, seen.deciding_runs, result.claims)
    advice = diagnosis.advise(seen.deciding_runs) if result.verdict == "INCONCLUSIVE" else ""
    remarks = {"advice": advice, "cautions": found}
    return Contents(
        mission.frozen_spec, spec, seen.model_copy(update=remarks), result, image.packages
    )
