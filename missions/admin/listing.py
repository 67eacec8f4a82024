from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def column(
    label: "StrOrPromise", value: Callable[[Any], object], order: str | None = None
) -> Callable[[Any], Any]:
    """A translated heading, for a list or a detail page."""
    return admin.display(description=label, ordering=order)(lambda row: value(row))


def code(text: object) -> str:
    return format_html("<code>{}</code>", text)


def block(text: str) -> str:
    return format_html('<pre tabindex="0">{}</pre>', text)


def link(row: Any) -> str:
    return format_html('<a href="{}">{}</a>', row.get_absolute_url(), row)


class Listing(admin.ModelAdmin):
    heading: "StrOrPromise"
    when_empty: "StrOrPromise"
    actions = None
    list_per_page = 50
    show_full_result_count = False

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        texts = {"title": self.heading, "when_empty": self.when_empty}
        return super().changelist_view(request, texts)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["title"] = context["subtitle"] or self.heading
        return super().render_change_form(request, context, *args, **kwargs)


class Record(Listing):
    """All staff may read it. Nobody may write it here, not even a superuser."""

    details: list[Callable[[Any], object]] = []

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return self.get_readonly_fields(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return [*self.list_display, *self.details]

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
