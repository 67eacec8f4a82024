"""The bundle described as an RO-Crate, in the Process Run Crate profile."""

import mimetypes
import shlex
from collections.abc import Iterable
from typing import Any

from rocrate.model import ContextEntity
from rocrate.rocrate import ROCrate

from evidence.bundle.container import Member
from evidence.bundle.contents import CRATE, FROZEN_SPEC, SOURCE, Contents, pretty

PROFILE = "https://w3id.org/ro/wfrun/process/0.5"
_TERMS = "https://w3id.org/ro/terms/workflow-run/context"
# Python's own table, not the host's, so that the bytes are the same everywhere.
_TYPES = mimetypes._types_map_default | {  # type: ignore[attr-defined]
    ".log": "text/plain",
    ".md": "text/markdown",
    ".yaml": "application/yaml",
}


def describe(contents: Contents, members: Iterable[Member]) -> Member:
    spec, record = contents.spec, contents.record
    crate = ROCrate(version="1.1")
    crate.metadata.extra_contexts.append(_TERMS)

    def add(identifier: str, kind: str | list[str], **properties: Any) -> Any:
        return crate.add(ContextEntity(crate, identifier, {"@type": kind, **properties}))

    root = crate.root_dataset
    root["name"] = record.title
    root["description"] = f"{contents.result.verdict}. {contents.result.message}"
    root["datePublished"] = record.finished_at
    root["license"] = "The source, data and outputs keep the terms of their authors."
    root["conformsTo"] = add(PROFILE, "CreativeWork", name="Process Run Crate", version="0.5")

    files = {
        member.name: crate.add_file(
            dest_path=member.name,
            properties={
                "name": member.name,
                "contentSize": str(member.size),
                "sha256": member.sha256,
                "encodingFormat": _TYPES.get(
                    "." + member.name.rpartition(".")[2].lower(), "application/octet-stream"
                ),
            },
        )
        for member in sorted(members, key=lambda member: member.name)
    }
    program = add(
        "#program",
        "SoftwareApplication",
        name=spec.repository.url_or_path,
        version=spec.repository.commit_sha,
    )
    image = add(
        "#image",
        "ContainerImage",
        name=record.image.digest,
        sha256=record.image.digest.removeprefix("sha256:"),
        additionalType={"@id": "https://w3id.org/ro/terms/workflow-run#DockerImage"},
    )
    used = [files[n] for n in files if n in (FROZEN_SPEC, SOURCE) or n.startswith("inputs/")]
    actions = []
    for folder, run in contents.runs.items():
        clean = run.run is not None and run.run.clean
        action = add(
            f"#{folder}",
            "CreateAction",
            name=folder,
            description=shlex.join(run.run_argv),
            endTime=record.finished_at,
            actionStatus=f"http://schema.org/{'Completed' if clean else 'Failed'}ActionStatus",
        )
        action["instrument"], action["containerImage"], action["object"] = program, image, used
        if patch := files.get(f"{folder.rpartition('/runs/')[0]}/patch.diff"):
            action["object"] = [*used, patch]
        action["result"] = [files[f"{folder}/{name}"] for name in run.files]
        actions.append(action)
    root["mentions"] = actions
    return Member.of(CRATE, pretty(crate.metadata.generate()))
