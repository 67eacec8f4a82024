"""YAML and JSON documents whose numbers keep their source text: `0.920` stays `0.920`."""

import json
import re
from collections import Counter
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from evidence.errors import BadInput, TooLarge

if TYPE_CHECKING:
    import yaml

MAX_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,6})?")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_BROKEN = re.compile("[\0\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_YAML_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


class Number(Decimal):
    """A Decimal whose `str()` is the text it was read from."""

    text: str

    def __new__(cls, text: str) -> "Number":
        try:
            number = super().__new__(cls, text)
        except InvalidOperation:
            raise BadInput(f"The number {text[:40]} is out of range.") from None
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and UTF-8 no half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BadInput(f"The key {key[:80]!r} is repeated.")
    return mapping


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return strict_text(file, str(path), max_bytes)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def strict_text(file: IO[bytes], name: str, max_bytes: int = MAX_BYTES) -> str:
    """For what a person wrote: a byte that cannot be decoded is refused, not replaced."""
    data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise TooLarge(f"{name} is larger than {max_bytes >> 20} MB.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} is not UTF-8 text (byte {error.start}). Save it so.") from None


def load(text: str) -> Any:
    return load_json(text) if re.match(r'\s*\{\s*"', text) else _load_yaml(text)


def load_json(text: str) -> Any:
    try:
        document = json.loads(
            text,
            object_pairs_hook=unique_keys,
            parse_float=Number,
            parse_int=_number,
            parse_constant=Number,
        )
    except json.JSONDecodeError as error:
        raise BadInput(f"Not valid JSON: {error}.") from None
    except RecursionError:
        raise _too_deep() from None
    _check(document, 0)
    return document


def _number(text: str) -> int | Number:
    return int(text) if _INTEGER.fullmatch(text) else Number(text)


def _too_deep() -> BadInput:
    return BadInput(f"The document is nested more than {MAX_DEPTH} levels deep.")


def _check(value: Any, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, str) and _BROKEN.search(value):
        raise BadInput(f"The text {value[:40]!a} holds a NUL or a broken character.")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for inner in value:
            _check(inner, depth + 1)


def _load_yaml(text: str) -> Any:
    import yaml

    budget = iter(range(MAX_VALUES))  # aliases can make a small file expand without end

    def convert(node: "yaml.Node") -> Any:
        if next(budget, None) is None:
            raise TooLarge(f"The document holds more than {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [convert(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
                line = node.start_mark.line + 1
                raise BadInput(f"Line {line}: a key must be plain text. Is a quote missing?")
            mapping = unique_keys([(key.value, convert(value)) for key, value in node.value])
            merged = mapping.pop("<<", [])
            for base in merged if isinstance(merged, list) else [merged]:
                if not isinstance(base, dict):
                    raise BadInput(f"Line {node.start_mark.line + 1}: `<<` takes a mapping.")
                mapping = base | mapping
            return mapping
        if getattr(node, "style", None):
            return node.value
        if _DECIMAL.fullmatch(node.value):
            return _number(node.value)
        return _YAML_WORDS.get(node.value.lower(), node.value)

    try:
        root = yaml.compose(text, yaml.BaseLoader)
        document = None if root is None else convert(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Put a pattern in 'single quotes'." if "escape" in str(error.problem) else ""
        nearby = "".join(text.splitlines()[max(0, line - 2) : line])
        if not hint and re.search("[\t\u00a0]", nearby):
            hint = " There is a tab or a no-break space here: use plain spaces."
        raise BadInput(f"Not valid YAML at line {line}: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise BadInput(f"Not valid YAML: {error}") from None
    except RecursionError:
        raise _too_deep() from None
    _check(document, 0)
    return document


def dump_json(value: Any, *, as_floats: bool = False) -> str:
    """Compact JSON with sorted keys. `as_floats` spells numbers as Python's `json` would."""
    if isinstance(value, dict):
        members = (
            f"{dump_json(key)}:{dump_json(value[key], as_floats=as_floats)}"
            for key in sorted(value)
        )
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(dump_json(item, as_floats=as_floats) for item in value) + "]"
    if not isinstance(value, Decimal):
        return _to_json(value)
    if as_floats and value.is_finite() and Decimal(repr(float(value))) == value:
        return repr(float(value))
    return str(value) if _JSON_NUMBER.fullmatch(str(value)) else Decimal.__str__(value)
