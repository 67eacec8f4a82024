"""Objections to a claim that has its source's words but says the opposite."""

import re
from dataclasses import dataclass

from studio.citations.sentences import split_sentences
from studio.citations.vocabulary import FILLERS, NEGATION, NEGATIVE_IN_SENSE, OPPOSITES
from studio.citations.words import is_han, terms, tokens

_CLAUSE_END = re.compile(
    r"[,;:](?!\d)|[，；：()（）—]| [-–] |(?=\bwithout\b)"
    r"|\b(?:but|while|whereas|although|though|because|and|which)\b"
)
_SIDES = [(set(tokens(one)), set(tokens(other))) for one, other in OPPOSITES]
_SCOPE_WORDS = 6
# Two clauses are about the same thing when this share of one's words is in the other.
_SAME = 0.6


@dataclass(frozen=True)
class _Clause:
    text: str
    sentence: str
    terms: frozenset[str]
    sentence_terms: frozenset[str]


def polarity_objections(claim: str, evidence: str) -> list[str]:
    stated = [
        clause
        for start, end in split_sentences(evidence)
        for clause in _clauses(evidence[start:end])
    ]
    for clause in _clauses(claim):
        closest = _closest(clause, stated)
        if closest and all(_contradicts(clause, other) for other in closest):
            sentence = " ".join(closest[0].sentence.split())
            return [f"The cited source seems to say the opposite: “{sentence[:400]}”"]
    return []


def _clauses(sentence: str) -> list[_Clause]:
    whole = frozenset(terms(sentence))
    parts = _CLAUSE_END.split(sentence)
    return [
        _Clause(part, sentence, frozenset(terms(NEGATION.sub("", part))), whole) for part in parts
    ]


def _closest(clause: _Clause, stated: list[_Clause]) -> list[_Clause]:
    """The clauses that match best, in sentences that share much of the claim."""

    def likeness(other: _Clause) -> tuple[int, int]:
        return len(clause.terms & other.terms), len(clause.sentence_terms & other.sentence_terms)

    best = max(map(likeness, stated), default=(0, 0))
    if best[1] < 2 or best[0] < len(clause.terms) / 2:
        return []
    return [other for other in stated if likeness(other) == best]


def _contradicts(claimed: _Clause, stated: _Clause) -> bool:
    ours, theirs = (len(NEGATION.findall(clause.text)) for clause in (claimed, stated))
    if ours == theirs:
        return not ours and _reverses(claimed, stated)
    return _denies(claimed, stated) if ours > theirs else _denies(stated, claimed)


def _denies(negative: _Clause, positive: _Clause) -> bool:
    """Whether the positive clause asserts the very words that follow the "not"."""
    softeners = {word.lower() for word in NEGATIVE_IN_SENSE.findall(positive.text)}
    if softeners - {word.lower() for word in NEGATIVE_IN_SENSE.findall(negative.text)}:
        return False
    subject, denied, *_ = map(terms, NEGATION.split(negative.text))
    scope = denied[:_SCOPE_WORDS]
    scope = [term for term in scope if term not in FILLERS] or scope
    asserted = terms(NEGATION.split(positive.text)[0])
    if not scope or scope[0] not in asserted:
        return False
    shared = set(subject) & set(asserted)
    if shared and shared.isdisjoint(asserted[: asserted.index(scope[0])]):
        return False  # The same words, in other roles.
    return sum(term in asserted for term in scope) >= _SAME * len(scope)


def _reverses(claimed: _Clause, stated: _Clause) -> bool:
    """Whether an opposite stands in the same place. "B is lower than A" may well be faithful."""
    if len(claimed.terms & stated.terms) < _SAME * (len(claimed.terms) - 1):
        return False
    ours, theirs = tokens(claimed.text), tokens(stated.text)
    return any(
        _opposite(word, other) and _lead(ours, at) == _lead(theirs, other_at)
        for at, word in enumerate(ours)
        if word not in theirs
        for other_at, other in enumerate(theirs)
        if other not in ours
    )


def _opposite(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    if len(short) > 3 and long in {prefix + short for prefix in ("un", "in", "im", "non", "dis")}:
        return True
    return any({word, other} & one and {word, other} & two for one, two in _SIDES)


def _lead(words: list[str], at: int) -> list[str]:
    """The content word before a place, or the one after when the clause opens there."""
    before = terms(" ".join(words[: max(at - is_han(words[at]), 0)]))
    return before[-1:] or terms(" ".join(words[at + 1 :]))[:1]
