import re
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from pydantic import ValidationError

from missions.environments import periods
from missions.environments.request import Environment, checked_requirement


def test_python_3_10_keeps_its_zero_and_a_float_is_refused():
    assert Environment(python=Decimal("3.10")).python == "3.10"
    with pytest.raises(ValidationError, match="not a Python"):
        Environment(python=3.10)


@pytest.mark.parametrize(
    "text", ["2021-04-03", "2021/4/3", "3 April 2021", "Apr 3, 2021", "2021-04-03T10:00:00Z"]
)
def test_a_date_may_be_spelled_in_any_unambiguous_way(text):
    assert Environment(as_of=text).as_of == date(2021, 4, 3)


@pytest.mark.parametrize("text", ["03/04/2021", "2021", "2021-04", "yesterday", "2021-13-01", 2021])
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(ValidationError):
        Environment(as_of=text)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("--index-url=x", "option"),
        ("-e .", "option"),
        ("numpy --no-binary :all:", "option"),
        ("./vendor", "local path"),
        ("/etc/passwd", "local path"),
        ("numpy-1.0-py3-none-any.whl", "local path"),
        ("git+https://example.org/x.git", "URL"),
        ("numpy @ file:///tmp/x", "URL"),
        ("numpy\n--pre", "not a requirement"),
        ("numpy; os_name == '${HOME}'", "not a requirement"),
    ],
)
def test_only_names_on_an_index_are_requirements(text, named):
    with pytest.raises(ValidationError, match=named):
        Environment(requirements=[text])


@given(st.text("ab1 .-=<>;[]@/\n#'\"", max_size=14))
def test_whatever_is_accepted_is_one_named_requirement(text):
    try:
        accepted = checked_requirement(text)
    except ValueError:
        return
    assert Requirement(accepted).url is None
    assert not re.search(r"^\W|[\n#/]| -", accepted)


@pytest.mark.parametrize(
    ("day", "first"),
    [
        (date(2013, 4, 18), ["2.7", "3.6"]),
        (date(2017, 3, 1), ["3.6", "3.7"]),
        (date(2020, 11, 1), ["3.8", "3.7"]),
        (date(2021, 6, 1), ["3.9", "3.8"]),
    ],
)
def test_the_python_of_a_day_is_the_newest_then_in_wide_use(day, first):
    assert periods.in_order(["3.11", "2.7", "3.9", "3.6", "3.7", "3.8"], day)[:2] == first
