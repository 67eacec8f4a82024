"""Objections to names and words that a source does not have."""

import re
from collections.abc import Collection
from typing import NamedTuple

from studio.citations.vocabulary import ALIASES, FILLERS, HAN_FILLERS
from studio.citations.words import STOP_WORDS, TOKEN, is_han, language, plain, terms, token_terms

# A paraphrase may bring this many words of its own, and this share of its words besides.
FREE_WORDS = 3.0
FREE_SHARE = 0.33
# But however short it is, it keeps some of its source's.
_MOST_NEW = 0.8
_ALIAS = {stem: names for names in ALIASES for stem in terms(names)}
_SHOWN = 8
_OPENS = re.compile(r"(?:^|[.:!?|\"“‘(])\W*$")


class Overlap(NamedTuple):
    """Counted in content words."""

    size: float
    new: float
    new_words: list[str]


def roots(stems: Collection[str]) -> set[str]:
    """Five letters join what a stemmer leaves apart: Canada and Canadian, -ise and -ize."""
    return {_ALIAS.get(stem) or (stem[:5] if stem.isalpha() else stem) for stem in stems}


def missing_names(claim: str, known: Collection[str], evidence: str) -> list[str]:
    """A paraphrase changes words, but not names.

    `known` holds roots from the whole source. The claim has "#" in place of its figures.
    """
    text = plain(claim)
    capitals_mark_names = language(claim) != "german"
    missing = []
    for word in TOKEN.finditer(text):
        opens = _OPENS.search(text, max(word.start() - 6, 0), word.start())
        capital = word[0][0].isupper() and capitals_mark_names and not opens
        coded = re.search(r".[A-Z]|[^\W\d]\d|\d\.\d+\.\d", word[0])
        stems = set(token_terms(word[0])) - FILLERS
        unit = text.endswith(("#", "# "), 0, word.start()) and len(word[0]) < 5
        if (
            (capital or coded)
            and not unit
            and len(word[0]) > 1
            and not roots(stems).issubset(known)
        ):
            missing.append(word[0])
    return [name for name in dict.fromkeys(missing) if not _abbreviated(name, text, evidence)]


def overlap(claim: str, evidence: str) -> Overlap:
    known = roots(terms(evidence))
    words: dict[str, str] = {}
    size = new = 0.0
    new_words = []
    for token in TOKEN.findall(plain(claim)):
        if not is_han(token):
            words |= dict.fromkeys(roots(set(token_terms(token)) - FILLERS), token)
            continue
        # Chinese has no spaces: a character is borne out with one of its neighbours.
        unknown = "".join(
            " "
            if sign in HAN_FILLERS or known & {token[at : at + 2], token[at - 1 : at + 1]}
            else sign
            for at, sign in enumerate(token)
        )
        runs = [run for run in unknown.split() if len(run) > 1]
        size += sum(sign not in HAN_FILLERS for sign in token) / 2
        new += len("".join(runs)) / 2
        new_words += runs
    others = [word for root, word in words.items() if root not in known]
    return Overlap(size + len(words), new + len(others), new_words + others)


def wording_objections(claim: str, known: Collection[str], evidence: str) -> list[str]:
    reasons = []
    if names := missing_names(claim, known, evidence):
        reasons.append(f"The cited source does not mention {_listed(names)}.")
    found = overlap(claim, evidence)
    allowed = min(FREE_WORDS + FREE_SHARE * found.size, _MOST_NEW * found.size)
    if found.new > max(allowed, 1):
        reasons.append(f"The cited passages lack much of the wording: {_listed(found.new_words)}.")
    return reasons


def _abbreviated(name: str, claim: str, evidence: str) -> bool:
    """Whether one text spells out what the other shortens, as with RAG or United States."""
    if re.fullmatch(r"[A-Z]{2,}s?", name):
        return name.removesuffix("s") in _initials(evidence)
    short = {found.replace(".", "") for found in re.findall(r"\b(?:[A-Z]\.?){2,}", evidence)}
    titles = re.findall(r"[A-Z]\w+(?: (?:of |the |and |for )*[A-Z]\w+)+", claim)
    return any(name in title and each in _initials(title) for title in titles for each in short)


def _initials(text: str) -> str:
    words = TOKEN.findall(text)
    return "".join(w[0] for w in words if w.isupper() or w.lower() not in STOP_WORDS).upper()


def _listed(words: list[str]) -> str:
    return ", ".join(f"“{word}”" for word in words[:_SHOWN]) + ("…" if words[_SHOWN:] else "")
