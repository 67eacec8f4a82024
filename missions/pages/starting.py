"""From a form to a mission. Each long step is a Preparation, whose row keeps what was typed."""

import json
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid5

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from evidence import documents
from evidence.moments import Moment
from missions import cautions, pinning, preparations, submission
from missions.models import Mission, Preparation
from missions.pages import claims, fields
from missions.pages.picking import Picks
from missions.pages.start_forms import FromSpec, Guided
from missions.reach import Reach, quiet

Status = Preparation.Status
_FROZEN = ("review", "example")


def _earlier(request: HttpRequest) -> Preparation | None:
    """The step that `?from=` returns from."""
    with suppress(ValidationError):
        kept = Preparation.objects.filter(kind__in=("trial", "review"))
        return kept.filter(pk=request.GET.get("from", "")).first()
    return None


def _data(request: HttpRequest) -> Any:
    if request.method == "POST":
        return request.POST
    earlier = _earlier(request)
    return earlier and json.loads(earlier.request)["typed"]


def _ready(request: HttpRequest, form: Guided | FromSpec | Picks) -> bool:
    if request.method == "POST":
        return form.is_valid()
    if (earlier := _earlier(request)) and earlier.detail:
        fields.blame(form, earlier.detail, form.BLAME)
    return False


def _start(request: HttpRequest, kind: str, form: Form, **work: object) -> HttpResponse:
    started = preparations.start(kind, {"typed": fields.typed(form), "form": request.path, **work})
    return redirect("new-progress", started.pk)


def _form_of(preparation: Preparation) -> str:
    return f"{json.loads(preparation.request)['form']}?from={preparation.pk}"


def guided(request: HttpRequest) -> HttpResponse:
    form = Guided(_data(request), request.FILES or None)
    if _ready(request, form):
        return _start(request, "trial", form, asked=form.request())
    recent = Preparation.objects.filter(kind="trial").defer("result").order_by("-created_at")[:5]
    trials = [(trial, json.loads(trial.request)["asked"]["repository"]) for trial in recent]
    return fields.form_page(request, "new/guided", form, trials=trials)


def from_spec(request: HttpRequest) -> HttpResponse:
    earlier = _earlier(request)
    if earlier and earlier.kind == "trial" and earlier.result and request.method != "POST":
        form = FromSpec(initial={"spec": json.loads(earlier.result)["text"]})
    elif _ready(request, form := FromSpec(_data(request), request.FILES or None)):
        return _start(request, "review", form, text=form.cleaned_data["text"])
    return fields.form_page(request, "new/spec", form)


@require_POST
def example(request: HttpRequest) -> HttpResponse:
    return redirect("new-progress", preparations.start("example", {"form": reverse("new")}).pk)


@require_safe
def progress(request: HttpRequest, preparation_id: UUID) -> HttpResponse:
    moment = Moment.of(request, preparation_id)
    preparation = get_object_or_404(Preparation, pk=preparation_id, kind__in=("trial", *_FROZEN))
    if preparation.status == Status.SUCCEEDED:
        return redirect("new-claims" if preparation.kind == "trial" else "new-pins", preparation_id)
    if preparation.status == Status.FAILED and preparation.kind != "example":
        return redirect(_form_of(preparation))
    context = {"preparation": preparation, "moment": moment}
    return render(request, "missions/new/progress.html", context)


def pick(request: HttpRequest, preparation_id: UUID) -> HttpResponse:
    trial = get_object_or_404(Preparation, pk=preparation_id, kind="trial", status=Status.SUCCEEDED)
    form = Picks(_data(request), json.loads(trial.result))
    if _ready(request, form):
        return _start(request, "review", form, text=form.cleaned_data["text"])
    context = {"trial": trial, "back": _form_of(trial), "moment": Moment.of(request, trial.pk)}
    return fields.form_page(request, "new/claims", form, **context)


def confirm(request: HttpRequest, preparation_id: UUID) -> HttpResponse:
    done = Preparation.objects.filter(kind__in=_FROZEN, status=Status.SUCCEEDED)
    preparation = get_object_or_404(done, pk=preparation_id)
    # Named after what was reviewed, so that confirming twice makes one mission.
    mission_id = uuid5(preparation_id, "mission")
    if not Mission.objects.filter(pk=mission_id).exists():
        specs = json.loads(preparation.result)
        pinned = pinning.pin(documents.load_json(specs["frozen"]), Reach.server(), quiet)
        if request.method != "POST":
            context = {
                "pinned": pinned,
                "claims": claims.table(pinned.spec.claims, None, pinned.quotes),
                "cautions": cautions.of_spec(pinned.spec, pinned.quotes),
                "frozen": json.dumps(json.loads(pinned.frozen_spec), indent=2, ensure_ascii=False),
                "back": _form_of(preparation),
            }
            return render(request, "missions/new/pins.html", context)
        with suppress(IntegrityError):
            own = {"id": mission_id, "created_by": request.user}
            submission.submit(pinned, specs["submitted"], ring=True, **own)
    return redirect("mission", mission_id)
