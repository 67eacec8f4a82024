from typing import IO, Any

from rest_framework.parsers import BaseParser

from evidence import documents
from evidence.errors import BadInput


class ExactJSONParser(BaseParser):
    """Keeps each number's source text, and refuses repeated keys."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            return documents.load_json(stream.read().decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise BadInput("The body is not UTF-8.") from None


def spec_in(body: Any) -> tuple[Any, str]:
    """The spec in `{spec}`, and its text. A string is taken as a YAML or JSON file's content."""
    if not isinstance(body, dict) or body.keys() != {"spec"}:
        raise BadInput('spec: the body must be {"spec": …}, and nothing else.')
    spec = body["spec"]
    if isinstance(spec, str):
        return documents.load(spec), spec
    return spec, documents.dump_json(spec)
