"""A run as users get it. Code numbers the references, and adds the marks and the warnings."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from studio.answers import proposal_text
from studio.answers.checking import (
    claim_of,
    objections_to,
    spans_by_source,
    unchecked_statements,
    verdict_on,
)
from studio.answers.drafts import MARKER, MARKERS
from studio.answers.languages import in_wrong_language, words_for
from studio.answers.markup import escaped, web_address
from studio.log import entries as log
from studio.log.state import RunState, state_of
from studio.prompts import joined
from studio.proposals.document import has_proposal, proposal_of


@dataclass(frozen=True)
class Reference:
    number: int
    source: log.SourceRead
    quotes: list[str]


class Report:
    def __init__(self, run_id: UUID, state: RunState | None = None) -> None:
        self.run_id, self.state = run_id, state or state_of(run_id)
        # Until the run has ended, its draft may still be under review and is no answer.
        self.draft = self.state.drafts[-1] if self.state.drafts and self.state.finished else None
        self.sentences = self.draft.sentences if self.draft else []
        self.unsupported = [each for each in self.sentences if objections_to(each, self.state)]
        self.words = words_for(self.draft.text if self.draft else self.state.created.question)
        cited = dict.fromkeys(name for sentence in self.sentences for name in sentence.quotes)
        quotes = [self.state.quotes[name] for name in cited]
        self.references = {
            name: Reference(
                number, self.state.sources[name], [q.text for q in quotes if q.source == name]
            )
            for number, name in enumerate(spans_by_source(cited, self.state), 1)
        }

    @cached_property
    def missions(self) -> list[dict[str, Any]]:
        if not has_proposal(self.state):
            return []
        from studio.proposals.results import missions_of  # loads all that reads a bundle

        return missions_of(self.run_id)

    @property
    def warnings(self) -> list[str]:
        state = self.state
        stopped = state.finished.message if state.finished else ""
        failed = {call.tool: call.error for call in state.tools.values() if call.error}
        failed.pop("read", None)
        searches = [
            f"A search failed ({engine}): {error}"
            for engine, error in failed.items()
            if not any(error in loss for loss in state.losses)
        ]
        found = [*self._about_evidence(), stopped, *state.losses, *searches, *state.notices]
        return list(dict.fromkeys(filter(None, found)))

    def _about_evidence(self) -> list[str]:
        if not self.draft:
            return []
        state, words = self.state, self.words
        judged = [each.text in state.judgements for each in self.sentences if each.quotes]
        loose = unchecked_statements(self.draft)
        strayed = in_wrong_language(state.created.question, self.draft.text)
        return [
            *proposal_text.warnings(state.proposing),
            words["unverified"] if state.pages_read < 2 else "",
            words["uncited"] if not self.references else "",
            words["partly cited"].format(count=loose) if loose and self.references else "",
            ""
            if judged and all(judged)
            else words["part unchecked" if any(judged) else "unchecked"],
            words["unsupported"].format(count=len(self.unsupported)) if self.unsupported else "",
            "The answer is not in the language of the question." if strayed else "",
        ]

    @property
    def markdown(self) -> str:
        """Warnings first, so that no excerpt of the answer is without them."""
        words = self.words
        warnings = [f"> **{words['warning']}** {escaped(text)}" for text in self.warnings]
        objections = [
            escaped(f"- “{claim_of(each.text)}” {' '.join(objections_to(each, self.state))}")
            for each in self.unsupported
        ]
        references = [self._listed(reference) for reference in self.references.values()]
        body, proposing = self._body(), self.state.proposing
        return joined(
            "\n>\n".join(warnings),
            proposal_text.results(self.missions),
            proposal_text.around(body, proposing) if proposing.rounds else body,
            *(
                joined(f"## {words[title]}", separator.join(lines))
                for title, separator, lines in [
                    ("objections", "\n", objections),
                    ("references", "\n\n", references),
                ]
                if lines
            ),
        )

    def as_json(self) -> dict[str, Any]:
        state, spending = self.state, self.state.spending
        proposal = proposal_of(self.run_id, state) if has_proposal(state) else None
        uncited = [
            _described(source, None, [])
            for name, source in state.sources.items()
            if name not in self.references and source.form != "abstract"
        ]
        return {
            "run_id": str(self.run_id),
            "status": state.status,
            "question": state.created.question,
            "level": state.created.team.name,
            "answer": self.markdown if self.draft else None,
            "sources": [
                *(_described(r.source, r.number, r.quotes) for r in self.references.values()),
                *uncited,
            ],
            "sentences": [
                {
                    "text": claim_of(each.text),
                    "sources": self._numbers(each.quotes),
                    "verdict": verdict_on(each, state),
                    "reasons": objections_to(each, state),
                }
                for each in self.sentences
            ],
            "warnings": self.warnings,
            "waiting": proposal_text.waiting(state),
            "proposal": proposal and proposal.model_dump(),
            "missions": self.missions,
            "forked_from": state.forked and state.forked.model_dump(mode="json"),
            "cost_usd": spending.cost_usd,
            "known_cost_usd": round(spending.known_usd, 8),
            "input_tokens": spending.input_tokens,
            "output_tokens": spending.output_tokens,
            "seconds": round(state.worked_seconds, 3),
        }

    def _numbers(self, quotes: list[str]) -> list[int]:
        return sorted(self.references[name].number for name in spans_by_source(quotes, self.state))

    def _body(self) -> str:
        text, pieces, at = self.draft.text if self.draft else "", [], 0
        for sentence in self.sentences:
            pieces += [text[at : sentence.start], self._rendered(sentence)]
            at = sentence.end
        return "".join([*pieces, text[at:]])

    def _rendered(self, sentence: log.Sentence) -> str:
        def numbered(markers: re.Match[str]) -> str:
            named = [name for name in MARKER.findall(markers[0]) if name in sentence.quotes]
            shown = "".join(f"[{number}]" for number in self._numbers(named))
            return f" {shown}" if shown and markers[0].startswith(" ") else shown

        text = MARKERS.sub(numbered, sentence.text)
        if sentence not in self.unsupported:
            return text
        # Inside a table row's last cell: what follows the last bar is not shown.
        inner = text.rstrip("| ")
        return f"{inner} **[{self.words['mark']}]** {text[len(inner) :].lstrip()}".rstrip() + (
            " " if inner.endswith(("。", "！", "？")) else ""
        )

    def _listed(self, reference: Reference) -> str:
        source = reference.source
        authors = ", ".join(source.authors[:3]) + (" et al" if source.authors[3:] else "")
        facts = [authors, source.title, str(source.year or "")]
        line = escaped(" ".join(f"{fact.rstrip('.')}." for fact in facts if fact))
        address = f" <{web_address(source.url)}>" if source.url else ""
        remark = f" ({self.words[source.form]})" if source.form != "page" else ""
        return f"[{reference.number}] {line}{address}{remark}"


def _described(source: log.SourceRead, number: int | None, quotes: list[str]) -> dict[str, Any]:
    facts = source.model_dump(exclude={"id", "full_text_url"})
    return {"number": number, "cited": number is not None, **facts, "quotes": quotes}
