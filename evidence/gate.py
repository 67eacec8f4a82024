"""The gate: a pure function from a spec and its recorded evidence to a verdict.

The worker and `forge verify` both call `judge`. It needs no database, and no model takes part.
"""

from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import IO, Literal

from evidence import aggregates, numbers, readers
from evidence.claims import Claim
from evidence.documents import storable
from evidence.numbers import EXACT, Unreadable
from evidence.record import Record, Recorded, Run
from evidence.run_checks import Check, check, check_run
from evidence.spec import Spec

Verdict = Literal["VERIFIED", "VERIFIED_WITH_PATCH", "NOT_REPRODUCED", "INCONCLUSIVE"]
OpenBlob = Callable[[str], IO[bytes]]
Reading = Decimal | Unreadable

EXIT_STATUS = {"VERIFIED": 0, "VERIFIED_WITH_PATCH": 0, "NOT_REPRODUCED": 1, "INCONCLUSIVE": 3}
_OUR_FAULTS = ("FORGE_FAULT", "PINS_DIFFER", "PATCH_INVALID")


class ClaimResult(Recorded):
    """Numbers are text here, so that no digit is lost. `value` is scaled and aggregated."""

    name: str
    expected_value: str
    condition: str
    unit: str
    passed: bool
    value: str | None = None
    difference: str | None = None
    values: list[str | None] = []  # one for each repeat
    spread: aggregates.Spread | None = None
    problem: str | None = None

    @classmethod
    def unread(cls, claim: Claim) -> "ClaimResult":
        return cls(
            name=claim.name,
            expected_value=claim.expected_value,
            condition=claim.condition,
            unit=claim.unit,
            passed=False,
        )

    @property
    def outcome(self) -> str:
        return "holds" if self.passed else "no number" if self.value is None else "differs"

    @property
    def repeats_summary(self) -> str:
        summary = "repeats: " + ", ".join(value or "none" for value in self.values)
        if spread := self.spread:
            low, high = spread.mean_interval
            summary += f"; SD {spread.standard_deviation}; 95% interval of the mean {low} to {high}"
        return summary

    @property
    def short_difference(self) -> str:
        if self.difference is None:
            return "—"
        return f"{float(self.difference):+.3g}" if Decimal(self.difference) else "0"


class Judgement(Recorded):
    verdict: Verdict
    failure_code: str | None
    fault: Literal["experiment", "forge"] | None
    message: str
    checks: list[Check]
    claims: list[ClaimResult]


def judge(spec: Spec, record: Record, open_blob: OpenBlob) -> Judgement:
    baseline = _judge_runs(spec, record, record.runs, spec.repository.commit_sha, [], open_blob)
    repair = record.deciding_repair
    if repair is None:
        if not record.repair_ended:
            return baseline
        ending = {"rejected": "The diff was rejected", "expired": "The wait for a repair expired"}
        message = f"{ending[record.repair_ended]}, so the baseline stands. {baseline.message}"
        return baseline.model_copy(update={"message": message})
    # Imported late: few missions need a diff parser.
    from evidence.patches.checks import check_repair

    checks = list(check_repair(spec, record, repair.patch, baseline.failure_code, open_blob))
    result = _judge_runs(spec, record, repair.runs, repair.patch.commit_sha, checks, open_blob)
    return result.model_copy(
        update={
            "verdict": "VERIFIED_WITH_PATCH" if result.verdict == "VERIFIED" else result.verdict,
            "message": f"With the approved patch {repair.patch.action_hash[:12]}: {result.message}",
        }
    )


def _judge_runs(
    spec: Spec,
    record: Record,
    runs: list[Run],
    commit_sha: str,
    earlier_checks: list[Check],
    open_blob: OpenBlob,
) -> Judgement:
    commands, checks = spec.commands, [*earlier_checks]
    # A halt ended the last runs, not a baseline that had failed before them.
    if halt := record.halt if runs is record.deciding_runs else None:
        checks.append(check("ran_to_the_end", False, "", halt.message, halt.code))
    checks.append(
        check(
            "all_runs_recorded",
            len(runs) == len(commands),
            f"{len(runs)} of {len(commands)} planned runs are recorded.",
            f"{len(runs)} of {len(commands)} planned runs are recorded. Run the mission again.",
            "FORGE_FAULT",
        )
    )
    by_name = defaultdict(list)
    readings: list[dict[str, Reading]] = []
    for index, (command, run) in enumerate(zip(commands, runs, strict=False)):
        own = list(check_run(spec, command, run, commit_sha, record.source.lfs_files))
        for result in own:
            by_name[result.name].append((_label(spec, index), result))
        sound = all(result.passed or result.name.startswith("output:") for result in own)
        readings.append(_read_all(spec, run, open_blob) if sound else {})
    for results in by_name.values():
        label, first = next((pair for pair in results if not pair[1].passed), ("", results[0][1]))
        checks.append(first.model_copy(update={"detail": label + first.detail}))

    complete = len(runs) == len(commands) and not halt
    claims = [_result(spec, claim, readings, complete) for claim in spec.claims]
    # A claim with no number comes before one that differs: it makes the whole run unsound.
    checks += map(_claim_check, sorted(claims, key=lambda claim: claim.value is not None))
    return _conclude(checks, claims)


def _label(spec: Spec, index: int) -> str:
    if spec.repeats is None:
        return ""
    seeds = spec.repeats.seeds
    return f"Seed {seeds[index]}: " if seeds else f"Repeat {index + 1}: "


def _read_all(spec: Spec, run: Run, open_blob: OpenBlob) -> dict[str, Reading]:
    """One log or file is in memory at a time."""
    by_place = defaultdict(list)
    for claim in spec.claims:
        by_place[claim.read.stream, claim.read.file].append(claim)
    readings: dict[str, Reading] = {}
    for (stream, path), claims in by_place.items():
        log = getattr(run.run, stream) if stream else None
        sha256 = (
            log.sha256 if log else next((f.sha256 for f in run.outputs if f.path == path), None)
        )
        if sha256 is None:
            continue
        with open_blob(sha256) as blob:
            data = blob.read(readers.MAX_BYTES + 1)
        reads = [claim.read for claim in claims]
        output = readers.Output(stream or f"./{path}", data, log.cut if log else None, reads)
        for claim in claims:
            try:
                if len(data) > readers.MAX_BYTES:
                    raise Unreadable("it is over 100 MB. Write the number to a smaller file")
                value = EXACT.multiply(output.number(claim.read), numbers.parse(claim.scale))
                readings[claim.name] = numbers.bounded(value)
            except Unreadable as problem:
                readings[claim.name] = Unreadable(
                    f"in {claim.read.place}, {storable(str(problem))}"
                )
    return readings


def _result(
    spec: Spec, claim: Claim, readings: list[dict[str, Reading]], complete: bool
) -> ClaimResult:
    each = [reading.get(claim.name) for reading in readings]
    values = [value for value in each if isinstance(value, Decimal)]
    shown = [numbers.show(value) if isinstance(value, Decimal) else None for value in each]
    result = ClaimResult.unread(claim).model_copy(update={"values": shown})
    if not complete or len(values) < len(each):
        problems = (
            f"{_label(spec, index).lower()}{value}"
            for index, value in enumerate(each)
            if isinstance(value, Unreadable)
        )
        return result.model_copy(update={"problem": next(problems, "the run gave no sound output")})
    value = aggregates.aggregate(values, spec.repeats.aggregate if spec.repeats else "mean")
    return result.model_copy(
        update={
            "passed": claim.accepts(value),
            "value": numbers.show(value),
            "difference": numbers.show(EXACT.subtract(value, claim.expected)),
            "spread": aggregates.spread(values),
        }
    )


def _claim_check(result: ClaimResult) -> Check:
    name = f"claim:{result.name}"
    if result.value is None:
        ending = "" if (result.problem or "").endswith("?") else "."
        detail = f"Claim {result.name!r} has no number: {result.problem}{ending}"
        return check(name, False, "", detail, "NUMBER_UNREADABLE")
    seen = f"{result.name} is {result.value}"
    return check(
        name,
        result.passed,
        f"{seen}; the condition is: {result.condition}.",
        f"{seen}, against the published {result.expected_value}",
        "CLAIM_DIFFERS",
    )


def _conclude(checks: list[Check], claims: list[ClaimResult]) -> Judgement:
    failed = [result for result in checks if not result.passed]
    code = failed[0].failure_code if failed else None
    verdict: Verdict
    if not failed:
        verdict = "VERIFIED"
        subject = "The claim holds" if len(claims) == 1 else f"All {len(claims)} claims hold"
        message = f"{subject}, and every check passed."
    elif code == "CLAIM_DIFFERS":
        verdict = "NOT_REPRODUCED"
        differing = "; ".join(result.detail for result in failed[:3]) + "; …" * (len(failed) > 3)
        message = (
            f"The run was clean, and {len(claims) - len(failed)} of {len(claims)} claims hold: "
            f"{differing}. Compare the commit, packages and seed with the paper's."
        )
    else:
        verdict, message = "INCONCLUSIVE", failed[0].detail
    return Judgement(
        verdict=verdict,
        failure_code=code,
        fault=None if not failed else "forge" if code in _OUR_FAULTS else "experiment",
        message=message,
        checks=checks,
        claims=claims,
    )
