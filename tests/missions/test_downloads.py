import gzip
import socket
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest

from missions import downloads
from missions.downloads.guard import is_public
from missions.downloads.transport import _first_to_answer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers)
        path, _, argument = self.path.partition("?")
        with suppress(OSError):
            getattr(self, path.strip("/"))(unquote(argument))

    def reply(self, body=b"", status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def page(self, _):
        self.reply(b"hello", Content_Type="Text/Plain; charset=gbk")

    def to(self, target):
        self.reply(status=302, Location=target or "/to")

    def packed(self, _):
        self.reply(gzip.compress(bytes(5_000_000)), Content_Encoding="gzip")

    def cut(self, _):
        self.reply(b"half", Content_Length=8)

    def busy(self, _):
        self.reply(status=429, Retry_After=7)

    def trickle(self, part):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + (b"\r\n" if part == "body" else b"X: "))
        for _ in range(2000):
            self.wfile.write(b"x")
            time.sleep(0.02)

    def log_message(self, *_):
        pass


@pytest.fixture
def start(settings):
    settings.FORGE_OFFLINE, settings.FORGE_FETCH_ALLOW = False, []
    with ExitStack() as stack:

        def start():
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
            server.url = f"http://{server.host}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def get(url, **options):
    defaults = {"max_bytes": 100_000, "seconds": 20, "trusted": True}
    with downloads.download(url, **defaults | options) as found:
        return found, b"".join(found.chunks())


def test_a_download_follows_redirects_and_describes_what_it_found(start):
    site = start()
    found, body = get(f"{site.url}/to?/page")
    assert (found.url, body) == (f"{site.url}/page", b"hello")
    assert (found.content_type, found.charset, found.size) == ("text/plain", "gbk", 5)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_host_is_refused_by_address_and_by_name(start, host):
    site = start()
    with pytest.raises(downloads.Forbidden, match="FORGE_FETCH_ALLOW"):
        get(f"http://{host}:{site.server_port}/page", trusted=False)
    assert not site.seen


def test_an_allowed_host_cannot_redirect_to_a_private_one(start, settings):
    allowed, private = start(), start()
    settings.FORGE_FETCH_ALLOW = [allowed.host]
    with pytest.raises(downloads.Forbidden, match="private"):
        get(f"{allowed.url}/to?{quote(private.url)}/page", trusted=False)
    assert (len(allowed.seen), len(private.seen)) == (1, 0)


def test_the_name_is_looked_up_once_and_that_address_is_used(start, settings, monkeypatch):
    site, look_up, asked = start(), socket.getaddrinfo, []
    settings.FORGE_FETCH_ALLOW = ["wiki.test"]
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *args, **kwargs: asked.append(host) or look_up("127.0.0.1", *args, **kwargs),
    )
    get(f"http://WIKI.test:{site.server_port}/page", trusted=False)
    assert asked == ["wiki.test"]
    assert site.seen[0]["Host"] == f"wiki.test:{site.server_port}"


def test_offline_refuses_before_any_look_up(start, settings, monkeypatch):
    site = start()
    settings.FORGE_OFFLINE = True
    assert get(f"{site.url}/page")[1] == b"hello"
    monkeypatch.setattr(socket, "getaddrinfo", None)
    for host, trusted in [("wiki.test", True), ("127.0.0.1", False)]:
        with pytest.raises(downloads.Forbidden, match="FORGE_OFFLINE"):
            downloads.public_addresses(host, site.server_port, trusted=trusted)


def test_only_global_unicast_addresses_are_public():
    private = """10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 ::
        fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"]))


@pytest.mark.parametrize("url", ["file:///paper.pdf", "paper.pdf", "", "http://", "http://[x"])
def test_only_http_addresses_are_fetched(url):
    with pytest.raises(downloads.Forbidden):
        get(url)


def test_the_cap_counts_decompressed_bytes(start):
    site = start()
    with pytest.raises(downloads.TooBig):
        get(f"{site.url}/packed")
    with pytest.raises(downloads.TooBig):
        get(f"{site.url}/page", max_bytes=4)
    found, body = get(f"{site.url}/packed", max_bytes=5_000_000)
    assert (found.size, len(body)) == (None, 5_000_000)


@pytest.mark.parametrize("part", ["headers", "body"])
def test_a_trickle_cannot_outlast_the_deadline(start, part):
    with pytest.raises(downloads.TimedOut, match=r"0\.3 s"):
        get(f"{start().url}/trickle?{part}", seconds=0.3)


def test_failures_name_their_cause_but_no_key(start):
    site = start()
    with pytest.raises(downloads.BadStatus, match="429 Too Many") as caught:
        get(f"http://me:secret@{site.host}/busy?key=secret")
    assert caught.value.retry_after == "7"
    assert "secret" not in str(caught.value)
    with pytest.raises(downloads.Unreachable, match="complete"):
        get(f"{site.url}/cut")
    with pytest.raises(downloads.Unreachable, match="redirects"):
        get(f"{site.url}/to")


def test_extra_headers_do_not_follow_a_redirect_to_another_host(start):
    first, second = start(), start()
    get(f"{first.url}/to?{quote(second.url)}/page", headers={"X-Api-Key": "secret"})
    assert (first.seen[0]["X-Api-Key"], second.seen[0]["X-Api-Key"]) == ("secret", None)


def test_a_dead_route_costs_no_time_out(start):
    port = start().server_port
    # A listener whose queue is full drops new connections in silence, as a dead route does.
    with (
        socket.create_server(("127.0.0.2", port), backlog=0),
        socket.create_connection(("127.0.0.2", port)),
    ):
        with pytest.raises(TimeoutError):
            _first_to_answer(["127.0.0.2"], port, time.monotonic() + 0.2)
        with _first_to_answer(["127.0.0.2", "127.0.0.1"], port, time.monotonic() + 20) as winner:
            assert winner.getpeername()[0] == "127.0.0.1"
