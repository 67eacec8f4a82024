"""Checks every cited claim in a file."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evidence.documents import read_text
from evidence.errors import BadInput
from studio.citations.check import Finding, Source, check_claim, check_clauses
from studio.citations.claims import MAX_FILE_BYTES, Claim, json_lines_claims


@dataclass
class Result:
    line: int
    claim: str
    verdict: Literal["supported", "unsupported", "unchecked"]
    reasons: list[str]
    passages: list[str]
    disputes_figure: bool = False
    sources: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


@dataclass
class Report:
    results: list[Result]
    uncited_sentences: int = 0
    # What kept the check from being whole: a source not read, a claim not judged.
    problems: list[str] = field(default_factory=list)


def check_file(path: Path) -> Report:
    text = read_text(path, MAX_FILE_BYTES)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith('{"'):
        report = _check_json_lines(text)
    else:
        report = _check_markdown(text, path.parent)
    if not report.results:
        raise BadInput(
            f"{path} has no cited claim. Cite with links, footnotes or numbers such as [1], "
            'or give JSON Lines of {"claim": …, "source": …}.'
        )
    return report


def review(report: Report) -> None:
    """Adds a model's judgement, wherever it could change the verdict."""
    from studio.review import judge

    open_results = [r for r in report.results if r.passages and not r.disputes_figure]
    judgements = judge([(result.claim, result.passages) for result in open_results])
    for result, judgement in zip(open_results, judgements, strict=True):
        if judgement.supported is None:
            report.problems.append(f"Line {result.line} was not judged: {judgement.reason}")
        elif judgement.supported:
            # Of a source that was not read, nobody knows whether it says this too.
            result.verdict, result.reasons = "unchecked" if result.unread else "supported", []
        else:
            result.verdict = "unsupported"
            result.reasons.append(f"Reviewer: {judgement.reason}")


def _check_json_lines(text: str) -> Report:
    by_source = defaultdict(list)
    for claim, said in json_lines_claims(text):
        by_source[said].append(claim)
    results = []
    for said, claims in by_source.items():
        source = Source("", said)
        results += [_result(claim, check_claim(claim.text, [source])) for claim in claims]
    return Report(sorted(results, key=lambda result: result.line))


def _check_markdown(text: str, folder: Path) -> Report:
    from studio.citations.markdown import markdown_claims
    from studio.citations.sources import read_sources

    claims, uncited = markdown_claims(text)
    read = read_sources((each for claim in claims for each in claim.references), folder)
    sources = list(dict.fromkeys(each for each in read.values() if isinstance(each, Source)))
    results = []
    for claim in claims:
        found = dict.fromkeys(read[reference] for reference in claim.references)
        cited = [source for source in found if isinstance(source, Source)]
        clauses = [
            (said, [source for each in own if isinstance(source := read[each], Source)])
            for said, own in claim.clauses
        ]
        result = _result(claim, check_clauses(clauses, [s for s in sources if s not in found]))
        result.sources = [reference.name for reference in claim.references]
        result.unread = [each.name for each in claim.references if isinstance(read[each], str)]
        if not cited:
            result.reasons = [f"Not read: {why}" for why in found]
        results.append(result)
    problems = [f"Not read: {why}" for why in dict.fromkeys(read.values()) if isinstance(why, str)]
    return Report(results, uncited, problems)


def _result(claim: Claim, finding: Finding) -> Result:
    return Result(claim.line, claim.text, **vars(finding))
