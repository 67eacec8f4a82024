"""Field types that specs share, and validation errors in words that name the field and the fix."""

import difflib
import re
from decimal import Decimal
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from evidence import numbers
from evidence.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for name in sorted(data.keys() - cls.model_fields.keys()):
                close = difflib.get_close_matches(name.lower(), cls.model_fields, n=1)
                known = ", ".join(cls.model_fields)
                fix = f"Did you mean `{close[0]}`?" if close else f"The fields here are {known}."
                raise PydanticCustomError(
                    "unknown_field", "unknown field. {fix}", {"fix": fix, "field": name[:80]}
                )
            # `inputs:` with nothing after it means no inputs.
            optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
            return {
                name: value
                for name, value in data.items()
                if value is not None or name not in optional
            }
        return data


def validate(model: type[Model], document: Any, at: str = "") -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as invalid:
        problems = []
        for error in invalid.errors()[:10]:
            steps = [at, *error["loc"], error.get("ctx", {}).get("field", "")]
            path = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps if s != "")
            message = _WORDING.get(error["type"], error["msg"].removeprefix("Value error, "))
            full_stop = "" if message.endswith((".", "?")) else "."
            problems.append(f"{path.lstrip('.') or 'spec'}: {message}{full_stop}")
        raise BadInput("\n".join(problems)) from None


_WORDING = {
    "missing": "this field is required",
    "model_type": "expected a mapping of fields",
    "list_type": "expected a list, such as [a, b]",
    "string_type": "expected text or a number; text that starts with { or [ needs quotes",
    "extra_forbidden": "unknown field",
}


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected text: put quotes around true or false")
    return str(value) if isinstance(value, int | float | Decimal) else value


def _as_int(value: Any) -> Any:
    whole = isinstance(value, Decimal) and value.is_finite() and value.adjusted() < 19
    return int(value) if whole and value == int(value) else value


def _as_float(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


def _a_number(text: str) -> str:
    try:
        numbers.parse(text)
    except numbers.Unreadable as error:
        fix = "Write it with a decimal point and no separators"
        if text.lstrip().startswith(("<", ">", "≤", "≥")):
            fix = "For a bound, give the number alone and `comparator: lte` or `gte`"
        raise ValueError(f"{str(error).partition('. Set')[0]}. {fix}") from None
    return text.strip()


def tree_path(text: str) -> str:
    """A path inside the repository, in its one plain spelling; the root is `.`."""
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if text.startswith(("/", "~/")) or re.match("[A-Za-z]:[/\\\\]", text) or ".." in parts:
        raise ValueError(f"{text!r} must be relative and stay inside the repository")
    if re.search(r"[\\\x00-\x1f\ud800-\udfff]", text):
        raise ValueError(f"{text!a} holds a backslash or a control character; separate with /")
    if ".git" in (part.lower() for part in parts):
        raise ValueError(f"{text!r} lies in .git")
    if len(text) > 1024 or any(len(part.encode()) > 255 for part in parts):
        raise ValueError("the path is too long")
    return "/".join(parts) or "."


def _file_path(text: str) -> str:
    if (path := tree_path(text)) == ".":
        raise ValueError("name a file")
    return path


def _no_credentials(text: str) -> str:
    url = urlsplit(text)
    secret = re.search(
        r"(?:^|&)[\w-]*(?:token|secret|password|signature|api_?key)=", url.query, re.I
    )
    if secret or url.password is not None or (url.username and url.scheme != "ssh"):
        raise ValueError("a URL must not hold credentials: specs are shared in bundles")
    return text


def _hex(digits: int, prefix: str = "") -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(f"{prefix}[0-9a-f]{{{digits}}}", text.lower()):
            raise ValueError(f"expected {prefix and f'`{prefix}` and '}{digits} hex digits")
        return text.lower()

    return AfterValidator(check)


def _pointer(text: str) -> str:
    if not re.fullmatch(r"(/([^/~]|~[01])*)*", text):
        raise ValueError("a JSON pointer starts with / and writes ~ as ~0, as in /test/accuracy")
    return text


Text = Annotated[str, Field(max_length=131_000), BeforeValidator(_as_text)]
Label = Annotated[str, Field(max_length=300), BeforeValidator(_as_text)]
Whole = Annotated[int, BeforeValidator(_as_int)]
Amount = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_as_float)]
NumberText = Annotated[Label, AfterValidator(_a_number)]
TreePath = Annotated[Text, AfterValidator(tree_path)]
FilePath = Annotated[Text, AfterValidator(_file_path)]
Location = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(_no_credentials)]
Pointer = Annotated[Label, AfterValidator(_pointer)]
Sha256 = Annotated[Text, _hex(64)]
CommitSha = Annotated[Text, _hex(40)]
ImageDigest = Annotated[Text, _hex(64, "sha256:")]
