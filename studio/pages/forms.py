"""What Studio's forms share."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from missions.pages import fields


class Name(forms.RegexField):
    """“Careful Reader” becomes careful-reader."""

    def __init__(self, **options: Any) -> None:
        invalid = _("Use up to 40 Latin letters, digits and hyphens, starting with a letter.")
        options |= {"error_messages": {"invalid": invalid}, "widget": fields.line()}
        super().__init__(r"^[a-z][a-z0-9-]{0,39}$", **options)

    def to_python(self, value: Any) -> str:
        return "-".join((super().to_python(value) or "").lower().replace("_", " ").split())


def form_page(
    request: HttpRequest, name: str, form: forms.Form, /, **context: object
) -> HttpResponse:
    status = 422 if form.errors else 200
    return render(request, f"studio/{name}.html", {"form": form, **context}, status=status)
