"""The admin site, which users know as the desk. Only the URLs import it."""

from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils.decorators import method_decorator

from evidence.models import Event
from forge_site.access import desk
from forge_site.models import Token
from missions.admin import approvals, records, sandboxes
from missions.models import Approval, Image, Mission, Operation, Paper


class Desk(AdminSite):
    def get_urls(self) -> list[Any]:
        own: list[tuple[str, Any, str]] = [
            ("approvals/<uuid:approval_id>/decide", approvals.decide, "decide"),
            ("sandboxes/", sandboxes.overview, "sandboxes"),
            ("sandboxes/<str:key>/stop", sandboxes.stop, "stop"),
        ]
        routes = [path(route, self.admin_view(view), name=name) for route, view, name in own]
        stock = super().get_urls()
        return routes + [url for url in stock if "password" not in str(url.pattern)]

    def index(self, request: HttpRequest, *_: Any, **__: Any) -> Any:
        return approvals.pending(request)

    def app_index(self, request: HttpRequest, *_: Any, **__: Any) -> Any:
        return redirect("admin:index")

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
        """There is one sign-in page, and it is throttled."""
        if not request.user.is_authenticated:
            return redirect("sign-in")
        if not self.has_permission(request):
            raise PermissionDenied
        return redirect("admin:index")


site = Desk()
site.register(Approval, approvals.Decisions)
site.register(Mission, records.Specs)
site.register(Paper, records.Papers)
site.register(Image, records.Images)
site.register(Operation, records.Ledger)
site.register(Event, records.Events)
site.register(Token, desk.Tokens)
site.register(User, desk.Accounts)
