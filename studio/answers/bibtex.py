import re
import unicodedata

from studio.answers.checking import claim_of, spans_by_source
from studio.answers.markup import web_address
from studio.answers.report import Reference, Report
from studio.prompts import joined

HEADING = "The references of a Research Forge answer."
_TEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_"}
    # BibTeX counts braces even when they are escaped.
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def bibtex(report: Report) -> str:
    remarks = [
        HEADING,
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"Unsupported: {claim_of(sentence.text)}" for sentence in report.unsupported),
    ]
    # To BibTeX an at sign begins an entry, even after a percent sign.
    head = "\n".join(f"% {' '.join(remark.replace('@', '(at)').split())}" for remark in remarks)
    entries = [_entry(report, reference) for reference in report.references.values()]
    return joined(head, *entries) + "\n"


def _entry(report: Report, reference: Reference) -> str:
    source = reference.source
    doubted = any(
        source.id in spans_by_source(sentence.quotes, report.state)
        for sentence in report.unsupported
    )
    notes = [
        "Only the abstract was read." if source.form == "abstract" else "",
        "Cited for a sentence that is marked unsupported." if doubted else "",
    ]
    fields = {
        "title": f"{{{source.title.translate(_TEX)}}}",
        "author": " and ".join(name.translate(_TEX) for name in source.authors),
        "year": source.year,
        "doi": web_address(source.doi),
        "url": web_address(source.url),
        "annote": " ".join(filter(None, notes)),
    }
    name = source.authors[0].split()[-1] if source.authors else source.title
    word = re.search(r"[a-z]{2,}", unicodedata.normalize("NFKD", name).lower())
    key = f"{word[0] if word else 'source'}{source.year or ''}-{reference.number}"
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
    return f"@misc{{{key},\n{lines}}}"
