from studio.answers.checking import claim_of, clauses_of, objections_to, spans_by_source
from studio.engine.step import Result, Step
from studio.log import entries as log
from studio.review import Item, judge_with

PASSAGE_WORDS = 160


async def review(step: Step) -> Result:
    state = step.state
    if not state.drafts:
        return Result()
    draft = state.drafts[-1]
    cited = {sentence.text: sentence for sentence in draft.sentences if sentence.quotes}
    # What a revision left as it was is not paid for again.
    new = [text for text in cited if (step.agent.name, text) not in state.judged]
    items = [await _with_passages(step, cited[text]) for text in new]
    judgements = dict(
        zip(new, await judge_with(step.caller, step.agent, step.id, items), strict=True)
    )
    given = {text: each for text, each in judgements.items() if each.supported is not None}
    if given:
        step.journal.write(log.Reviewed(**step.where, judgements=given))
    if missed := [each.reason for each in judgements.values() if each.supported is None]:
        return Result(
            f"The review missed {len(missed)} of {len(cited)} cited sentences. {missed[0]}"
        )
    faulty = any(objections_to(sentence, state) for sentence in draft.sentences)
    # A writer who has just failed is not asked again.
    rewritable = not any(done.lost for done in state.steps.values() if done.agent == draft.agent)
    return Result(send_back=rewritable and (faulty or bool(state.quotes and not cited)))


async def _with_passages(step: Step, sentence: log.Sentence) -> Item:
    """A quote comes with what surrounds it, which may qualify or deny it."""
    passages = []
    for name, spans in spans_by_source(sentence.quotes, step.state).items():
        page, title = await step.library.page(name), step.state.sources[name].title
        around = dict.fromkeys(page.around(*span, PASSAGE_WORDS).text for span in spans)
        passages += [f"From “{title}”: {text}" for text in around]
    clauses = [(said, own) for said, own in clauses_of(sentence.text, step.state) if own]
    for said, own in clauses if clauses[1:] else ():
        titles = (step.state.sources[name].title for name in spans_by_source(own, step.state))
        passages.append(f"The claim credits “{said.strip()}” to “{'”, “'.join(titles)}” alone.")
    return claim_of(sentence.text), passages
