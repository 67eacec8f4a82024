"""What the bot says about runs and missions."""

from django.utils.text import Truncator

from evidence import events
from missions.models import Approval, Mission
from studio.answers.report import Report
from studio.log.entries import SourceRead
from studio.models import Run, Status
from studio.schedules import changes
from studio.schedules.models import Firing
from studio.telegram.text import Message

_RUN_SIGNS: dict[str, str] = {Status.SUCCEEDED: "📄", Status.DEGRADED: "⚠️", Status.CANCELLED: "🚫"}
_VERDICT_SIGNS = {"NOT_REPRODUCED": "❌", "INCONCLUSIVE": "⚠️"}


def brief(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(200)


def of_run(run: Run) -> list[str]:
    report = Report(run.id).as_json()
    message = Message().add(f"{_RUN_SIGNS.get(run.status, '❌')} ").add(brief(run.question), "b")
    message.add("\n\n")
    if events.after(run.id).filter(kind=SourceRead.kind, data__form="file").exists():
        message.add("It drew on attached files, so its outcome is shown only in Forge.\n\n")
    elif report["answer"]:
        message.markdown(report["answer"])
    else:
        message.add("\n".join(report["warnings"]) + "\n\n")
    cost = "cost unknown" if report["cost_usd"] is None else f"${report['cost_usd']:.4f}"
    facts = ["UNVERIFIED" if report["answer"] else run.status, run.level, cost]
    message.add(" · ".join([*facts, f"{report['seconds']:.1f} s"]))
    message.add(_news(Firing.objects.filter(run=run).first()))
    return message.link(f"/studio/runs/{run.id}/").parts()


def of_verdict(mission: Mission) -> str:
    line = f"{_VERDICT_SIGNS.get(mission.verdict, '✅')} {mission.verdict}: {brief(mission.title)}"
    if mission.fault:
        line += f". {brief(mission.message)}"
    if mission.cautions:
        line += f" (cautions: {len(mission.cautions)})"
    return line + _news(Firing.objects.filter(mission=mission).first())


def of_waiting(mission: Mission, approval: Approval | None) -> str:
    what = "A repair needs a diff"
    if approval:
        what = f"A diff of {approval.risk_level} risk waits for approval"
    return f"✋ {what}: {brief(mission.title)}. Decide at the desk."


def _news(firing: Firing | None) -> str:
    if firing is None:
        return ""
    found = changes.since_the_one_before(firing)
    return "\nScheduled." + ("" if found is None else f" {brief(changes.summary(found))}")
