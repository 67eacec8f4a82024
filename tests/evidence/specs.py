"""Specs and evidence as plain values, for tests that need no sandbox."""

import copy
import hashlib
import io

from evidence import gate
from evidence.frozen import parse_spec
from evidence.record import Record

COMMIT, DIGEST, SHA = "c" * 40, "sha256:" + "d" * 64, "e" * 64
V1 = {
    "schema_version": 1,
    "mode": "reproduce",
    "paper": {"artifact_id": "paper-1", "sha256": SHA, "extraction_profile": "plain-text-v1"},
    "repository": {"url_or_path": "/work", "commit_sha": COMMIT},
    "execution": {
        "image_digest": DIGEST,
        "setup_mode": "prebuilt",
        "setup_argv": [],
        "run_argv": ["python", "main.py"],
        "working_directory": ".",
        "timeout_seconds": 60,
        "network_policy": "offline",
        "allowed_domains": [],
    },
    "metric": {
        "artifact_path": "result.json",
        "format": "json",
        "json_pointer": "/accuracy",
        "comparator": "equals",
        "expected_value": 0.8,
        "tolerance": 0.001,
        "unit": "ratio",
    },
    "change_budget": {
        "allowed_paths": [],
        "max_files": 0,
        "max_changed_lines": 0,
        "max_candidate_commits": 0,
        "max_candidate_runs": 0,
    },
    "budget": {
        "max_wall_time_seconds": 120,
        "max_cost_usd": 0,
        "max_artifact_bytes": 1 << 20,
        "max_log_bytes": 1 << 20,
    },
}
V2 = {
    "schema_version": 2,
    "paper": {"sha256": SHA},
    "repository": {"url_or_path": ".", "commit_sha": COMMIT},
    "execution": {"image_digest": DIGEST, "run_argv": ["python", "main.py"]},
    "claims": [
        {"name": "x", "read": {"stream": "stdout", "pattern": r"x (\S+)"}, "expected_value": "0.80"}
    ],
}
GONE = object()


def changed(document, changes):
    """`changes` maps dotted paths to new values, or to GONE."""
    document = copy.deepcopy(document)
    for path, value in changes.items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
        holder = document
        for step in parents:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        if value is GONE:
            del holder[last]
        else:
            holder[last] = value
    return document


def judged(printed, spec_changes=None, run_changes=None):
    """The gate's judgement of clean runs that printed these texts, the last one changed."""
    spec = parse_spec(changed(V2, spec_changes or {}))
    blobs = {}

    def log(text):
        sha256 = hashlib.sha256(text.encode()).hexdigest()
        blobs[sha256] = text.encode()
        return {"sha256": sha256, "written_bytes": len(text), "cut": None}

    sandbox = {"backend": "b", "version": "1", "enforced": {"network": "none"}, "platform": "p"}
    step = {"exit_code": 0, "stopped_by": None, "seconds": 1, "stderr": log("")}
    runs = [
        vars(command)
        | dict.fromkeys(["setup", "stopped_by", "refused"])
        | {name: [] for name in ("inputs", "outputs", "kept", "changed_files")}
        | {"working_directory": ".", "commit_sha": COMMIT, "image_digest": DIGEST, "limits": {}}
        | {"run": step | {"stdout": log(text)}}
        | {"sandbox": sandbox | {"emulated": False, "cpu_model": None, "cpu_threads": 1}}
        for command, text in zip(spec.commands, printed, strict=False)
    ]
    runs[-1] = changed(runs[-1], run_changes or {})
    record = Record(
        **dict.fromkeys(["mission_id", "title", "forge_version", "created_at", "finished_at"], ""),
        spec_sha256=SHA,
        source={"commit_sha": COMMIT, "pack_sha256": SHA, "lfs_files": {}},
        image={"digest": DIGEST, "layers": [], "platform": "p"},
        runs=runs,
    )
    return gate.judge(spec, record, lambda sha256: io.BytesIO(blobs[sha256]))
