import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from missions.downloads.errors import BadStatus, Forbidden, TimedOut, TooBig, Unreachable
from missions.downloads.guard import public_addresses

if TYPE_CHECKING:
    import httpx2

MAX_REDIRECTS = 10
USER_AGENT = "Mozilla/5.0 (compatible; ResearchForge)"


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    content_type: str  # lower case, without parameters; empty if the server named none
    charset: str | None
    size: int | None  # of what `chunks` will yield, if the server has said
    chunks: Callable[[], Iterator[bytes]]


@contextmanager
def download(
    url: str,
    *,
    max_bytes: int,
    seconds: float,
    trusted: bool = False,
    allow: Collection[str] = (),
    headers: Mapping[str, str] | None = None,
) -> Iterator[Download]:
    """Fetch an http(s) address. `seconds` covers everything, from the look-up to the last byte.

    `trusted` is for an address typed at the user's own terminal. `headers` go to the first host
    only. Messages leave out the query and any credentials, which may hold a key.
    """
    import httpx2

    from missions.downloads.transport import GuardedTransport

    resolve = partial(public_addresses, trusted=trusted, allow=allow)
    transport = GuardedTransport(resolve, time.monotonic() + seconds)
    with httpx2.Client(
        transport=transport, trust_env=False, headers={"User-Agent": USER_AGENT}
    ) as client:
        response = _follow(client, url, headers or {}, seconds)
        name = _shown(response.url)
        too_big = TooBig(f"{name} is larger than the limit of {max_bytes:,} bytes.")

        def chunks() -> Iterator[bytes]:
            total = 0
            with _explained(name, seconds):
                for chunk in response.iter_bytes():
                    if (total := total + len(chunk)) > max_bytes:
                        raise too_big
                    yield chunk

        with closing(response):
            if not response.is_success:
                status = response.status_code
                message = f"{name} answered {status} {httpx2.codes.get_reason_phrase(status)}"
                raise BadStatus(f"{message.strip()}.", status, response.headers.get("Retry-After"))
            length = response.headers.get("Content-Length", "")
            plain = response.headers.get("Content-Encoding", "identity") == "identity"
            size = int(length) if plain and length.isdecimal() else None
            if size is not None and size > max_bytes:
                raise too_big
            kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
            yield Download(str(response.url), kind, response.charset_encoding, size, chunks)


def _follow(
    client: "httpx2.Client", url: str, headers: Mapping[str, str], seconds: float
) -> "httpx2.Response":
    """The client's own redirects would read each body on the way, whatever its size."""
    with _explained("The address", seconds):
        request = client.build_request("GET", url.strip(), headers=headers)
    first = request.url
    for _ in range(MAX_REDIRECTS + 1):
        name = _shown(request.url)
        if request.url.scheme not in ("http", "https") or not request.url.host:
            raise Forbidden(f"{name or 'An empty text'} is not an http or https address.")
        if not 0 < (request.url.port or 80) < 65536:
            raise Forbidden(f"{name} has no valid port.")
        with _explained(name, seconds):
            response = client.send(request, stream=True)
        if response.next_request is None:
            return response
        response.close()
        request = response.next_request
        if (request.url.scheme, request.url.netloc) != (first.scheme, first.netloc):
            for header in headers:
                request.headers.pop(header, None)
    raise Unreachable(f"{_shown(first)} redirects more than {MAX_REDIRECTS} times.")


def _shown(url: "httpx2.URL") -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


@contextmanager
def _explained(name: str, seconds: float) -> Iterator[None]:
    import httpx2

    try:
        yield
    except TimeoutError:
        raise TimedOut(f"{name} did not finish within {seconds:g} s.") from None
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Forbidden(f"{name} is not valid: {error}") from None
    except (httpx2.HTTPError, OSError) as error:
        raise Unreachable(f"{name} could not be fetched: {error}") from None
