from collections.abc import Callable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evidence.errors import Refusal
from missions.models import Mission
from missions.pages import fields
from studio import runs
from studio.schedules import times
from studio.schedules.models import Firing
from studio.teams.levels import DEFAULT_LEVEL
from studio.tools.reader import printable

MISSIONS_OFFERED = 200


class Times(forms.Form):
    cron = forms.CharField(
        label=_("Cron times"),
        help_text=_("Minute, hour, day, month, weekday: 0 8 * * MON is Mondays at 08:00."),
        initial="0 8 * * MON",
        max_length=200,
        widget=fields.line(),
    )
    time_zone = forms.CharField(
        label=_("Time zone"), initial="UTC", widget=forms.TextInput({"list": "zones"})
    )

    def clean_cron(self) -> str:
        return self._through(times.checked_cron, "cron")

    def clean_time_zone(self) -> str:
        return self._through(times.zone_named, "time_zone")

    def _through(self, check: Callable[[str], str], name: str) -> str:
        try:
            return check(self.cleaned_data[name])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class Question(Times):
    field_order = ["question", "level"]
    question = fields.Text(
        label=_("Question"),
        max_length=runs.MAX_QUESTION_CHARACTERS,
        widget=forms.Textarea({"rows": "3"}),
    )
    level = forms.ChoiceField(
        label=_("Level"),
        choices=[(name, name) for name in ("quick", "verified", "deep")],
        initial=DEFAULT_LEVEL,
    )

    def clean_question(self) -> str:
        return printable(self.cleaned_data["question"])


class Rerun(Times):
    field_order = ["mission"]
    mission = forms.ModelChoiceField(
        Mission.objects.all(),
        label=_("Mission"),
        help_text=_("Its frozen spec runs again, with the same commit, image and inputs."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        reruns = Firing.objects.exclude(mission=None).values("mission")
        offered = Mission.objects.exclude(pk__in=reruns).order_by("-created_at")
        self.fields["mission"].widget.choices = [
            (each.pk, f"{each.title} · {each.verdict or each.status} · {each.created_at:%Y-%m-%d}")
            for each in offered.only("title", "verdict", "status", "created_at")[:MISSIONS_OFFERED]
        ]
