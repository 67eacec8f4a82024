from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evidence.specs import SHA, V2, judged

decimals = st.decimals(min_value=-2, max_value=2, places=3)
WITHIN = {"claims.0.comparator": "equals", "claims.0.tolerance": "0.001"}
THREE = {"repeats.seeds": [1, 2, 3], "execution.env.S": "{seed}"}


@pytest.mark.parametrize(
    ("value", "changes", "verdict"),
    [
        ("0.801", WITHIN, "VERIFIED"),
        ("0.799", WITHIN, "VERIFIED"),
        ("0.80100000000000000000000000000000001", WITHIN, "NOT_REPRODUCED"),
        ("0.805", {}, "VERIFIED"),
        ("0.795", {}, "VERIFIED"),
        ("0.8051", {}, "NOT_REPRODUCED"),
        ("0.84", {"claims.0.expected_value": "0.8"}, "VERIFIED"),
        ("0.8104", {"claims.0.expected_value": "81.0%", "claims.0.scale": 100}, "VERIFIED"),
        ("-0.80", {}, "NOT_REPRODUCED"),
        ("nan", {}, "INCONCLUSIVE"),
    ],
)
def test_conditions_are_inclusive_and_exact(value, changes, verdict):
    assert judged([f"x {value}"], changes).verdict == verdict


@given(decimals, decimals, decimals.map(abs), st.sampled_from(["equals", "gte", "lte"]))
def test_the_gate_agrees_with_exact_fractions(value, expected, tolerance, comparator):
    gap, slack = Fraction(value) - Fraction(expected), Fraction(tolerance)
    holds = {"equals": abs(gap) <= slack, "gte": gap >= -slack, "lte": gap <= slack}[comparator]
    claim = {"expected_value": expected, "tolerance": tolerance, "comparator": comparator}
    result = judged([f"x {value}"], {f"claims.0.{name}": v for name, v in claim.items()})
    assert result.verdict == ("VERIFIED" if holds else "NOT_REPRODUCED")


FLAWS = [
    ({"run.exit_code": 1}, "RUN_FAILED"),
    ({"run.exit_code": None}, "RUN_FAILED"),
    ({"run": None}, "RUN_FAILED"),
    ({"run.stopped_by": "timeout"}, "TIMEOUT"),
    ({"run.stopped_by": "memory"}, "OUT_OF_MEMORY"),
    ({"run.stopped_by": "processes"}, "TOO_MANY_PROCESSES"),
    ({"run.stopped_by": "disk"}, "DISK_LIMIT"),
    ({"stopped_by": "lost"}, "FORGE_FAULT"),
    ({"refused": "No such folder"}, "CANNOT_START"),
    ({"commit_sha": "f" * 40}, "PINS_DIFFER"),
    ({"image_digest": "sha256:" + "f" * 64}, "PINS_DIFFER"),
    ({"inputs": [{"path": "extra", "sha256": SHA}]}, "PINS_DIFFER"),
    ({"run_argv": ["echo", "x 0.8"]}, "PINS_DIFFER"),
    ({"working_directory": "elsewhere"}, "PINS_DIFFER"),
    ({"sandbox.enforced": {}}, "PINS_DIFFER"),
]


@pytest.mark.parametrize(("flaw", "code"), FLAWS)
def test_the_right_number_from_a_flawed_run_is_inconclusive(flaw, code):
    result = judged(["x 0.8"], run_changes=flaw)
    assert (result.verdict, result.failure_code) == ("INCONCLUSIVE", code)
    assert (result.claims[0].value, result.claims[0].passed) == (None, False)


@given(st.sampled_from(FLAWS), st.sampled_from(["mean", "median", "min", "max"]))
def test_one_flawed_repeat_spoils_any_aggregate(flaw, aggregate):
    result = judged(["x 0.8"] * 3, THREE | {"repeats.aggregate": aggregate}, flaw[0])
    assert result.verdict == "INCONCLUSIVE"
    assert result.message.startswith("Seed 3: ")


def test_a_missing_repeat_is_our_fault():
    result = judged(["x 0.8"] * 2, THREE)
    assert (result.verdict, result.fault) == ("INCONCLUSIVE", "forge")


@pytest.mark.parametrize(
    ("aggregate", "value"), [("mean", "0.8"), ("median", "0.75"), ("min", "0.7"), ("max", "0.95")]
)
def test_repeats_give_every_value_the_aggregate_and_the_spread(aggregate, value):
    result = judged(["x 0.7", "x 0.95", "x 0.75"], THREE | {"repeats.aggregate": aggregate})
    (claim,) = result.claims
    assert Decimal(claim.value) == Decimal(value)
    assert claim.values == ["0.7", "0.95", "0.75"]
    assert claim.spread.standard_deviation == "0.1323"
    assert [float(end) for end in claim.spread.mean_interval] == pytest.approx(
        [0.4714, 1.1286], abs=1e-3
    )


def test_each_claim_has_its_own_result_and_no_number_outranks_another_number():
    def claim(name):
        return V2["claims"][0] | {
            "name": name,
            "read": {"stream": "stdout", "pattern": name + r" (\S+)"},
        }

    claims = {"claims": [claim("a"), claim("b"), claim("c")]}
    differing = judged(["a 0.8 b 0.9 c 0.8"], claims)
    assert (differing.verdict, [c.passed for c in differing.claims]) == (
        "NOT_REPRODUCED",
        [True, False, True],
    )
    assert "2 of 3 claims hold: b is 0.9" in differing.message
    assert judged(["a 0.8 b 0.9"], claims).failure_code == "NUMBER_UNREADABLE"
