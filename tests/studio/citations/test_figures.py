import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.citations.figures import find_figures
from studio.citations.values import borne_out


def agrees(claim, source):
    claimed = [figure for figure in find_figures(claim) if not figure.incidental]
    assert claimed
    return all(borne_out(figure, find_figures(source)) for figure in claimed)


def pairs(table):
    return [tuple(line.strip().split(" | ")) for line in table.strip().splitlines()]


SAME = """
    1,234,567 | 1234567
    1234567 | 1 234 567
    1234.5 | 1.234,5
    3.5 | 3,5
    1.2 million | 1,200,000
    120万 | 1.2 million
    3.5亿 | 350 million
    1.3万亿 | $1.3 trillion
    一百二十万 | 1.2M
    三万五 | 35,000
    百分之三十五 | 35 percent
    百分之三点五 | 3.5%
    ３５％ | 35 per cent
    八成 | 80%
    三分之一 | 33%
    two hundred and forty-one | 241
    12 | a dozen
    $5bn | five billion dollars
    500,000 | half a million
    7 billion | 7B
    81% | 0.81
    0.81 | 81%
    81.0% | accuracy (%): 81.0
    0.0001 | 1e-4
    300 million | 3×10⁸
    32% | 31.6%
    3.2 million | 3,249,000
    12,000 | 12,034
    about 40% | 42%
    over 1,100 | 1,156
    up to 60 | up to 60
    up to 60 | 58
    under 90 | 60
    more than 2,000 | 2,056
    100多万 | 1.1 million
    fewer than 50 | 47
    two-thirds | 67%
    3 million | 3 to 5 million
    21st | twenty-first
    March 1, 2017 | 2017-03-01
    2017年3月1日 | 1 March 2017
    二〇一七年三月 | March 2017
    March 2017 | 3/1/2017
    2 November 2004 | Posted in 2004. It came out on Nov. 2.
    2017 | the 2016–17 season
    the 1990s | 1994
    20世纪90年代 | the 1990s
"""
DIFFERENT = """
    15 | 15.3%
    15.3 | 115.3
    1,234 | 1.234
    1.2 million | 1.2 billion
    12万 | 1.2 million
    3.5亿 | 3.5 billion
    40% | 42%
    31% | 31.6%
    3.21 million | 3,249,000
    2 million | 2.4 million
    about 100 | 140
    over 50 | 49
    up to 90 | up to 60
    up to 90 | 60
    up to 60 | up to 90
    at most 90 | at most 60
    at least 90 | at least 60
    up to 60 | over 60
    over 50 | under 50
    over 10 | 9,000
    2020 | 2021
    2000 | 2,040
    two-thirds | 40%
    GPT-4 | GPT-3
    100 | H100
    March 1, 2017 | March 1, 2018, and 2017
    March 1, 2017 | March 11, 2017
    April 2017 | March 2017
    the 1990s | 2001
    12 | May 12
"""


@pytest.mark.parametrize(("claim", "source"), pairs(SAME))
def test_one_value_in_two_spellings_agrees(claim, source):
    assert agrees(claim, source)


@pytest.mark.parametrize(("claim", "source"), pairs(DIFFERENT))
def test_another_value_does_not(claim, source):
    assert not agrees(claim, source)


@pytest.mark.parametrize(
    "text", ["one of the first", "the second half", "both may march", "十分一般", "四川的三星"]
)
def test_words_that_only_look_like_figures_need_no_support(text):
    assert all(figure.incidental for figure in find_figures(text))


@given(st.integers(1, 10**12).filter(lambda n: n % 10))
def test_separators_never_matter_and_the_last_digit_always_does(number):
    assert agrees(f"{number:,} cells", f"{number} cells")
    assert not agrees(f"{number:,} cells", f"{number + 1:,} cells")
