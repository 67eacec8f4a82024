from evidence.events import Entry
from studio.log import entries as log
from studio.log import proposing


def narrated(entry: Entry) -> str | None:
    """A line of progress, for the entries that are worth one."""
    match entry:
        case log.RunStarted(resumed=True):
            return "Resuming from the log"
        case log.ModelStarted():
            return f"{entry.agent}: calling {entry.provider}:{entry.model}"
        case log.ToolFinished(error=error) if error:
            return f"{entry.agent}: {entry.tool} failed: {error}"
        case log.ToolFinished(tool="read"):
            return f"{entry.agent}: read {entry.input}"
        case log.ToolFinished():
            return f"{entry.agent}: {len(entry.hits)} {entry.tool} results for {entry.input}"
        case log.Posted():
            return f"{entry.agent}: noted {len(entry.quotes)} quotes"
        case log.Asked():
            return f"{entry.agent}: asks {entry.teammate}: {entry.question}"
        case proposing.LiteratureFound():
            return f"{entry.agent}: kept {len(entry.papers)} of {entry.candidates} papers"
        case proposing.RouteProposed():
            return f"{entry.agent}: proposes {entry.title}"
        case proposing.PanelRouted():
            return f"{entry.agent}: seats {', '.join(entry.experts)}"
        case proposing.Card():
            return f"{entry.agent}: scores it {entry.score} of 10"
        case proposing.PanelDecided():
            return f"{entry.agent}: decides to {entry.decision}"
        case log.Retry():
            return f"{entry.agent}: trying {entry.what} again: {entry.reason}"
        case log.Fallback():
            return f"{entry.agent}: using {entry.to} in place of {entry.what}: {entry.reason}"
        case log.Handoff(back=True):
            return f"{entry.agent}: sends the work back to {entry.target}"
    return None
