import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "forge_site.settings")
_django = get_asgi_application()

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.urls import path  # noqa: E402

from evidence.sockets import LogConsumer, NewsConsumer  # noqa: E402
from forge_site.guards import limit_bodies, same_origin  # noqa: E402

_sockets = URLRouter(
    [path("ws/logs/<uuid:run_id>", LogConsumer.as_asgi()), path("ws/news", NewsConsumer.as_asgi())]
)
application = ProtocolTypeRouter(
    {"http": limit_bodies(_django), "websocket": same_origin(AuthMiddlewareStack(_sockets))}
)
