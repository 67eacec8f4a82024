"""A provider's free calls, which tell about a key and its account."""

from typing import Any

from evidence.errors import Unavailable
from studio.services import Service

SECONDS = 10


class Refused(Unavailable):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def look_up(provider: Service, path: str, key: str = "") -> Any:
    """Messages never repeat the server's words or the library's, which may hold the key."""
    import httpx2

    key = key or provider.key or "none"
    headers = {"Authorization": f"Bearer {key}"}
    if provider.name == "anthropic":
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    try:
        response = httpx2.get(f"{provider.url}{path}", headers=headers, timeout=SECONDS)
        if response.is_success:
            return response.json()
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise Unavailable(f"{provider.name} gave no answer ({type(error).__name__}).") from None
    message = f"{provider.name} answered {response.status_code}."
    if response.status_code in (401, 403, 404):
        raise Refused(message, response.status_code)
    raise Unavailable(message)
