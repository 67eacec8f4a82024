"""Objections to a claim that has its source's words but says the opposite."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, product

from studio.citations.sentences import split_sentences
from studio.citations.vocabulary import NEGATION, NEGATIVE_IN_SENSE, OPPOSITES, REPORTING
from studio.citations.words import is_han, terms, tokens

_CLAUSE_END = re.compile(
    r"[,;:](?!\d)|[，；：—]| [-–] |(?=\bwithout\b)"
    r"|\b(?:but|while|whereas|although|though|because|and|which)\b"
)
_OPPOSED = {pair for one, other in OPPOSITES for pair in product(tokens(one), tokens(other))}
_SCOPE_WORDS = 6


class _Clause:
    def __init__(self, text: str, sentence: str, sentence_terms: set[str]) -> None:
        self.text, self.sentence, self.sentence_terms = text, sentence, sentence_terms
        asserted, *denied = NEGATION.split(text)
        self.negative = bool(denied)
        self.asserted = terms(asserted)
        after = terms(" ".join(denied))
        self.terms = {*self.asserted, *after}
        # "No evidence that X" denies X.
        self.denied = list(dropwhile(REPORTING.__contains__, after))[:_SCOPE_WORDS]

    def likeness(self, other: "_Clause") -> tuple[int, int]:
        return len(self.terms & other.terms), len(self.sentence_terms & other.sentence_terms)


def polarity_objections(claim: str, evidence: str) -> list[str]:
    asked = set(terms(claim))
    sentences = (evidence[start:end] for start, end in split_sentences(evidence))
    stated = [c for each in sentences if len(asked & set(terms(each))) > 1 for c in _clauses(each)]
    for clause in _clauses(claim):
        related = sorted(
            (other for other in stated if clause.likeness(other)[1] > 1),
            key=clause.likeness,
            reverse=True,
        )
        if other := _contradiction(clause, related) or _without_denial(clause, related):
            sentence = " ".join(other.sentence.split())
            return [f"The cited source seems to say the opposite: “{sentence[:400]}”"]
    return []


def _clauses(sentence: str) -> list[_Clause]:
    whole = set(terms(sentence))
    return [_Clause(part, sentence, whole) for part in _CLAUSE_END.split(sentence)]


def _contradiction(claimed: _Clause, related: list[_Clause]) -> _Clause | None:
    """The clause at odds with the claim, unless one that fits as well takes the claim's side."""
    issues = {other: _issue(claimed, other) for other in related}
    for against, issue in issues.items():
        if issue:
            defended = any(
                _mentions(other.terms, issue)
                and claimed.likeness(other) >= claimed.likeness(against)
                for other in related
                if not issues[other]
            )
            return None if defended else against
    return None


def _without_denial(claimed: _Clause, related: list[_Clause]) -> _Clause | None:
    """The sentence behind a negative claim, if it is negative in no way at all."""
    if not claimed.negative or not related:
        return None
    shared = {other: claimed.likeness(other)[1] for other in related}
    closest = max(shared, key=lambda other: shared[other])
    if shared[closest] < max(len(claimed.sentence_terms) / 3, 3):
        return None
    near = {other.sentence for other in related if shared[other] >= shared[closest] - 1}
    near.add(related[0].sentence)
    if any(NEGATION.search(text) or NEGATIVE_IN_SENSE.search(text) for text in near):
        return None
    return closest


def _issue(claimed: _Clause, stated: _Clause) -> list[str]:
    """The words that the two clauses disagree about, if they do."""
    if claimed.negative and stated.negative:
        return []
    if claimed.negative:
        return claimed.denied if _denies(claimed, stated) else []
    if stated.negative:
        return stated.denied if _denies(stated, claimed) else []
    return sorted(claimed.terms & stated.terms) if _reverses(claimed, stated) else []


def _mentions(words: Iterable[str], phrase: Sequence[str]) -> bool:
    shared = set(words).intersection(phrase)
    return bool(phrase) and phrase[0] in shared and len(shared) >= len(set(phrase)) / 2


def _denies(negative: _Clause, positive: _Clause) -> bool:
    """Whether the positive clause asserts, of the same subject, the words after the "not"."""
    if (
        not _mentions(positive.asserted, negative.denied)
        or len(negative.terms & positive.terms) < 2
    ):
        return False
    softeners = [set(NEGATIVE_IN_SENSE.findall(each.text.lower())) for each in (positive, negative)]
    if softeners[0] - softeners[1]:
        return False
    subject = set(positive.asserted[: positive.asserted.index(negative.denied[0])])
    if subject and negative.asserted:
        return not subject.isdisjoint(negative.asserted)
    # One side says "it", or leaves its subject to an earlier clause.
    return len(positive.terms.intersection(negative.denied)) > 1


def _reverses(claimed: _Clause, stated: _Clause) -> bool:
    """Whether an opposite is said of the same thing."""
    shared = len(claimed.terms & stated.terms)
    if shared < 2 or shared < 0.6 * (min(len(claimed.terms), len(stated.terms)) - 1):
        return False
    compared = [terms(each.text.partition(" than ")[2])[:1] for each in (claimed, stated)]
    if all(compared) and compared[0] != compared[1]:
        return False  # "B is lower than A" is faithful to "A is higher than B".
    ours, theirs = tokens(claimed.text), tokens(stated.text)
    return any(
        _opposite(word, other) and set(_subject(theirs, other_at)[-1:]) & set(_subject(ours, at))
        for at, word in enumerate(ours)
        if word not in theirs
        for other_at, other in enumerate(theirs)
        if other not in ours
    )


def _opposite(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    if len(short) > 3 and long.endswith(short):
        return long.removesuffix(short) in ("un", "in", "im", "non", "dis")
    return (word, other) in _OPPOSED or (other, word) in _OPPOSED


def _subject(words: list[str], at: int) -> list[str]:
    """The content words before a place, or the one after when the clause opens there."""
    before = terms(" ".join(words[: max(at - is_han(words[at]), 0)]))
    return before or terms(" ".join(words[at + 1 :]))[:1]
