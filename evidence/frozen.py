"""A frozen spec of either version: reading it, and its hash."""

import hashlib
from typing import Any

from evidence import documents
from evidence.errors import BadInput
from evidence.fields import validate
from evidence.spec import Spec


def schema_version(document: Any) -> int:
    if not isinstance(document, dict):
        raise BadInput("A spec is a mapping of fields, starting with `schema_version: 2`.")
    version = document.get("schema_version")
    if type(version) is not int or version not in (1, 2):
        raise BadInput("schema_version: must be 1 or 2, without quotes.")
    return version


def parse_spec(document: Any) -> Spec:
    if schema_version(document) == 1:
        from evidence.spec_v1 import SpecV1

        document = validate(SpecV1, document).as_v2()
    try:
        return validate(Spec, document)
    except BadInput as error:
        # The checks that span fields name those fields themselves.
        raise BadInput(str(error).removeprefix("spec: ")) from None


def read_frozen(text: str) -> Spec:
    return parse_spec(documents.load_json(text))


def spec_sha256(text: str) -> str:
    canonical = documents.dump_json(documents.load_json(text), as_floats=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
