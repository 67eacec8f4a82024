"""Drafts: v2 specs with loose forms, which freezing replaces with hashes."""

import copy
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import Field

from evidence import numbers
from evidence.errors import BadInput
from evidence.fields import Label, Location, Strict, validate
from evidence.frozen import parse_spec, schema_version
from evidence.spec import RemovedClaim, Spec
from missions import files, papers, sources
from missions.models import Draft, Source
from missions.pinning import Pinned, naming, pin
from missions.reach import Progress, Reach

if TYPE_CHECKING:
    from missions.environments.request import Environment

NOTEBOOK_PACKAGES = ["nbconvert", "ipykernel"]
_UNSET = "0" * 64


class LoosePaper(Strict):
    path: Location | None = None
    url: Location | None = None
    arxiv: Label | None = None


class _Rest(Strict):
    ref: Label = "HEAD"
    drafted_claims: list[RemovedClaim] = Field(default=[], max_length=1000)


@dataclass
class Loose:
    """The loose forms taken out of a document, which is left with placeholders for their pins."""

    document: dict[str, Any]
    fields: list[str] = field(default_factory=list)
    paper: str | None = None
    ref: str | None = None
    environment: "Environment | None" = None
    drafted_claims: list[RemovedClaim] = field(default_factory=list)


def notebook_argv(path: str) -> list[str]:
    run = ["--to", "notebook", "--execute", "--inplace", "--ExecutePreprocessor.timeout=-1"]
    return ["python", "-m", "nbconvert", *run, "--ExecutePreprocessor.kernel_name=python", path]


def take_loose_forms(document: Any) -> Loose:
    if schema_version(document) == 1:
        return Loose(document)
    loose = Loose(copy.deepcopy(document))
    paper, repository, execution, inputs = map(
        loose.document.get, ("paper", "repository", "execution", "inputs")
    )
    if isinstance(paper, dict) and (forms := paper.keys() & LoosePaper.model_fields):
        if len(forms) > 1:
            raise BadInput("paper: give one of `path`, `url` and `arxiv`.")
        form = forms.pop()
        given = validate(LoosePaper, {form: paper.pop(form)}, "paper")
        loose.paper = f"arXiv:{given.arxiv}" if given.arxiv else given.path or given.url
        paper.setdefault("sha256", _UNSET)
        loose.fields.append(f"paper.{form}")
    if isinstance(repository, dict) and repository.keys() >= {"ref", "commit_sha"}:
        raise BadInput("repository: give either `ref` or `commit_sha`.")
    if isinstance(repository, dict) and "commit_sha" not in repository:
        loose.ref = validate(_Rest, {"ref": repository.pop("ref", "HEAD")}, "repository").ref
        repository["commit_sha"] = _UNSET[:40]
        loose.fields.append("repository.commit_sha")
    if isinstance(execution, dict):
        _take_execution(loose, execution)
    for index, item in enumerate(inputs if isinstance(inputs, list) else []):
        if isinstance(item, dict) and "sha256" not in item:
            item["sha256"] = _UNSET
            loose.fields.append(f"inputs[{index}].sha256")
    if "drafted_claims" in loose.document:
        given_claims = {"drafted_claims": loose.document.pop("drafted_claims")}
        loose.drafted_claims = validate(_Rest, given_claims).drafted_claims
        loose.fields.append("drafted_claims")
    return loose


def _take_execution(loose: Loose, execution: dict[str, Any]) -> None:
    argv = execution.get("run_argv")
    notebook = isinstance(argv, list) and len(argv) == 1 and str(argv[0]).endswith(".ipynb")
    if notebook:
        execution["run_argv"] = notebook_argv(execution["run_argv"][0])
        loose.fields.append("execution.run_argv")
    if "environment" not in execution:
        return
    if "image_digest" in execution:
        raise BadInput("execution: give either `environment` or `image_digest`.")
    from missions.environments.request import Environment

    asked = validate(Environment, execution.pop("environment") or {}, "execution.environment")
    if notebook:
        needed = list(dict.fromkeys(asked.requirements + NOTEBOOK_PACKAGES))
        asked = asked.model_copy(update={"requirements": needed})
    loose.environment = asked
    execution["image_digest"] = f"sha256:{_UNSET}"
    loose.fields.append("execution.environment")


def refuse_draft(document: Any) -> None:
    loose = take_loose_forms(document)
    if loose.fields:
        parse_spec(loose.document)  # a mistyped pin is named as such, not as a missing one
        raise BadInput(
            f"{', '.join(loose.fields)}: not frozen. Missions are made from frozen specs: "
            "use `forge freeze` or POST /v1/specs/freeze."
        )


def freeze(document: Any, reach: Reach, progress: Progress) -> Pinned:
    """A spec that is frozen already passes through unchanged."""
    loose = take_loose_forms(document)
    if not loose.fields:
        return pin(document, reach, progress)
    # Every mistake that needs no download or build is found before the first one starts.
    document, parsed = loose.document, parse_spec(loose.document)
    if loose.paper:
        with naming("paper"):
            sha256 = papers.add(loose.paper, reach, progress).sha256
            if parsed.paper.sha256 not in (_UNSET, sha256):
                raise BadInput(f"The file has the SHA-256 {sha256}, not the pinned one.")
        document["paper"]["sha256"] = sha256
    for index, item in enumerate(parsed.inputs):
        with naming(f"inputs[{index}]"):
            pinned = None if item.sha256 == _UNSET else item.sha256
            document["inputs"][index]["sha256"] = files.store_input(
                item.source, pinned, reach, progress
            )
    named = parsed.repository
    with naming("repository.ref" if loose.ref else "repository.commit_sha"):
        origin = sources.obtain(
            named.url_or_path, loose.ref or named.commit_sha, reach, progress, named.archive_sha256
        )
    document["repository"]["commit_sha"] = origin.source_id
    document["repository"]["archive_sha256"] = origin.archive_sha256 or None
    if loose.environment:
        from missions.environments.build import build_image

        with naming("execution.environment"):
            image = build_image(loose.environment, progress, origin.source.committed_at)
        document["execution"]["image_digest"] = image.digest
    document["removed_claims"] = _removed(loose, parsed, document["paper"]["sha256"], origin.source)
    return pin(document, reach, progress)


def _removed(loose: Loose, parsed: Spec, paper_sha256: str, source: Source) -> list[dict[str, str]]:
    """Drafted claims whose published value is no longer claimed. Renaming one is not removal."""
    remembered = Draft.objects.filter(paper__sha256=paper_sha256, source=source).order_by("-pk")
    latest = next((d for d in remembered[:50] if d.run_argv == parsed.execution.run_argv), None)
    drafted = {claim.name: claim.expected_value for claim in loose.drafted_claims}
    drafted |= {
        claim["name"]: claim["expected_value"] for claim in (latest.claims if latest else [])
    }
    kept = Counter(claim.expected for claim in parsed.claims)
    names = {claim.name for claim in parsed.claims}
    removed = {claim.name: claim.expected_value for claim in parsed.removed_claims}
    for name in sorted(drafted, key=lambda name: name not in names):
        value = numbers.parse(drafted[name])
        kept[value] -= 1
        if kept[value] < 0:
            removed[name] = drafted[name]
    return [{"name": name, "expected_value": value} for name, value in removed.items()]
