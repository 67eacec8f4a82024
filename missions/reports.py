"""The members of a bundle that are made for people to read."""

import shlex

from django.template.loader import render_to_string

from evidence import store
from evidence.bundle.contents import Contents
from missions.plots import claims_plot

_BADGES = {
    "VERIFIED": ("verified", "#1a7f37"),
    "VERIFIED_WITH_PATCH": ("verified with patch", "#0969da"),
    "NOT_REPRODUCED": ("not reproduced", "#cf222e"),
    "INCONCLUSIVE": ("inconclusive", "#8a6100"),
}
MAX_LISTED_FILES = 50


def facts(contents: Contents) -> list[tuple[str, str]]:
    spec, record = contents.spec, contents.record
    rows = [
        ("Repository", spec.repository.url_or_path),
        ("Commit", spec.repository.commit_sha),
        ("Archive SHA-256", spec.repository.archive_sha256),
        ("Image", f"{record.image.digest} ({record.image.platform})"),
        ("Setup", shlex.join(spec.execution.setup_argv)),
        ("Command", shlex.join(spec.execution.run_argv)),
        ("Working directory", spec.execution.working_directory),
        *((f"Input {path}", sha256) for path, sha256 in contents.input_files.items()),
        (
            "Repeats",
            spec.repeats and f"{len(spec.commands)}; claims use the {spec.repeats.aggregate}",
        ),
        ("Paper SHA-256", spec.paper.sha256),
        ("Spec SHA-256", record.spec_sha256),
    ]
    for run in record.deciding_runs[:1]:
        box = run.sandbox
        changed = sorted({path for each in record.deciding_runs for path in each.changed_files})
        more = f", and {len(changed) - MAX_LISTED_FILES} more" * (len(changed) > MAX_LISTED_FILES)
        rows += [
            ("Sandbox", f"{box.backend} {box.version}" + ", emulated" * box.emulated),
            ("Limits", ", ".join(f"{name} {value}" for name, value in run.limits.items())),
            ("Enforced", "; ".join(f"{name}: {how}" for name, how in box.enforced.items())),
            ("Processor", f"{box.cpu_model or 'unknown'}, {box.cpu_threads} threads"),
            ("Environment", " ".join(f"{name}={value}" for name, value in run.env.items())),
            ("Tracked files changed", ", ".join(changed[:MAX_LISTED_FILES]) + more or "none"),
        ]
    for number, repair in enumerate(record.repairs, 1):
        patch = repair.patch
        decision = patch.status.lower() + f" by {patch.approver}" * bool(patch.approver)
        candidate = f"; ran as commit {patch.commit_sha}" * bool(repair.runs)
        where = f"repairs/{number}/patch.diff"
        rows.append(
            (f"Patch {number}", f"{where}, written by {patch.author}, {decision}{candidate}")
        )
    if original := record.replay_of:
        trust = "trusted" if original.signer_trusted else "not trusted"
        rows.append(("Replay of", f"bundle {original.bundle_sha256}, signer {trust}"))
    rows.append(("Sealed", f"{record.finished_at} by Research Forge {record.forge_version}"))
    return [(name, value) for name, value in rows if value]


def render(contents: Contents) -> dict[str, str]:
    record, result = contents.record, contents.result
    repair = record.deciding_repair
    label, colour = _BADGES[result.verdict]
    width = 7 * len(label) + 10
    context = {
        "record": record,
        "result": result,
        "message": contents.message,
        "claims": [(claim, record.quotes.get(claim.name)) for claim in result.claims],
        "facts": facts(contents),
        "patch": repair and store.read_bytes(repair.patch.sha256).decode(errors="replace"),
        "label": label,
        "colour": colour,
        "badge": {"width": 100 + width, "text_x": 100 + width // 2},
    }
    plot = render_to_string("missions/claims.svg", claims_plot(contents.spec.claims, result.claims))
    rendered = {
        name: render_to_string(f"missions/{name}", context | {"plot": plot})
        for name in ("report.html", "report.md", "badge.svg")
    }
    return rendered | {"claims.svg": plot}
