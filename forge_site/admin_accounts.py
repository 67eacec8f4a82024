"""Accounts and their tokens at the desk."""

from typing import Any, cast

from django import forms
from django.contrib.auth.models import Permission, User
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from forge_site import accounts
from forge_site.models import Token
from missions.admin.listing import Listing, column
from missions.repair.approvals import DECIDE
from missions.templatetags.workbench import badge, when

KINDS = {Token.Kind.API.value: _("API token"), Token.Kind.SIGN_IN.value: _("Sign-in link")}


def _yes_or_no(value: bool) -> str:
    return badge(label=str(_("Yes")), tone="good") if value else badge(label=str(_("No")))


def _managed_by(request: HttpRequest) -> QuerySet[User]:
    user = cast(User, request.user)
    return User.objects.all() if user.is_superuser else User.objects.filter(pk=user.pk)


class NewToken(forms.Form):
    name = forms.CharField(label=_("What it is for"), max_length=100, required=False)
    kind = forms.ChoiceField(label=_("Kind"), choices=KINDS)
    user = forms.ModelChoiceField(User.objects.none(), label=_("Account"), empty_label=None)

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST or None, initial={"user": request.user})
        field = cast(forms.ModelChoiceField, self.fields["user"])
        field.queryset = _managed_by(request).filter(is_active=True)


class Tokens(Listing):
    """People manage their own tokens, and a superuser everybody's."""

    heading = _("Tokens")
    when_empty = _("Scripts need a token to call the API.")
    ordering = ["-created_at"]
    list_select_related = ["user"]
    fields = readonly_fields = list_display = [  # type: ignore[assignment]
        column(_("Name"), str, "name"),
        column(_("Kind"), lambda token: KINDS[token.kind], "kind"),
        column(_("Account"), lambda token: token.user.username),
        column(_("Added"), lambda token: when(token.created_at), "created_at"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return super().get_queryset(request).filter(user__in=_managed_by(request))

    def add_view(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        form, secret = NewToken(request), None
        if form.is_valid():
            secret = accounts.issue(**form.cleaned_data)
            if form.cleaned_data["kind"] == Token.Kind.SIGN_IN:
                secret = accounts.link_for(secret)
        return render(request, "desk/token.html", {"form": form, "secret": secret})

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    has_add_permission = has_delete_permission = has_view_permission

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


def _decide() -> Permission:
    app, name = DECIDE.split(".")
    return Permission.objects.get(content_type__app_label=app, codename=name)


class Account(forms.ModelForm):
    decides = forms.BooleanField(label=_("May approve or reject repairs"), required=False)

    class Meta:
        model = User
        fields = ["username", "is_active", "is_staff"]
        labels = {"is_active": _("May sign in"), "is_staff": _("May open the desk")}
        help_texts = dict.fromkeys(fields, "")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["decides"] = bool(self.instance.pk) and self.instance.has_perm(DECIDE)


class Accounts(Listing):
    """Only a superuser manages accounts. None is deleted, since decisions name them."""

    heading = when_empty = _("Accounts")
    form = Account
    ordering = ["username"]
    list_display = [
        column(_("Name"), str, "username"),
        column(_("May sign in"), lambda user: _yes_or_no(user.is_active)),
        column(_("May open the desk"), lambda user: _yes_or_no(user.is_staff)),
        column(_("May approve or reject repairs"), lambda user: _yes_or_no(user.has_perm(DECIDE))),
    ]

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return self.get_readonly_fields(request, obj) or super().get_fields(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return [] if self.has_change_permission(request, obj) else self.list_display

    def save_model(self, request: HttpRequest, obj: User, form: Account, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        obj.save()
        granted = obj.user_permissions
        (granted.add if form.cleaned_data["decides"] else granted.remove)(_decide())

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return cast(User, request.user).is_superuser

    has_add_permission = has_view_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # The owner cannot lock themselves out.
        return self.has_view_permission(request) and not (obj and obj.is_superuser)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
