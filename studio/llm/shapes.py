"""Replies in JSON. Tools are called this way too, so any model that can write JSON has them."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator


def at_most(items: int | None = None, characters: int | None = None) -> Any:
    """Bounds for the schema alone: without them, a small model may repeat itself to its limit."""
    bounds: dict[str, Any] = {"maxItems": items} if items else {"maxLength": characters}
    return Field(json_schema_extra=bounds)


def unbounded(schema: Any) -> Any:
    """For hosted providers, some of which refuse a schema with bounds."""
    if not isinstance(schema, dict):
        return schema
    return {
        k: unbounded(inner) for k, inner in schema.items() if k not in ("maxItems", "maxLength")
    }


def _strict(schema: dict[str, Any]) -> None:
    """Providers enforce a schema only if it is closed and all its fields are required."""
    schema.update(additionalProperties=False, required=list(schema["properties"]))
    for field in schema["properties"].values():
        field.pop("default", None)
        field.pop("title", None)


Line = Annotated[str, at_most(characters=300)]


class Shape(BaseModel):
    model_config = ConfigDict(json_schema_extra=_strict, defer_build=True)

    @field_validator("*")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        """A reply is cleaned as it arrives, but JSON can spell the NUL that PostgreSQL refuses."""
        if isinstance(value, list):
            return [cls._storable(each) for each in value]
        return value.replace("\0", "") if isinstance(value, str) else value

    @classmethod
    def parse(cls, text: str) -> Self:
        """Models that cannot be held to a schema put a fence or a remark around their JSON."""
        if "{" not in text:
            raise ValueError("there is no object in it")
        try:
            return cls.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()) from None
