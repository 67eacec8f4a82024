"""The documents in a bundle, and the names of its members."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from evidence.bundle.container import Container
from evidence.bundle.errors import Altered
from evidence.errors import BadInput
from evidence.frozen import read_frozen
from evidence.gate import Judgement
from evidence.record import Record, Run
from evidence.spec import Spec

SUBMITTED_SPEC = "spec.submitted.yaml"  # JSON is YAML too
FROZEN_SPEC = "spec.json"
RECORD = "record.json"
RESULT = "result.json"
PACKAGES = "packages.json"
SOURCE = "source.pack"
CRATE = "ro-crate-metadata.json"


@dataclass(frozen=True)
class Contents:
    frozen_spec: str
    spec: Spec
    record: Record
    result: Judgement
    packages: list[dict[str, str]]

    @property
    def message(self) -> str:
        return f"{self.result.message} {self.record.advice}".strip()

    @property
    def runs(self) -> dict[str, Run]:
        """Each run by its folder: the baseline's, then each repair's."""
        groups = {"": self.record.runs}
        groups |= {f"repairs/{n}/": r.runs for n, r in enumerate(self.record.repairs, 1)}
        return {
            f"{prefix}runs/{number}": run
            for prefix, runs in groups.items()
            for number, run in enumerate(runs, 1)
        }

    @property
    def run_files(self) -> dict[str, str]:
        """Logs, outputs and patches."""
        patches = enumerate(self.record.repairs, 1)
        return {f"repairs/{n}/patch.diff": repair.patch.sha256 for n, repair in patches} | {
            f"{folder}/{name}": sha256
            for folder, run in self.runs.items()
            for name, sha256 in run.files.items()
        }

    @property
    def input_files(self) -> dict[str, str]:
        return self.spec.input_files(self.record.source.lfs_files)

    @property
    def image_blobs(self) -> list[str]:
        return [self.record.image.digest.removeprefix("sha256:"), *self.record.image.layers]


def read_contents(container: Container) -> Contents:
    def parsed(name: str, parse: Any) -> Any:
        try:
            return parse(container.read(name))
        except (ValidationError, BadInput, ValueError) as error:
            raise Altered(f"{name} is not valid: {str(error)[:300]}") from None

    frozen_spec = parsed(FROZEN_SPEC, bytes.decode)
    return Contents(
        frozen_spec=frozen_spec,
        spec=parsed(FROZEN_SPEC, lambda _: read_frozen(frozen_spec)),
        record=parsed(RECORD, Record.model_validate_json),
        result=parsed(RESULT, Judgement.model_validate_json),
        packages=parsed(PACKAGES, TypeAdapter(list[dict[str, str]]).validate_json),
    )


def pretty(document: object) -> str:
    return to_json(document, indent=1).decode() + "\n"
