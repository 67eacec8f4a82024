"""The page on which people see their role, and manage their own API tokens."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from forge_site import accounts
from forge_site.access import roles
from forge_site.access.models import Role, Token
from missions.pages import fields

ABILITIES = {
    Role.VIEWER: _("Reads missions and runs, and verifies bundles."),
    Role.RESEARCHER: _("Also submits, cancels, asks, offers diffs, and edits teams and schedules."),
    Role.APPROVER: _("Also approves or rejects diffs."),
    Role.ADMINISTRATOR: _("Also manages accounts."),
}


class NewToken(forms.Form):
    name = forms.CharField(label=_("What it is for"), max_length=100, required=False)
    scope = forms.TypedChoiceField(
        label=_("Scope"), coerce=Role, help_text=_("It can never do more than you can.")
    )
    days = forms.IntegerField(
        label=_("Days until it expires"),
        help_text=_("Leave it empty for a token that lasts until you revoke it."),
        min_value=1,
        max_value=accounts.MAX_DAYS,
        required=False,
    )

    def __init__(self, user: User, posted: Any = None) -> None:
        scopes = roles.scopes_for(user)
        super().__init__(posted, initial={"scope": scopes[-1], "days": 90})
        field = cast(forms.ChoiceField, self.fields["scope"])
        field.choices = [(scope.value, scope.label) for scope in scopes]


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form, secret = NewToken(user, fields.posted(request)[0]), None
    if form.is_valid():
        secret = accounts.issue(user, Token.Kind.API, **form.cleaned_data)
        form = NewToken(user)
    role, tokens = roles.role_of(user), user.token_set.filter(kind=Token.Kind.API)
    context = {
        "role": role.label,
        "abilities": [text for each, text in ABILITIES.items() if role.covers(each)],
        "tokens": [(token, roles.power_of(token).label) for token in tokens.order_by("-pk")],
        "form": form,
        "secret": secret,
    }
    status = 422 if form.errors else 200
    return render(request, "forge_site/account/page.html", context, status=status)


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    get_object_or_404(Token, pk=token_id, user=request.user).delete()
    messages.success(request, _("The token is revoked."))
    return redirect("account")
