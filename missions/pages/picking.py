"""After a trial run: the form on which a person picks the claims."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from evidence import documents
from evidence.claims import Claim
from evidence.fields import validate
from evidence.frozen import parse_spec
from missions import drafts
from missions.pages import fields

OWN_CLAIMS = 3
_WAYS = {
    "pattern": _("A pattern with one group"),
    "json_pointer": _("A JSON pointer"),
    "column": _("A table's column"),
}


def _own_fields() -> dict[str, forms.Field]:
    def text(label: Any, example: str) -> forms.Field:
        return forms.CharField(label=label, widget=fields.line(example), required=False)

    return {
        "name": text(_("Name"), "accuracy"),
        "expected_value": text(_("As the paper prints it"), "0.920"),
        "tolerance": text(_("Tolerance, if not rounding"), ""),
        "place": text(_("In: stdout, stderr or a file"), "stdout"),
        "way": forms.ChoiceField(label=_("Found by"), choices=_WAYS, required=False),
        "how": text(_("The pattern, pointer or column"), r"accuracy: (\S+)"),
    }


class Picks(forms.Form):
    BLAME = {"title": "title"}

    title = forms.CharField(label=_("Title"), max_length=200)

    def __init__(self, data: Any, trial: dict[str, Any]) -> None:
        super().__init__(data, initial={"title": trial["document"]["title"]})
        self.trial = trial
        for index, each in enumerate(trial["suggested"]):
            self.fields[f"keep{index}"] = forms.BooleanField(
                label=each["claim"]["name"], required=False, initial=True
            )
        for index, each in enumerate(trial["unmatched"]):
            self.fields[f"value{index}"] = forms.CharField(
                label=each["claim"]["name"], widget=fields.line(), required=False
            )
        for index in range(OWN_CLAIMS):
            self.fields |= {f"own{index}-{name}": field for name, field in _own_fields().items()}

    def suggested(self) -> list[tuple[forms.BoundField, dict[str, Any]]]:
        return [(self[f"keep{i}"], each) for i, each in enumerate(self.trial["suggested"])]

    def unmatched(self) -> list[tuple[forms.BoundField, dict[str, Any]]]:
        return [(self[f"value{i}"], each) for i, each in enumerate(self.trial["unmatched"])]

    def own(self) -> list[list[forms.BoundField]]:
        return [[self[f"own{i}-{name}"] for name in _own_fields()] for i in range(OWN_CLAIMS)]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        claims = [each["claim"] for field, each in self.suggested() if given.get(field.name)]
        for field, each in self.unmatched():
            if value := given.get(field.name):
                claims += self._sound(each["claim"] | {"expected_value": value}, {"": field.name})
        for index in range(OWN_CLAIMS):
            claims += self._own_claim(f"own{index}-")
        if not (claims or self.errors):
            self.add_error(None, _("A mission needs at least one claim."))
        if not self.errors:
            document = self.trial["document"] | {"title": given["title"], "claims": claims}
            with fields.blaming(self, self.BLAME):
                parse_spec(drafts.take_loose_forms(document).document)
            given["text"] = documents.dump_json(document)
        return given

    def _own_claim(self, prefix: str) -> list[dict[str, Any]]:
        own = {name: self.cleaned_data.get(prefix + name, "") for name in _own_fields()}
        if not (own["name"] or own["expected_value"] or own["how"]):
            return []
        place = own["place"] or "stdout"
        read = {"stream" if place in ("stdout", "stderr") else "file": place}
        claim = {
            "name": own["name"],
            "expected_value": own["expected_value"],
            "read": read | {own["way"] or "pattern": own["how"]},
        }
        if own["tolerance"]:
            claim |= {"comparator": "equals", "tolerance": own["tolerance"]}
        starts = {name: name for name in own} | {"read.file": "place", "read": "how", "": "name"}
        return self._sound(claim, {start: prefix + name for start, name in starts.items()})

    def _sound(self, claim: dict[str, Any], blame: dict[str, str]) -> list[dict[str, Any]]:
        with fields.blaming(self, blame):
            validate(Claim, claim)
            return [claim]
        return []
