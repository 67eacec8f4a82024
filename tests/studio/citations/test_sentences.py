import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.citations.sentences import split_sentences


def split(text):
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Li et al. (2020) got 3.5 vs. 2.1, e.g. in Fig. 2.", "J. K. Smith agreed."],
        ["It is sold in the U.S.", "The U.S. Senate objected."],
        ["It rose.[1]", "It fell. [2, 3] [q4]", "It held.[^a]", "Why?"],
        ["It rose. [1](https://example.org/a_(b))", "See [A. B? C](https://example.org)."],
        ['He said "Stop."', "**It did.**", "Run `a. B` now."],
        ["It rose.", "[Nature](https://example.org) says so.", "iPhones sell.", "2020 was odd."],
    ],
)
def test_english_sentences_keep_their_abbreviations_and_markers(sentences):
    assert split(" ".join(sentences)) == sentences


def test_chinese_sentences_need_no_spaces():
    sentences = ["增长了3.5%。[1]", "他说：“真的吗？”", "是的【2】！", "完"]
    assert split("".join(sentences)) == sentences


def test_lists_tables_and_headings_part_sentences_and_code_is_left_out():
    text = (
        "# Title\r\nA wrapped\r\nline\n\n- one\n2. two. Three\n\n"
        "| a. B | c |\n|---|---|\n| d | e [1] |\n```\ncode. Here\n```\n> Quoted."
    )
    assert split(text) == [
        *("Title", "A wrapped\r\nline", "one", "two.", "Three"),
        *("| a. B | c |", "| d | e [1] |", "Quoted."),
    ]


@given(st.text("aB .!?。[]1()\n|#-好"))
def test_spans_are_in_order_and_lose_no_letter(text):
    edges = [edge for span in split_sentences(text) for edge in span]
    assert edges == sorted(edges)
    assert all("".join(split(text)).count(sign) == text.count(sign) for sign in "aB好")
