"""Form fields, and the way a refusal finds its field."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat
from django.utils.functional import lazy
from django.utils.translation import gettext as _

from evidence.errors import Refusal

CODE = {"class": "mono", "spellcheck": "false", "autocapitalize": "off"}


def line(example: str = "") -> forms.TextInput:
    return forms.TextInput(CODE | {"placeholder": example})


def box(rows: int, example: str = "") -> forms.Textarea:
    return forms.Textarea(CODE | {"rows": str(rows), "placeholder": example})


class Text(forms.CharField):
    """A browser sends every line break as CRLF."""

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Lines(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        return [text.strip() for text in super().clean(value).splitlines() if text.strip()]


class Assignments(Lines):
    def clean(self, value: Any) -> Any:
        pairs = [text.partition("=") for text in super().clean(value)]
        for name, sign, _value in pairs:
            if not (name and sign):
                raise forms.ValidationError(_("“%s” needs a name, then an = sign.") % name)
        return {name.strip(): given.strip() for name, _sign, given in pairs}


class Command(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        try:
            words = shlex.split(super().clean(value))
        except ValueError:
            raise forms.ValidationError(_("A quotation mark is not closed.")) from None
        if {"&&", "||", "|", ";", ">", ">>", "<"} & set(words):
            raise forms.ValidationError(_("No shell reads this command. Write: sh -c '…'"))
        return words


class Upload(forms.FileField):
    def __init__(self, max_bytes: int, **options: Any) -> None:
        self.max_bytes = max_bytes
        super().__init__(**options)

    def _too_large(self) -> str:
        return _("The file is over the limit of %s.") % filesizeformat(self.max_bytes)

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"data-max-bytes": self.max_bytes, "data-too-large": lazy(self._too_large, str)()}

    def validate(self, value: UploadedFile | None) -> None:
        super().validate(value)
        if value and (value.size or 0) > self.max_bytes:
            raise forms.ValidationError(self._too_large())


def blame(form: forms.Form, message: str, fields: Mapping[str, str]) -> None:
    """A refusal starts with the path of what it refuses. `fields` maps such starts to fields."""
    found = (name for start, name in fields.items() if message.startswith(start))
    field = next(found, None)
    # Beside its field, a message need not name it.
    form.add_error(field, message.removeprefix(f"{field}: ").removeprefix("url: "))


@contextmanager
def blaming(form: forms.Form, fields: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        blame(form, str(refusal), fields)


def typed(form: forms.Form) -> dict[str, str]:
    return {name: form.data[name] for name in form.fields if name in form.data}


def posted(request: HttpRequest) -> tuple[Any, Any]:
    return (request.POST, request.FILES) if request.method == "POST" else (None, None)


def form_page(request: HttpRequest, name: str, form: forms.Form, **context: object) -> HttpResponse:
    status = 422 if form.errors else 200
    return render(request, f"missions/{name}.html", {"form": form, **context}, status=status)
