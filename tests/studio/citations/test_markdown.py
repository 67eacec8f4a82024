import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.citations.markdown import markdown_claims

A, B = "https://example.org/a", "https://example.org/b"


def cited(markdown):
    claims, _ = markdown_claims(markdown)
    return [(claim.text, [each.address for each in claim.references]) for claim in claims]


@pytest.mark.parametrize(
    "markdown",
    [
        f"Bees [see]({A}) [colour]({B}).",
        f"Bees see colour ([Frisch, 1914]({A}); [Nature]({B})).",
        f"Bees see colour. [Nature]({A}) [Science]({B})",
        f"Bees **see** colour [[1]]({A})[[2]]({B}).",
        f"Bees see colour ({A}, <{B}>).",
        f'Bees <a href="{A}">see</a> colour [source]({B}).',
        f"Bees [see][x] [colour].\n\n[x]: {A}\n[colour]: {B}",
        f"Bees see colour.[1][2]\n\n[1]: {A}\n[2]: {B}",
        f"Bees see colour [1, 2].\n\n[1]: {A}\n[2]: {B}",
        f"Bees see colour.[^a][^b]\n\n[^a]: Frisch. {A}.\n[^b]: [Nature]({B})",
        f"Bees see colour [1–2].\n\n## References\n\n1. Frisch. {A}\n2. [Nature]({B})",
        f"Bees see colour [1][2].\n\n1. {A}\n1. {B}",
        f"Bees see colour [1][2].\r\n\r\nSources:\r\n[1] Frisch, {A}\r\n[2] <{B}>",
        f"Bees see colour【1】【2】.\n\n**参考文献**\n\n- [1] 蜜蜂 {A}。\n- [2] {B}",
        f"Bees see colour.<sup>[1](#r1)</sup><sup>2</sup>\n\n# Notes\n1. {A}\n2. {B}",
        f"---\ntitle: x\n---\n> - Bees see\n>   colour [1]({A}) [2]({B}).",
    ],
)
def test_every_way_of_citing_gives_the_same_claim(markdown):
    assert cited(markdown) == [("Bees see colour.", [A, B])]


def test_each_sentence_has_its_own_sources_and_line():
    claims, uncited = markdown_claims(f"# T\n\nOne.[1]({A}) None.\nTwo [2]({B}).")
    assert [(c.line, c.text, c.references[0].address) for c in claims] == [
        (3, "One.", A),
        (4, "Two.", B),
    ]
    assert uncited == 1


def test_a_table_row_is_one_claim():
    assert cited(f"|a|b|c|\n|-|-|-|\n|Oslo|12|[1]({A})|") == [("Oslo | 12", [A])]


def test_a_marker_on_a_line_of_its_own_cites_the_sentence_before():
    assert cited(f"Bees see.\n[1]({A})") == [("Bees see.", [A])]


@pytest.mark.parametrize("marker", ["[7]", "[^lost]", "[here][lost]", "[1]"])
def test_a_citation_that_leads_nowhere_is_kept(marker):
    [(_, addresses)] = cited(f"Bees see {marker}.\n\n## References\n1. A book, 1914.")
    assert addresses == [None]


def test_dois_and_arxiv_numbers_are_addresses():
    [(_, found)] = cited("Yes [1, 2].\n\n1. A. doi:10.1000/x.1.\n2. B. arXiv:1706.03762")
    assert found == ["https://doi.org/10.1000/x.1", "https://arxiv.org/pdf/1706.03762"]


def test_code_images_intervals_and_inner_links_cite_nothing():
    assert cited(f"`x[1]` is in [0, 1], ![plot]({A}) [above](#top).\n\n```\n{A} [1]\n```") == []


def test_claims_after_the_references_are_still_checked():
    assert cited(f"## Sources\n\nBees [see]({A}) colour.") == [("Bees see colour.", [A])]


PIECES = [
    *("[1]", "[^a]", "[^a]: ", "[1]: ", "[x](", "[", "]", "(", ")", A, " ", "\n", "\n\n", "1. "),
    *("Bees. ", "|", "|-|\n", "`", "<a href='b'>", "</a>", "# Sources\n", "\ufffc", "&#xfffc;"),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_markdown_gives_claims_that_cite_something(markdown):
    assert all(text and addresses for text, addresses in cited(markdown))
