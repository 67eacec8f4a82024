from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.citations.check import Source, check_claim
from studio.citations.quotes import find_quote

CASES = yaml.safe_load(Path(__file__).with_name("paraphrases.yaml").read_text(encoding="utf-8"))
FILLER = "".join(f"Gardeners water plot {n} and then weed the borders.\n" for n in range(300, 700))
PAGE = FILLER + "The company sold 1.2 million cars and earned $350 million.\n" + FILLER


def check(claim, text):
    return check_claim(claim, [Source("page", text)])


def cases(kind):
    return [(claim, case["source"]) for case in CASES for claim in case[kind]]


def test_faithful_paraphrases_are_seldom_objected_to():
    findings = [check(*case) for case in cases("faithful")]
    assert not any(finding.disputes_figure for finding in findings)
    assert sum(finding.verdict == "unsupported" for finding in findings) <= len(findings) / 20


@pytest.mark.parametrize("kind", ["changed", "flipped"])
def test_a_changed_figure_or_a_reversed_statement_is_caught(kind):
    assert [case[0] for case in cases(kind) if check(*case).verdict != "unsupported"] == []


def test_a_claim_credited_to_a_page_on_another_subject_is_caught():
    english = [case for case in CASES if case["source"][0].isascii()]
    findings = [
        check(claim, other["source"])
        for case, other in zip(english, english[1:] + english[:1], strict=True)
        for claim in case["faithful"]
    ]
    assert sum(finding.verdict == "unsupported" for finding in findings) >= 0.9 * len(findings)


def test_code_never_says_supported():
    finding = check("Bees see ultraviolet light.", "Bees see ultraviolet light.")
    assert (finding.verdict, finding.reasons) == ("unchecked", [])
    assert finding.passages == ["Bees see ultraviolet light."]


def test_a_name_that_the_source_lacks_is_given():
    finding = check("The telescope was built in Chile.", "The telescope was built in Peru.")
    assert finding.reasons == ["The cited source does not mention “Chile”."]
    assert not finding.disputes_figure


def test_a_name_may_be_shortened_spelled_out_or_come_from_the_title():
    assert not check("It ships to the United States.", "It ships to the U.S. only.").reasons
    assert not check("The WHO warned of it.", "The World Health Organization warned.").reasons
    assert not check_claim(
        "Prices fell, says Reuters.", [Source("Reuters", "Prices fell.")]
    ).reasons


def test_a_figure_credited_to_the_wrong_source_names_the_right_one():
    cited = Source("Blog", "The company sold many cars.")
    others = [Source("Garden", FILLER + "We have 1,200,000 seeds."), Source("Annual report", PAGE)]
    finding = check_claim("The company sold 1,200,000 cars.", [cited], others)
    assert finding.disputes_figure
    assert finding.reasons == [
        "“1,200,000” is not in the cited passages; it stands in Annual report."
    ]


def test_two_sources_may_each_bear_out_a_part():
    cited = [Source("a", "Oslo has 12 parks."), Source("b", "Bergen has 17 parks.")]
    assert not check_claim("Oslo has 12 parks and Bergen has 17.", cited).reasons


def test_a_figure_far_from_the_subject_does_not_count():
    page = "The company sold many cars.\n" * 150 + FILLER + "We have 120万 seeds."
    assert check("The company sold 1.2 million cars.", page).disputes_figure


def test_a_changed_sign_is_caught():
    finding = check("The correlation with age was 0.3.", "The correlation with age was −0.3.")
    assert finding.reasons == ["Where the sentence has “0.3”, the cited source has “−0.3”."]


@pytest.mark.parametrize("quoted", [True, False])
def test_a_chinese_claim_is_checked_against_an_english_page_by_its_figures(quoted):
    source = Source("page", PAGE, [find_quote(PAGE, "sold 1.2 million cars")] if quoted else [])
    right = check_claim("该公司售出120万辆汽车，盈利3.5亿美元。", [source])
    assert right.verdict == "unchecked"
    assert any("1.2 million cars" in passage for passage in right.passages)
    assert check_claim("该公司售出12万辆汽车。", [source]).disputes_figure


def test_across_languages_the_quote_leads_to_the_passage():
    source = Source("page", PAGE, [find_quote(PAGE, "The company sold")])
    finding = check_claim("该公司的汽车销量可观。", [source])
    assert finding.verdict == "unchecked"
    assert "The company sold" in finding.passages[0]


def test_wording_is_not_compared_between_english_and_german():
    page = "Die Brücke wurde im Jahr 1932 eröffnet und ist mit 503,5 Metern die längste der Stadt."
    assert not check("The bridge opened in 1932 and spans 503.5 metres.", page).reasons
    assert check("The bridge opened in 1933.", page).disputes_figure


def test_a_source_without_text_supports_nothing():
    assert (
        check("Bees see.", " \n").verdict == check_claim("Bees see.", []).verdict == "unsupported"
    )


PIECES = [
    *"019.,-%/ \n万点分之年月十三不",
    "not ",
    "May ",
    "half",
    "a ",
    "million",
    "e9",
    "third",
    "ſix",
    "²",
]


@settings(max_examples=200)
@given(*[st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=15).map("".join)] * 2)
def test_any_text_gets_a_finding_whose_passages_come_from_the_source(claim, text):
    finding = check(claim, text)
    assert (finding.verdict == "unsupported") == bool(finding.reasons)
    assert all(passage in text for passage in finding.passages)
