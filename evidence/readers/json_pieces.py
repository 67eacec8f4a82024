"""JSON of any size in little memory: all of it is checked, but only a piece is held at a time.

A large array or object is cut between its members. The patterns here only propose the cuts. Every
piece goes through `json`, which would refuse one that was cut inside a string or a member.
"""

import codecs
import json
import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from evidence.documents import decode, unique_keys
from evidence.errors import BadInput
from evidence.numbers import Unreadable

PIECE_BYTES = 64 << 10
_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_SPACE = re.compile(rb"[ \t\r\n]*+")
_LINE = re.compile(rb"\S[^\r\n]*")
_CLOSERS = {b"[": b"]", b"{": b"}"}


class Digits(str):
    """A number's source text. Only the one that is asked for is ever converted."""

    __slots__ = ()


def _parse(data: bytes, at: int, number: Callable[[str], object] = Digits) -> Any:
    """`at` is where `data` lies in the file."""
    try:
        return json.loads(
            text := data.decode(errors="replace"),
            object_pairs_hook=unique_keys,
            parse_float=number,
            parse_int=number,
            parse_constant=number,
        )
    except json.JSONDecodeError as error:
        raise _invalid(
            error.msg.removesuffix(" at"), at + len(text[: error.pos].encode())
        ) from None


def _invalid(why: str, at: int) -> Unreadable:
    return Unreadable(f"it is not valid JSON ({why} at byte {at})")


@cache
def _cuts() -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """Whole members, each with its comma; and one member as far as any bracket."""

    def run(ends: bytes, nested: bytes = b"") -> bytes:
        plain = rb'[^"\[\]{}%b]*+' % ends
        return rb"%b(?:(?:%b%b)%b)*+" % (plain, _STRING, nested, plain)

    nested = b""
    for _ in range(16):
        nested = rb"|[\[{]%b[\]}]" % run(b"", nested)
    return re.compile(rb'(?:[^"\[\]{}]*,|%b,)++' % run(b",", nested)), re.compile(run(b","))


class _Large:
    """An array or an object that opens at `start`."""

    def __init__(self, data: bytes, start: int) -> None:
        self._data, self._opener = data, data[start : start + 1]
        self._starts, self._counts = array("q", [start + 1]), array("q", [0])
        self._keys: dict[str, int] = {}  # the piece that holds each
        self._large: dict[int, Any] = {}  # the pieces that are one large member
        self._held: tuple[int, Any] = (-1, None)
        while data[(end := self._take_piece(self._starts[-1])) : end + 1] == b",":
            pass
        if data[end : end + 1] != _CLOSERS[self._opener]:
            raise _invalid("Expecting ',' delimiter", end)
        self.end = end + 1

    def _take_piece(self, start: int) -> int:
        data, piece = self._data, len(self._starts) - 1
        members, until_a_bracket = _cuts()
        if several := members.match(data, start, start + PIECE_BYTES):
            text = data[start : (end := several.end() - 1)]
        else:
            text = data[start : (end := _end(until_a_bracket, data, start))]
            if data[end : end + 1] in _CLOSERS:
                inner = _opened(data, end)
                text, end = text + b"[]", _end(_SPACE, data, inner.end)
                if end - start > PIECE_BYTES:
                    self._large[piece] = inner
        found = self._members(text, start, len)
        if not found and (piece or data[end : end + 1] == b","):
            raise _invalid("Expecting value", end)
        for key in found if isinstance(found, dict) else ():
            if self._keys.setdefault(key, piece) != piece:
                unique_keys([(key, None)] * 2)
        self._starts.append(end + 1)
        self._counts.append(self._counts[-1] + len(found))
        return end

    def _members(self, text: bytes, start: int, number: Callable[[str], object]) -> Any:
        return _parse(self._opener + text + _CLOSERS[self._opener], start - 1, number)

    def _member(self, piece: int, key: str | int) -> Any:
        if piece in self._large:
            return self._large[piece]
        if self._held[0] != piece:
            start, end = self._starts[piece], self._starts[piece + 1] - 1
            self._held = piece, _soundly(self._members, self._data[start:end], start, Digits)
        return self._held[1][key]

    def __len__(self) -> int:
        return self._counts[-1]


class LargeArray(_Large):
    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < len(self):
            raise IndexError(index)
        piece = bisect_right(self._counts, index) - 1
        return self._member(piece, index - self._counts[piece])


class LargeObject(_Large, Mapping[str, Any]):
    def __getitem__(self, key: str) -> Any:
        return self._member(self._keys[key], key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)


class Lines:
    """JSON Lines, as an array whose items are parsed when asked for."""

    def __init__(self, data: bytes) -> None:
        self._data = _as_utf8(data)
        self._starts = array("q", (line.start() for line in _LINE.finditer(self._data)))

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Any:
        start = self._starts[index]
        return _soundly(_document, self._data[start : _end(_LINE, self._data, start)])


ARRAYS = (list, LargeArray, Lines)


def _end(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    return found.end() if (found := pattern.match(data, start)) else start


def _opened(data: bytes, start: int) -> _Large:
    return (LargeArray if data[start : start + 1] == b"[" else LargeObject)(data, start)


def _as_utf8(data: bytes) -> bytes:
    if json.detect_encoding(data).startswith("utf-8"):
        return data.removeprefix(codecs.BOM_UTF8)
    return decode(data).encode()


def _document(data: bytes) -> Any:
    start = _end(_SPACE, data, 0)
    if len(data) <= PIECE_BYTES or data[start : start + 1] not in _CLOSERS:
        return _parse(data, 0)
    document = _opened(data, start)
    if _end(_SPACE, data, document.end) < len(data):
        raise _invalid("Extra data", document.end)
    return document


def _soundly(read: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except BadInput as error:
        raise Unreadable(f"the JSON has a repeated key. {str(error)[:-1]}") from None
    except RecursionError:
        raise Unreadable("the JSON is nested too deeply") from None


def load(data: bytes) -> Any:
    return _soundly(_document, _as_utf8(data))
