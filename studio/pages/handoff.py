"""From a proposal to a mission, through a person: type or adopt, see the hashes, confirm."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from evidence import documents
from evidence.errors import Refusal
from evidence.moments import Moment
from missions import cautions, pinning, preparations, presentation
from missions.models import SETTLED, Image, Paper, Preparation
from missions.pages import claims, fields
from missions.pages.mission import SENTENCES
from missions.reach import Reach, quiet
from studio.log.state import state_of
from studio.models import Run
from studio.pages.forms import form_page
from studio.pages.models import Completion
from studio.proposals import form as completing
from studio.proposals.contracts import ResearchProposal
from studio.proposals.document import proposal_of
from studio.proposals.handoff import hand_off
from studio.proposals.models import Confirmation

_SECTIONS = {  # by the field that each starts with
    "paper": _("What runs"),
    "claim": _("The number to check"),
    "input_path": _("Input data"),
    "max_wall_time_seconds": _("Budgets"),
    "allowed_paths": _("Repair, if you allow one"),
}
_BLAME = {  # the start of a refusal, and the field that it is about
    "paper": "paper",
    "repository.ref": "commit",
    "repository.commit_sha": "commit",
    "repository": "repository",
    "execution.run_argv": "command",
    "execution.timeout_seconds": "timeout_seconds",
    "execution": "environment",
    "change_budget.max_candidate": "repair_rounds",
}
_BLAME_IN_A_GROUP = {
    ("claims", completing.CLAIM): {
        ".name": "claim",
        ".read.file": "output",
        ".read": "locator",
        ".comparator": "comparator",
        ".expected_value": "expected_value",
        "": "tolerance",
    },
    ("inputs", completing.INPUT): {
        ".path": "input_path",
        ".sha256": "input_sha256",
        "": "input_source",
    },
}


class Blank(forms.Form):
    """A field holds only what was typed: a suggestion gets in only by the person's own act."""

    use_required_attribute = False

    def __init__(
        self, typed: Mapping[str, str], proposal: ResearchProposal, submitted: bool
    ) -> None:
        super().__init__(typed if submitted else None, initial=dict(typed))
        self.offered, needed = completing.fields(proposal, typed), completing.missing(typed)
        for each in self.offered:
            self.fields[each.name] = forms.CharField(
                label=gettext(each.label),
                help_text=gettext(each.help),
                required=each.required and (each.name in needed or "-" not in each.name),
                max_length=20_000,
                widget=fields.line(),
            )
            self.fields[each.name].widget.attrs["autocomplete"] = "off"
            if (plain := each.name.partition("-")[0]) in ("paper", "environment", "comparator"):
                self.fields[each.name].widget.attrs["list"] = f"known-{plain}"

    def sections(self) -> list[tuple[object, list[Any]]]:
        found: list[tuple[object, list[Any]]] = []
        for each in self.offered:
            if title := _SECTIONS.get(each.name.partition("-")[0]):
                found.append((title, []))
            found[-1][1].append((self[each.name], each))
        return found

    def blame(self, refusal: str) -> None:
        groups = ("", "budget.", "change_budget.")
        own = {f"{group}{name}:": name for group in groups for name in self.fields}
        for (part, group), places in _BLAME_IN_A_GROUP.items():
            for at, end in enumerate(completing.filled(self.data, group)):
                own |= {f"{part}[{at}]{place}": name + end for place, name in places.items()}
        for line in refusal.splitlines():
            fields.blame(self, line, own | _BLAME)


def _proposal(run_id: UUID) -> ResearchProposal:
    return proposal_of(run_id, state_of(get_object_or_404(Run, pk=run_id).id))


def _returned_from(request: HttpRequest, run_id: UUID) -> Completion | None:
    with suppress(ValueError):
        return Completion.objects.filter(
            run_id=run_id, pk=UUID(request.GET.get("from", ""))
        ).first()
    return None


def complete(request: HttpRequest, run_id: UUID) -> HttpResponse:
    proposal, posted = _proposal(run_id), request.method == "POST"
    earlier = None if posted else _returned_from(request, run_id)
    typed: dict[str, Any] = earlier.typed if earlier else request.POST.dict()
    if group := {"claim": completing.CLAIM, "input": completing.INPUT}.get(typed.get("add", "")):
        typed[f"{group[0]}-{len(completing.endings(typed, group)) + 1}"] = ""
    form = Blank(typed, proposal, submitted=bool(earlier or posted) and not group)
    if earlier:
        form.blame(earlier.preparation.detail)
    elif form.is_valid():
        try:
            typed = form.cleaned_data
            preparation = preparations.start("freeze", completing.draft_from(typed))
            Completion.objects.create(preparation=preparation, run_id=run_id, typed=typed)
            return redirect("studio-resolving", run_id, preparation.pk)
        except Refusal as refusal:
            form.blame(str(refusal))
    known = {
        "paper": Paper.objects.values_list("sha256", "name")[:50],
        "environment": Image.objects.values_list("digest", "label")[:50],
        "comparator": [(name, "") for name in ("rounds_to", "equals", "gte", "lte")],
    }
    return form_page(request, "handoff", form, run_id=run_id, proposal=proposal, known=known)


def _form_of(completion: Completion) -> str:
    return f"{reverse('studio-handoff', args=[completion.run_id])}?from={completion.pk}"


@require_safe
def resolving(request: HttpRequest, run_id: UUID, completion_id: UUID) -> HttpResponse:
    moment = Moment.of(request, completion_id)
    completion = get_object_or_404(Completion, run_id=run_id, pk=completion_id)
    if completion.preparation.status == Preparation.Status.FAILED:
        return redirect(_form_of(completion))
    if completion.preparation.status == Preparation.Status.SUCCEEDED:
        return redirect("studio-confirm", run_id, completion_id)
    return render(request, "studio/resolving.html", {"run_id": run_id, "moment": moment})


def confirm(request: HttpRequest, run_id: UUID, completion_id: UUID) -> HttpResponse:
    resolved = Completion.objects.filter(preparation__status=Preparation.Status.SUCCEEDED)
    completion = get_object_or_404(resolved, run_id=run_id, pk=completion_id)
    if completion.mission_id:
        return redirect("studio-run", run_id)
    # What is confirmed is this stored spec, which is what was shown; the request adds nothing.
    frozen, proposal = documents.load_json(completion.preparation.result), _proposal(run_id)
    if request.method == "POST":
        _hand_off_once(completion, proposal, frozen, cast(User, request.user))
        return redirect("studio-run", run_id)
    pinned = pinning.pin(frozen, Reach.server(), quiet)
    context = {
        "run_id": run_id,
        "back": _form_of(completion),
        "proposal": proposal,
        "pinned": pinned,
        "claims": claims.table(pinned.spec.claims, None, pinned.quotes),
        "cautions": cautions.of_spec(pinned.spec, pinned.quotes),
        "frozen": json.dumps(json.loads(pinned.frozen_spec), indent=2, ensure_ascii=False),
    }
    return render(request, "studio/confirm.html", context)


@transaction.atomic
def _hand_off_once(
    completion: Completion, proposal: ResearchProposal, frozen: Any, user: User
) -> None:
    unconfirmed = Completion.objects.filter(pk=completion.pk, mission=None)
    if unconfirmed.select_for_update().exists():
        unconfirmed.update(mission=hand_off(proposal.model_dump(), frozen, user).task.mission)


def results(run_id: UUID) -> list[dict[str, Any]]:
    """The run's missions, newest first, in the words and tables of Forge's own page."""
    confirmations = Confirmation.objects.filter(run_id=run_id).defer("proposal")
    found = []
    for each in confirmations.select_related("mission", "confirmed_by").order_by("-confirmed_at"):
        mission, standing = each.mission, each.mission.verdict or each.mission.status
        read = presentation.claim_results(mission) if mission.verdict else None
        found.append(
            {
                "confirmation": each,
                "standing": standing,
                "settled": mission.status in SETTLED,
                "sentence": SENTENCES.get(standing, ""),
                "claims": claims.table(mission.spec.claims, read, mission.quotes),
            }
        )
    return found
