import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence import documents
from evidence.claims import Claim
from evidence.readers import Output
from evidence.record import Cut
from missions.drafting import writing
from missions.drafting.suggestions import suggest
from missions.quotes import PaperNumbers


def paper(text):
    return PaperNumbers(text.split("\f"))


def suggestions(text, stdout="", files=None, command="python main.py"):
    given = {"stdout": stdout, **(files or {})}
    outputs = [Output(name, content.encode()) for name, content in given.items()]
    return suggest(paper(text), outputs, command.split())


def drafted(*arguments, **options):
    claims = suggestions(*arguments, **options).claims
    return [(s.claim.expected_value, float(s.observed)) for s in claims]


TABLE = """Introduction, 1994.\fTABLE 4: REDUCED FORM
1. State dummy 2.33 2.30 - -
(1.19) (1.20)
2. Wage gap - - 15.65 11.91
(6.08) (7.39)
The sample consists of 357 stores."""
PRINTED = """| Variable | (i) | (ii) | (iii) | (iv) |
|---|---|---|---|---|
| 1. State dummy | 2.33 (1.19) | 2.30 (1.20) |  |  |
| 2. Wage gap |  |  | 15.65 (6.08) | 11.98 (7.42) |
| 3. Error of regression | 8.79 | 8.78 | 8.76 | 8.75 |
The sample consists of 357 stores."""


def test_near_misses_in_a_table_are_drafted_beside_what_agrees():
    claims = suggestions(TABLE, PRINTED).claims
    assert [s.claim.expected_value for s in claims if s.agrees] == [
        *("2.33", "2.30", "1.19", "1.20", "15.65", "6.08")
    ]
    missed = {
        s.claim.name: (s.claim.expected_value, str(s.observed)) for s in claims if not s.agrees
    }
    assert missed == {"wage-gap-iv": ("11.91", "11.98"), "wage-gap-iv-bracketed": ("7.39", "7.42")}
    assert {s.claim.paper_page for s in claims} == {2}
    assert "Wage gap - - 15.65 11.91" in claims[5].quote


def test_a_far_miss_is_drafted_when_its_cell_is_beyond_doubt():
    assert drafted("Ours 81.27 64.15 93.48", "ours 81.27 64.15 12.5")[-1] == ("93.48", 12.5)


def test_a_miss_is_drafted_from_its_words_when_nothing_agrees():
    text = (
        "Cora | Acc: 81.0 % | 0.13s\nCiteseer | Acc: 71.9 % | 0.14s\nPubmed | Acc: 72.4 % | 0.29s"
    )
    log = "Validation Accuracy: 0.7190 Test Accuracy: 0.7120\ntotal: 0.14s"
    assert drafted(text, log, command="python run.py --dataset citeseer") == [("71.9", 71.2)]


def test_another_methods_row_is_not_held_against_the_run():
    text = "Baseline | Acc: 78.9 %\nOurs | Acc: 81.3 %\nOracle | Acc: 83.0 %"
    assert drafted(text, "Validation Accuracy: 0.796 Test Accuracy: 0.8130") == [("81.3", 81.3)]


def test_the_value_a_paper_repeats_wins_over_a_closer_one():
    text = "The fitted alpha is 2.273.\fAs above, alpha 2.273.\fOn other data alpha 2.219."
    assert drafted(text, "alpha 2.2027") == [("2.273", 2.2027)]


def test_a_step_of_training_that_passes_through_the_published_value_is_not_picked():
    log = "".join(f"epoch {n} accuracy {0.805 + n / 1000:.3f}\n" for n in range(20))
    [only] = suggestions("We reach an accuracy of 81.5%.", log).claims
    assert (only.observed, only.claim.read.occurrence) == (Decimal("82.4"), "last")


def test_a_readme_that_shows_other_settings_too_gives_only_the_line_that_ran():
    line = "On average you got {} points per season."
    log = "".join(f"In {y}, you got {600 + y % 13}.5 points.\n" for y in range(1920, 2021))
    text = f"{line.format('648.24')}\nWith another setting:\n{line.format('603.42')}"
    assert drafted(text, log + line.format("648.24")) == [("648.24", 648.24)]


def test_keys_printed_in_another_order_are_paired_by_name():
    text = "A fine book {'pos': 0.363, 'compound': 0.4317, 'neg': 0.21}"
    log = "A fine book {'neg': 0.21, 'pos': 0.122, 'compound': 0.4317}"
    assert drafted(text, log) == [("0.363", 0.122), ("0.4317", 0.4317), ("0.21", 0.21)]


@pytest.mark.parametrize(
    "line",
    [
        "Data from the survey of 1994",
        "The sample has 3571 stores",
        "Significance level alpha = 0.05",
        "The effect is significant, p < 0.001",
        "Results are in Table 4.12",
        "Training took 12.47 s",
        "Elapsed time: 12.47",
        "With learning rate 0.0325",
        "Confidence interval at 95%",
        "See https://example.org/abs/1902.07153",
        "3.2 Main results",
    ],
)
def test_coincidences_do_not_become_claims(line):
    assert drafted(line, line) == []


def test_what_the_command_passes_in_is_not_claimed_as_a_result():
    assert drafted("prior 0.3125", "prior 0.3125", command="python a.py --prior=0.3125") == []


@pytest.mark.parametrize("joint", [",", "±", "/"])
def test_numbers_that_share_a_token_are_each_read(joint):
    line = "bounds=" + joint.join(["0.1683", "0.2974", "0.3571"])
    assert [value for _, value in drafted(line, line)] == [0.1683, 0.2974, 0.3571]


def test_a_short_number_among_many_is_taken_for_chance():
    text = "\n".join(
        f"Item {'abcdefghij'[n % 10] * 3} weighs {n / 10 + 1.1:.1f}" for n in range(80)
    )
    assert drafted(text, "residual 4.31\nspread 7.68") == []


RESULTS = "Our model reaches an accuracy of 92.4% and an F1 of 0.871."
NOTEBOOK = {
    "cells": [{"outputs": [{"output_type": "stream", "text": "accuracy 0.9241 f1 0.8712"}]}]
}


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("stderr", "\x1b[32maccuracy=0.9241\x1b[0m, f1=0.8712\r\n", {"stream": "stderr"}),
        (
            "m.json",
            '{"a/b": {"accuracy": 0.9241, "f1": 0.8712}}',
            {"json_pointer": "/a~1b/accuracy"},
        ),
        (
            "m.jsonl",
            '{"epoch": 1, "accuracy": 0.924}\n{"epoch": 2, "accuracy": 0.9241, "f1": 0.8712}',
            {"json_pointer": "/-/accuracy"},
        ),
        (
            "m.csv",
            "\ufeffScores\r\nmodel;accuracy;f1\r\n\r\nbase;0,61;0,52\r\nours;0,9241;0,8712\r\n",
            {"column": "accuracy", "row": {"model": "ours"}},
        ),
        ("m.csv", "model,accuracy,f1\nours,0.9241 ± 0.002,0.8712 ± 0.003\n", {"file": "m.csv"}),
        (
            "m.md",
            "| model | accuracy | f1 |\n|-|-|-|\n| ours | 0.9241 | 0.8712 |",
            {"file": "m.md"},
        ),
        ("m.txt", "{'accuracy': np.float64(0.9241), 'f1': np.float64(0.8712)}", {"file": "m.txt"}),
        ("m.ipynb", json.dumps(NOTEBOOK), {"file": "m.ipynb"}),
    ],
)
def test_every_kind_of_output_is_matched(name, content, read):
    accuracy, f1 = suggestions(RESULTS, files={name: content}).claims
    assert (accuracy.observed, f1.observed) == (Decimal("92.41"), Decimal("0.8712"))
    assert (accuracy.claim.scale, f1.claim.scale) == ("100", "1")
    assert accuracy.claim.read.model_dump().items() >= read.items()


def test_a_number_both_printed_and_saved_is_claimed_once():
    files = {"m.json": '{"accuracy": 0.92413, "f1": 0.87121}'}
    assert len(drafted(RESULTS, "accuracy 0.9241 f1 0.8712", files)) == 2


def test_patterns_survive_other_values_and_other_timings():
    def log(clock, seconds, first, second):
        return (
            f"[{clock}] Cora\n[{clock}] done in {seconds} s, accuracy {first}\n"
            f"[{clock}] Pubmed\n[{clock}] done in {seconds} s, accuracy {second}\n"
        )

    text = "Cora accuracy 0.8127\nPubmed accuracy 0.7893"
    claims = suggestions(text, log("10:02:59", "3", "0.8127", "0.7893")).claims
    again = Output("stdout", log("9:15:00", "114.2", "-1e-3", "12.5").encode())
    assert [again.number(s.claim.read) for s in claims] == [Decimal("-0.001"), Decimal("12.5")]


def test_no_pattern_leans_on_another_result():
    def log(*values):
        block = "== {} classifier ==\nIn class: {}% / {}%\nRule achieved: {}%\n"
        return block.format("Plain", *values[:3]) + block.format("Fair", *values[3:])

    claims = suggestions(log(33, 70, 48, 51, 53, 90), log(33, 70, 48, 51, 53, 90)).claims
    again = Output("stdout", log(1, 2, 3, 4, 5, 6).encode())
    assert [again.number(s.claim.read) for s in claims] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "label", ["Accuracy (40% noise):", "debt[30-60%]", "Above 70%", "k=250", "65%: mean ="]
)
def test_a_number_in_a_rows_name_is_no_claim(label):
    assert drafted(f"{label} 0.6034", f"{label} 0.6034") == [("0.6034", 0.6034)]


def test_the_cells_of_a_bare_matrix_are_named_and_read_by_their_place():
    text = "Upper bounds\n[[ 0.541  1.523]\n [ 2.094 13.425]]\n"
    text += "Ratios\n[[ 0.981  0.874]\n [ 0.692  0.663]]"
    claims = {s.claim.name: s.claim for s in suggestions(text, text).claims}
    assert len(claims) == 8
    other = Output("stdout", text.replace(" 0.692", "10.5").replace("0.663", "-7.25").encode())
    assert other.number(claims["ratios-row-2-column-2"].read) == Decimal("-7.25")


def test_a_round_result_is_not_mistaken_for_a_confidence_level():
    assert drafted("Test accuracy: 0.97", "Test accuracy: 0.95") == [("0.97", 0.95)]


def test_a_log_that_was_cut_is_read_from_its_end():
    head, tail = b"starting\n" * 5, b"working\nstill working\nfinal accuracy 0.9241\n"
    cut = Cut(head_bytes=len(head), tail_bytes=len(tail))
    output = Output("stdout", head + b"[cut]\n" + tail, cut)
    [only] = suggest(paper(RESULTS), [output], []).claims
    assert output.number(only.claim.read) == Decimal("0.9241")


@pytest.mark.parametrize(("log", "value"), [("kappa: 0.4412", "0.44"), ("sets found:  2", "2")])
def test_with_nothing_matched_the_last_numbers_are_offered_ready_to_fill_in(log, value):
    found = suggestions("No numbers here.", log)
    text = writing.draft_text({}, found, [], [])
    assert documents.load(text) == {"claims": None}
    filled = text.replace("  # - ", "  - ").replace("  #   ", "    ").replace("''", value)
    [claim] = map(Claim.model_validate, documents.load(filled)["claims"])
    assert claim.accepts(Output("stdout", log.encode()).number(claim.read))


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=30)
HOSTILE = st.lists(
    TEXT
    | st.sampled_from(["\nmode: repair\n", "\u2028x: 1", "\x85", "'", '"', " #", "(", "\\", "{"]),
    max_size=4,
).map("".join)


@settings(max_examples=150)
@given(HOSTILE, HOSTILE, HOSTILE)
def test_any_words_stay_text_and_every_claim_reads_what_was_seen(label, prose, argument):
    log = f"{label} score 0.73519 {prose}"
    found = suggestions(f"{prose} score 0.73519 {label}", log)
    document = {"title": label, "execution": {"run_argv": [argument], "env": {"A": prose}}}
    loaded = documents.load(writing.draft_text(document, found, [prose], [label]))
    claims = [Claim.model_validate(claim) for claim in loaded.pop("claims") or []]
    assert len(loaded.pop("drafted_claims", [])) == len(claims)
    assert loaded == document
    assert claims == [suggestion.claim for suggestion in found.claims]
    for claim, suggestion in zip(claims, found.claims, strict=True):
        assert Output("stdout", log.encode()).number(claim.read) == suggestion.observed
        assert claim.expected_value not in claim.read.pattern.replace("\\", "")
