"""Numbers at a JSON pointer, in JSON and JSON Lines."""

import json
import re
from decimal import Decimal
from typing import Any

from jsonpointer import JsonPointer

from evidence import numbers
from evidence.documents import Number, unique_keys
from evidence.errors import BadInput
from evidence.numbers import Unreadable


class _Digits(str):
    """A number's source text. Only the one that is asked for is ever converted."""

    __slots__ = ()


def load(text: str) -> Any:
    try:
        return json.loads(
            text,
            object_pairs_hook=unique_keys,
            parse_float=_Digits,
            parse_int=_Digits,
            parse_constant=_Digits,
        )
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON ({error})") from None
    except BadInput as error:
        raise Unreadable(f"the JSON has a repeated key. {str(error)[:-1]}") from None
    except RecursionError:
        raise Unreadable("the JSON is nested too deeply") from None


class Lines:
    """JSON Lines, as an array whose items are parsed when asked for."""

    def __init__(self, text: str) -> None:
        self._lines = [line for line in text.split("\n") if line.strip()]

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> Any:
        return load(self._lines[index])


def number_at(document: Any, pointer: str, mark: str | None) -> Decimal:
    value = document
    # Walked here because the library would also index into a string, taking one digit of it.
    for part in JsonPointer(pointer).parts:
        if isinstance(value, dict) and part in value:
            value = value[part]
        elif isinstance(value, list | Lines) and part == "-" and len(value):
            value = value[-1]
        elif (
            isinstance(value, list | Lines)
            and re.fullmatch("0|[1-9][0-9]{0,15}", part)
            and int(part) < len(value)
        ):
            value = value[int(part)]
        else:
            keys = ", ".join(key[:40] for key in list(value)[:12]) if type(value) is dict else ""
            raise Unreadable(
                f"the key {part!r} of {pointer} is missing" + f" (there are: {keys})" * bool(keys)
            )
    if isinstance(value, _Digits):
        try:
            return numbers.bounded(Decimal(Number(value)))
        except BadInput:
            raise Unreadable(f"the number at {pointer} is out of range") from None
    if isinstance(value, str):
        return numbers.parse(value, mark)
    kind = {bool: "a boolean", dict: "an object", type(None): "null"}.get(type(value), "an array")
    raise Unreadable(f"{pointer or 'the document'} holds {kind}, not a number")
