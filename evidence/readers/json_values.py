"""Numbers at a JSON pointer, in JSON and JSON Lines."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

from jsonpointer import JsonPointer

from evidence import numbers
from evidence.documents import Number
from evidence.errors import BadInput
from evidence.numbers import Unreadable
from evidence.readers.json_pieces import ARRAYS, Digits


def number_at(document: Any, pointer: str, mark: str | None) -> Decimal:
    value = document
    # Walked here because the library would also index into a string, taking one digit of it.
    for part in JsonPointer(pointer).parts:
        if isinstance(value, Mapping) and part in value:
            value = value[part]
        elif isinstance(value, ARRAYS) and part == "-" and len(value):
            value = value[len(value) - 1]
        elif (
            isinstance(value, ARRAYS)
            and re.fullmatch("0|[1-9][0-9]{0,15}", part)
            and int(part) < len(value)
        ):
            value = value[int(part)]
        else:
            some = islice(value, 12) if isinstance(value, Mapping) else ()
            keys = ", ".join(key[:40] for key in some)
            raise Unreadable(
                f"the key {part!r} of {pointer} is missing" + f" (there are: {keys})" * bool(keys)
            )
    if isinstance(value, Digits):
        try:
            return numbers.bounded(Decimal(Number(value)))
        except BadInput:
            raise Unreadable(f"the number at {pointer} is out of range") from None
    if isinstance(value, str):
        return numbers.parse(value, mark)
    kind = "an array" if isinstance(value, ARRAYS) else "an object"
    kind = {bool: "a boolean", type(None): "null"}.get(type(value), kind)
    raise Unreadable(f"{pointer or 'the document'} holds {kind}, not a number")
