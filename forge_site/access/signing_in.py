"""Signing in, by a password or a link; and setting or changing a password."""

from typing import Any, cast

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import forms
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from evidence.errors import Forbidden
from forge_site import accounts
from forge_site.access import people, throttles
from forge_site.access.models import Token
from missions.pages import fields


class Credentials(forms.AuthenticationForm):
    error_messages = {"invalid_login": _("The name or the password is wrong.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = _("Account")

    def clean_username(self) -> str:
        return people.normal(self.cleaned_data["username"])

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            counted = throttles.guess(
                cast(HttpRequest, self.request), self.cleaned_data["username"]
            )
            super().clean()
            for counter in counted:
                counter.take_back()
        return self.cleaned_data


class SignIn(LoginView):
    form_class = Credentials
    template_name = "forge_site/sign_in.html"

    def get_form(self, form_class: Any = None) -> Any:
        throttles.request_from(throttles.client(self.request))
        return super().get_form(form_class)

    def form_valid(self, form: forms.AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        throttles.remember_device(response, form.get_user().username)
        return response

    def form_invalid(self, form: forms.AuthenticationForm) -> HttpResponse:
        return self.render_to_response(self.get_context_data(form=form), status=422)


def _spent(request: HttpRequest) -> HttpResponse:
    throttles.bad_link(throttles.client(request))
    context = {"spent": True, "form": Credentials(request)}
    return render(request, SignIn.template_name, context, status=403)


@login_not_required
@never_cache
@require_GET
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    link = accounts.find(secret, Token.Kind.SIGN_IN)
    if link and accounts.spend(link):
        auth.login(request, link.user)
    if request.user.is_authenticated:
        return redirect(settings.LOGIN_REDIRECT_URL)
    return _spent(request)


class NewPassword(forms.SetPasswordForm):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["new_password1"].help_text = _(
            "At least 12 characters. Not a common password, only digits, or like your name."
        )
        self.fields["new_password2"].help_text = ""


class ChangedPassword(NewPassword, forms.PasswordChangeForm):
    pass


def _password_page(request: HttpRequest, form: NewPassword) -> HttpResponse:
    status = 422 if form.errors else 200
    page = render(request, "forge_site/account/password.html", {"form": form}, status=status)
    page["Referrer-Policy"] = "strict-origin"  # or a link's secret would reach the proxy's log
    return page


@login_not_required
@never_cache
def set_password(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link does not spend it: mail scanners and chat previews open links too."""
    if not (link := accounts.find(secret, Token.Kind.PASSWORD)):
        return _spent(request)
    form = NewPassword(link.user, *fields.posted(request))
    if not form.is_valid():
        return _password_page(request, form)
    user = form.save(commit=False)
    with transaction.atomic():
        if not accounts.spend(link):
            return _spent(request)
        user.save(update_fields=["password"])
    auth.login(request, user)
    response = redirect(settings.LOGIN_REDIRECT_URL)
    throttles.remember_device(response, user.username)
    return response


@never_cache
def change_password(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if not user.has_usable_password():
        raise Forbidden(_("This account has no password. It signs in by a link."))
    form = ChangedPassword(user, *fields.posted(request))
    # Whoever finds a signed-in browser must not get to guess the password here instead.
    counted = throttles.guess(request, user.username) if form.is_bound else []
    if not form.has_error("old_password"):
        for counter in counted:
            counter.take_back()
    if not form.is_valid():
        return _password_page(request, form)
    form.save(commit=False).save(update_fields=["password"])
    user.token_set.filter(kind=Token.Kind.PASSWORD).delete()
    auth.update_session_auth_hash(request, user)
    messages.success(request, _("Your password is changed. Other browsers are signed out."))
    return redirect("account")
