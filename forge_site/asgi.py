import os
from typing import Any

import django
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "forge_site.settings")
django.setup(set_prefix=False)

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import path  # noqa: E402

from evidence.sockets import LogConsumer, NewsConsumer  # noqa: E402
from forge_site.guards import limit_bodies, same_origin  # noqa: E402


class _Handler(ASGIHandler):
    """Every view is synchronous, so a request changes threads once, and not at each middleware."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def get_response_async(self, request: Any) -> Any:
        return await sync_to_async(self.get_response)(request)


_sockets = URLRouter(
    [path("ws/logs/<uuid:run_id>", LogConsumer.as_asgi()), path("ws/news", NewsConsumer.as_asgi())]
)
application = ProtocolTypeRouter(
    {"http": limit_bodies(_Handler()), "websocket": same_origin(AuthMiddlewareStack(_sockets))}
)
