"""The words around a number: what they say it is, and whether it can be a result at all."""

import re
from decimal import Decimal
from functools import lru_cache

_MARKUP = re.compile(r"<su[pb]>.{0,20}?</su[pb]>|</?[a-z]+>|np\.float\d+|tensor\(|array\(")
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|[^\W\d_a-zA-Z]+")
_FILLER = """
    a an and are as at be by for from has have in is it its of on or our that the this to was we
    were will with would your py python
"""
_FILLERS = set(_FILLER.split())
_SHORT_FORMS = {
    "acc": "accuracy",
    "avg": "mean",
    "average": "mean",
    "coef": "coefficient",
    "err": "error",
    "val": "validation",
    "dev": "validation",
    "std": "standard",
    "α": "alpha",
    "β": "beta",
}

_UNITS = r"[mµun]?s|secs?|seconds?|mins?|minutes?|h|hrs?|it/s|s/it|[kmg]i?b"
_TIME = r"time|elapsed|took|duration|runtime|seconds|secs?|ms|eta|timestamp|speed|throughput"
_SETTING = r"lr|learning.rate|seed|dropout|weight.decay|batch.size|tolerance|version"
_REFERENCE = (
    r"tables?|tab|figures?|figs?|sections?|sec|eqs?|equations?|appendix|chapter|theorem|lemma"
    r"|pp|pages?|vol|arxiv|doi|python|cuda|ubuntu|epoch|line"
)
_NOT_A_RESULT_AFTER = re.compile(
    rf"(?:(?<![a-z])(?:{_TIME}|{_SETTING})(?:[ _]\(?(?:{_UNITS})\)?)?[\s:='\"]*"
    rf"|\b(?:{_REFERENCE})\.?[ :~]?\(?|§ ?|(?:://|www\.|==|>=)\S*|\d:)\Z",
    re.IGNORECASE,
)
_NOT_A_RESULT_BEFORE = re.compile(rf" ?(?:{_UNITS})(?![\w.]\w|\w)|:\d|%\||px", re.IGNORECASE)
_NOT_A_RESULT_NAME = re.compile(rf"(?<![a-z])(?:{_TIME}|{_SETTING})(?![a-z])", re.IGNORECASE)
# Significance levels and their like, which nearly every paper and program prints.
_CUSTOMARY = set(map(Decimal, ["0.001", "0.01", "0.025", "0.05", "0.975"]))
_ROUND = set(map(Decimal, ["0.1", "0.9", "0.95", "0.99"]))
_OF_A_LEVEL = re.compile(r"\bci\b|conf|credib|interval|level|signif|alpha|α|[<>≤≥]", re.IGNORECASE)
COUNTER = re.compile(r"(?<![a-z])(?:epochs?|iter(?:ation)?s?|steps?|batch)(?![a-z])", re.IGNORECASE)


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[str, ...]:
    found = (word.lower() for word in _WORD.findall(_MARKUP.sub(" ", text)))
    return tuple(word for word in found if word not in _FILLERS)


@lru_cache(maxsize=1 << 16)
def stems(text: str) -> tuple[str, ...]:
    """Cut short, so that `Acc`, `accuracy` and `accuracies` meet."""
    return tuple(_SHORT_FORMS.get(word, word)[:5] for word in words(text))


def is_plain_prose(label: str) -> bool:
    """A sentence's words, with no name among them that might be another method's or data set's."""
    found = _WORD.findall(label)[-8:]
    fillers = [word for word in found if word.lower() in _FILLERS]
    return bool(fillers) and all(word.islower() or word in fillers for word in found[:-1])


def is_whole(value: Decimal) -> bool:
    return value.as_tuple().exponent == 0


def is_small_count_or_year(value: Decimal) -> bool:
    return is_whole(value) and (abs(value) < 100 or 1800 <= value <= 2100)


def is_customary(value: Decimal, percent: bool, nearby: str) -> bool:
    share = value / 100 if percent else value
    if share in _CUSTOMARY and not percent:
        return True
    return (share in _CUSTOMARY or share in _ROUND) and bool(_OF_A_LEVEL.search(nearby))


def is_incidental(before: str, after: str) -> bool:
    """A timing, a setting, a version, or the number of a table."""
    return bool(
        _NOT_A_RESULT_BEFORE.match(after) or (before.strip() and _NOT_A_RESULT_AFTER.search(before))
    )


def names_no_result(key: str) -> bool:
    """The same for a JSON key or a column's header."""
    return bool(_NOT_A_RESULT_NAME.search(key))
