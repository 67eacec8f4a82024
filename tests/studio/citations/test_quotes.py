import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.citations.quotes import find_quote


@pytest.mark.parametrize(
    ("written", "quote"),
    [
        ("two\n  words", "two words"),
        ("it’s “fine” — really", 'it\'s "fine" - really'),
        ("eﬃcient ﬂow", "efficient flow"),
        ("repro-\nducible work", "reproducible work"),
        ("self-\r\nattention", "self-attention"),
        ("repro\u00adducible", "reproducible"),
        ("增长了 12%，\n达到新高", "增长了12%，达到新高"),
    ],
)
def test_typography_is_forgiven_and_the_span_is_the_pages_own(written, quote):
    page = f"A ﬁrst   line.\n{written} (end)"
    start, end = find_quote(page, quote)
    assert page[start:end] == written


@pytest.mark.parametrize(
    ("page", "quote"),
    [
        ("it rose 15.3%", "it rose 15"),
        ("it rose 15.3%", "3%"),
        ("it cost 1,500", "it cost 1"),
        ("115 people", "15 people"),
        ("was −5 degrees", "5 degrees"),
        ("rate 1e-4", "rate 1e"),
        ("an unsafe drug", "safe drug"),
        ("a non-toxic drug", "toxic drug"),
        ("an un-\nsafe drug", "safe drug"),
        ("it can't work", "it can"),
        ("售出120万辆", "售出120"),
        ("三十五人", "十五人"),
        ("pages 1-5", "pages 15"),
        ("cells 1 5", "cells 15"),
        ("the rapist", "therapist"),
        ("they re-sign today", "they resign today"),
        ("it is not safe", "it is safe"),
        ("It Works", "it works"),
        ("anything", "  "),
    ],
)
def test_nothing_else_is(page, quote):
    assert find_quote(page, quote) is None


def test_a_later_whole_match_is_found():
    assert find_quote("115 people, then 15 people", "15 people") == (17, 26)


WORDS = st.lists(st.text("abﬁé1", min_size=1, max_size=5), min_size=1, max_size=8)


@given(WORDS, WORDS, st.sampled_from([" ", "\n", " \r\n ", "\u00a0"]))
def test_any_run_of_whole_words_is_found_whatever_parts_them(before, words, gap):
    page = gap.join(before + words)
    start, end = find_quote(page, " ".join(words).replace("ﬁ", "fi"))
    assert page[start:end].split() == words
