import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.answers.bibtex import bibtex
from studio.answers.drafts import tidied
from studio.answers.report import Report
from studio.log.entries import RunCreated
from studio.log.state import RunState
from studio.teams.levels import team_for
from tests.studio.servers import article, reviewer
from tests.studio.world import GROWTH, HARVEST

pytestmark = pytest.mark.once


@pytest.fixture
def says(world):
    """Q1 is on growth and Q2 on the harvest; the writer says what it is given."""

    def says(text, level="quick", **options):
        quotes = [{"source": "S1", "text": quote} for quote in (GROWTH, HARVEST)]
        world.model.always |= {"researcher": {"quotes": quotes}, "writer": text}
        return world.ask(level, **options)

    return says


def verdicts(run):
    return [sentence["verdict"] for sentence in run["sentences"]]


def test_only_words_that_stand_in_a_snapshot_become_notes(world):
    texts = [GROWTH.replace("60", "90"), "kelp", HARVEST]
    world.model.always["researcher"] = {
        "quotes": [{"source": "S7", "text": text} for text in texts]
    }
    run = world.ask()
    assert len(world.logged("quote.refused")) == 2
    assert "90" not in world.model.asked("writer")[0].prompt
    [cited] = [source for source in run["sources"] if source["cited"]]
    assert (cited["title"], cited["quotes"]) == ("Harvest", [HARVEST])


def test_references_are_numbered_by_code_in_order_of_use(says, world):
    run = says(f"{HARVEST}.[q2] {GROWTH}【Q1】. Farms harvested kelp, and kelp grows [Q1, Q2].")
    assert (
        f"{HARVEST}.[1] {GROWTH}[2]. Farms harvested kelp, and kelp grows [1][2]." in run["answer"]
    )
    assert run["answer"].endswith(
        f"[1] Harvest. <{world.pages[1]}>\n\n[2] Growth. <{world.pages[0]}>"
    )
    assert [sentence["sources"] for sentence in run["sentences"]] == [[1], [2], [1, 2]]


def test_a_source_that_was_not_read_cannot_be_cited(says):
    run = says(
        f"{GROWTH} [Q1]. Kelp sings [Q9]. Kelp dances [1]. See [this](https://made.up/a) or "
        "https://made.up/b ![x](https://made.up/c.png) <img src=//made.up/d>.\n\n"
        "## References\n\n1. Made Up (2020).\n[2]: https://made.up/e",
        level="verified",
    )
    assert verdicts(run) == ["supported", "unsupported", "unsupported"]
    assert "Kelp sings. **[unsupported]** Kelp dances. **[unsupported]**" in run["answer"]
    assert not re.search("https://made|Made Up|<img", run["answer"])
    assert [source["title"] for source in run["sources"] if source["cited"]] == ["Growth"]


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        (f"{GROWTH.replace('60', '90')} [Q1].", "90"),
        (f"{HARVEST} [Q1].", "stands in “Harvest”"),
        ("Kelp covers 73% of the coast.", "no citation"),
    ],
)
def test_a_reviewer_cannot_pass_a_figure_that_code_disputes(says, sentence, reason):
    run = says(sentence, level="verified")
    assert verdicts(run) == ["unsupported"]
    assert reason in " ".join(run["sentences"][0]["reasons"])
    assert "**[unsupported]**" in run["answer"]


def test_code_objects_to_wording_and_only_a_reviewer_can_overrule_that(says):
    sentence = "Norwegian volcanoes poison migrating dolphins through acidic eruptions [Q1]."
    assert verdicts(says(sentence)) == ["unsupported"]
    assert verdicts(says(sentence, level="verified")) == ["supported"]


def test_headings_and_a_summary_of_quoted_figures_need_no_citation(says):
    run = says(f"In short: 60 centimetres.\n\n## 7. Growth\n\n**8) Detail**\n\n{GROWTH} [Q1].")
    assert verdicts(run) == ["unchecked"]


def test_a_mark_in_a_table_stays_inside_the_row(says):
    run = says("| Plant | Growth |\n|---|---|\n| Giant kelp | 90 centimetres [Q1] |")
    assert "| Giant kelp | 90 centimetres [1] **[unsupported]** |" in run["answer"]


def test_fewer_than_two_pages_warn_whatever_the_writer_says(says, world):
    world.finds(world.pages[0])
    run = says(f"{GROWTH} [Q1].", level="verified")
    assert "unverified" in world.model.asked("writer")[0].prompt
    assert run["answer"].startswith("> **Warning:** This answer is unverified")
    assert "% Warning: This answer is unverified" in bibtex(Report(world.run.id))


def test_an_answer_that_cites_nothing_is_sent_back_and_never_counts_as_checked(says, world):
    run = says("Kelp grows fast.", level="verified")
    assert len(world.model.asked("writer")) == 3
    assert run["status"] == "DEGRADED"
    assert "cites no source" in run["answer"]
    assert "not fact-checked" in run["answer"]


def test_a_chinese_answer_is_checked_against_english_pages_by_value(says, world):
    run = says(
        "2019年养殖场收获了3500万吨海带[Q2]。巨藻在冷水中每天最多生长六十厘米[Q1]。2019年的产量是3.5亿吨[Q2]。",
        level="verified",
        question="海带长得有多快？产量是多少？",
    )
    assert verdicts(run) == ["supported", "supported", "unsupported"]
    assert HARVEST in world.model.asked("reviewer")[0].prompt
    assert "3.5亿吨[1]。 **[来源不支持 unsupported]**" in run["answer"]
    assert "## 参考文献" in run["answer"]


def test_an_answer_in_another_language_is_asked_for_again_and_else_flagged(says, world):
    world.model.script["writer"] = [f"{GROWTH} [Q1]."]
    chinese = "巨藻在冷水中每天最多可以生长60厘米，是生长很快的海藻[Q1]。"
    assert "巨藻" in says(chinese, question="巨藻长得有多快？")["answer"]
    assert "not in the language" in says(chinese)["answer"]
    assert (
        "not in the language" not in says(f"{GROWTH} [Q1].", question="What is 巨藻 for?")["answer"]
    )


def test_titles_stay_text_in_markdown_and_bibtex(says, world):
    title = r"R&amp;D 100% {open \input [x](y) @misc"
    world.web.serve("/growth", article(title, f"{GROWTH}."))
    run = says(f"{GROWTH.replace('60', '90')} @home [Q1].")
    assert r"\[x\](y)" in run["answer"]
    comments, entry = bibtex(Report(world.run.id)).split("\n\n")
    assert "% Unsupported: Giant kelp grows by 90" in comments
    assert "@" not in comments
    assert r"R\&D 100\% \textbraceleft{}open \textbackslash{}input" in entry
    assert f"url = {{{world.pages[0]}}}" in entry
    assert entry.count("{") == entry.count("}")


PIECES = [
    "[",
    "]",
    "(",
    ")",
    "!",
    "Q1",
    "1",
    ", ",
    "-",
    "https://made.up",
    "<",
    "a",
    " ",
    "\n",
    "【",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_link_tag_or_number_of_the_writers_own_survives(reply):
    state = RunState()
    state.apply(RunCreated(question="?", team=team_for("quick"), max_cost_usd=1, max_seconds=1))
    assert not re.search(r"https://made|\]\(|<[A-Za-z!]|\[1\]", tidied(reply, state))


def test_dropping_the_citation_does_not_mend_a_rejected_sentence(says, world):
    world.model.always["reviewer"] = lambda call: reviewer(call, rejecting="cures")
    world.model.script["writer"] = [f"{GROWTH} [Q1]. Kelp cures cancer [Q2]."]
    run = says(f"{GROWTH} [Q1]. Kelp cures cancer. It is tasty.", level="verified")
    assert "Kelp cures cancer. **[unsupported]**" in run["answer"]
    assert "cite nothing, and so were not checked: 1." in run["answer"]


def test_each_clause_answers_to_its_own_source(says, world):
    run = says(f"{GROWTH} [Q2] and {HARVEST} [Q1]. {GROWTH} [Q1] and {HARVEST} [Q2].", "verified")
    assert verdicts(run) == ["unsupported", "supported"]
    assert "to “Growth” alone" in world.model.asked("reviewer")[0].prompt
    assert "“Harvest” is cited, but" in says(f"{GROWTH} [Q1][Q2].")["sentences"][0]["reasons"][0]


def test_nothing_that_looks_like_a_citation_goes_unchecked(says):
    forms = [r"\[1\]", "［1］", "[Source 1]", "[1, p. 2]", "(Q2)", "[Q1 and Q2]", "[Q1; p. 2]"]
    text = " ".join(f"Norwegian volcanoes poison dolphins {form}." for form in forms)
    hidden = "\n\n```\nKelp cures cancer [1].\n```\n\n> ```\n\nKelp sings [Q9]."
    assert verdicts(says(text + hidden)) == ["unsupported"] * 9


def test_the_tidier_keeps_what_is_part_of_the_answer(says):
    kept = f"Scores lie in [1, 5] (Q3 2020).\n\n```\nx = a[1]\n```\n\n## Sources\n\n{GROWTH}"
    answer = says(f"{kept} [Q1].\n\n## Further reading\n\n- Made Up, a book")["answer"]
    assert all(part in answer for part in ("in [1, 5] (Q3 2020)", "x = a[1]", f"{GROWTH} [1]"))
    assert "Made Up" not in answer


@pytest.mark.parametrize(
    "sentence",
    [
        f"{GROWTH.replace('centimetres', 'metres')} [Q1].",
        f"{GROWTH.replace('a day', 'a year')} [Q1].",
        "巨藻在冷水中每天生长六十米[Q1]。",
        "Kelp grows 35 million centimetres a day.",
        "Kelp grows to ninety metres.",
    ],
)
def test_a_figure_in_another_unit_is_marked_whatever_the_reviewer_says(says, sentence):
    assert verdicts(says(sentence, level="verified")) == ["unsupported"]


def test_a_quote_cannot_be_cut_out_of_its_denial(world):
    myth = "It is a myth that kelp extract cures lung cancer in adults, doctors say."
    world.web.serve("/growth", article("Growth", f"Kelp is a weed. {myth} It is brown."))
    fragment = {"source": "S1", "text": "kelp extract cures lung cancer"}
    world.model.always["researcher"] = {"quotes": [fragment]}
    run = world.ask()
    assert [quote["text"] for quote in world.logged("quote.noted")] == [myth]
    assert "unverified" in run["warnings"][0]


def test_an_address_in_the_question_that_was_not_read_is_named(world):
    run = world.ask(question=f"What does {world.web.url}/gone say about kelp?")
    assert run["status"] == "DEGRADED"
    assert any("/gone from the question was not read" in warning for warning in run["warnings"])
