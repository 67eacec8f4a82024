"""Replies in JSON. Tools are called this way too, so any model that can write JSON has them."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError


def _strict(schema: dict[str, Any]) -> None:
    """Providers enforce a schema only if it is closed and all its fields are required."""
    schema.update(additionalProperties=False, required=list(schema["properties"]))
    for field in schema["properties"].values():
        field.pop("default", None)
        field.pop("title", None)


class Shape(BaseModel):
    model_config = ConfigDict(json_schema_extra=_strict, defer_build=True)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Models that cannot be held to a schema put a fence or a remark around their JSON."""
        try:
            return cls.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()) from None
