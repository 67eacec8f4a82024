"""Accounts and tokens at the desk. The policy keeps both for administrators."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from forge_site.access import people, roles
from forge_site.access.models import Role, Token
from forge_site.access.own_account import ABILITIES
from missions.admin.listing import Record, column
from missions.pages import fields
from missions.templatetags.workbench import badge, when


class Tokens(Record):
    heading = _("Tokens")
    when_empty = _("People make their tokens on their own account page.")
    ordering = ["-created_at"]
    search_fields = ["name", "user__username"]
    list_select_related = ["user__membership"]
    list_display = [
        column(_("Name"), str, "name"),
        column(_("Account"), lambda token: token.user.username),
        column(_("Scope"), lambda token: roles.power_of(token).label),
        column(_("Last used"), lambda token: when(token.last_used_at), "last_used_at"),
        column(_("Expires"), lambda token: when(token.expires_at), "expires_at"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return super().get_queryset(request).filter(kind=Token.Kind.API)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True


class WithRole(forms.Form):
    role = forms.TypedChoiceField(
        label=_("Role"), choices=Role, coerce=Role, initial=Role.RESEARCHER
    )


class NewAccount(WithRole):
    field_order = ["username", "role"]
    username = forms.CharField(label=_("Name"), max_length=150, widget=fields.line())


def _standing(user: User) -> str:
    if not user.is_active:
        return badge(label=str(_("Disabled")))
    if people.invited(user):
        return badge(label=str(_("Invited")), tone="warn")
    return badge(label=str(_("Active")), tone="good")


def _page(request: HttpRequest, form: forms.Form, account: User | None = None) -> HttpResponse:
    abilities = [(role.label, text) for role, text in ABILITIES.items()]
    context = {"form": form, "account": account, "abilities": abilities}
    return render(request, "desk/account.html", context, status=422 if form.errors else 200)


def _link_page(request: HttpRequest, account: User) -> HttpResponse:
    context = {"account": account, "link": people.password_link(account)}
    return render(request, "desk/password_link.html", context)


class Accounts(Record):
    heading = when_empty = _("Accounts")
    ordering = ["username"]
    search_fields = ["username"]
    list_select_related = ["membership"]
    list_display = [
        column(_("Name"), str, "username"),
        column(_("Role"), lambda user: roles.role_of(user).label),
        column(_("State"), _standing),
        column(_("Last signed in"), lambda user: when(user.last_login), "last_login"),
    ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        form = NewAccount(*fields.posted(request))
        if form.is_valid():
            with fields.blaming(form, {"": "username"}), transaction.atomic():
                given = form.cleaned_data
                return _link_page(request, people.add(given["username"], given["role"]))
        return _page(request, form)

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        if (account := self.get_object(request, object_id)) is None:
            raise Http404
        form = WithRole(*fields.posted(request), initial={"role": roles.role_of(account)})
        match request.POST.get("do"):
            case "enable":
                people.enable(account)
                return _link_page(request, account)
            case "link":
                return _link_page(request, account)
            case "disable":
                people.disable(account)
            case _ if form.is_valid():
                people.change_role(account, form.cleaned_data["role"])
            case _:
                return _page(request, form, account)
        return redirect("admin:auth_user_changelist")
