"""The approved bytes as one commit in Forge's own copy, and as evidence."""

import base64
import hashlib
import hmac
import struct
import zlib
from collections.abc import Iterator
from email.utils import format_datetime

from django.conf import settings
from django.db import transaction

from evidence import store
from evidence.blobs import CHUNK, DamagedBlob
from evidence.bundle import signing
from evidence.git_objects import object_header, with_checksum
from evidence.leases import Lease
from evidence.patches.applying import Candidate, apply, unified
from evidence.patches.diffs import as_bytes, as_text, without_authors
from evidence.record import Patch, Repair
from missions import ledger, lifecycle, sources
from missions.models import Approval, Attempt, Mission, Operation, Source, Task


def pseudonym(account_id: int | None) -> str:
    """The same for one account in all of this installation's bundles, and telling nothing else."""
    key = signing.private_key(settings.FORGE_HOME).private_bytes_raw()
    return "approver-" + hmac.new(key, f"approver {account_id}".encode(), "sha256").hexdigest()[:12]


def _patch(approval: Approval) -> Patch:
    decided = approval.decided_at
    return Patch(
        action_hash=approval.action_hash,
        sha256=store.put_bytes(without_authors(store.read_bytes(approval.action_hash))).sha256,
        commit_sha=approval.candidate_commit_sha,
        author=approval.author,
        risks=approval.risks,
        status=approval.status,
        approver=decided and pseudonym(approval.decided_by_account_id),
        decided_at=decided and decided.isoformat(timespec="seconds"),
    )


def approved_patch(task: Task) -> Patch:
    if replayed := task.mission.replay_of:
        return Patch.model_validate(replayed["patch"])
    return _patch(task.approvals.get(status=Approval.Status.APPROVED))


def repairs(mission: Mission) -> list[Repair]:
    if mission.replay_of:
        tasks = mission.tasks.filter(task_type=Task.Type.REPAIR_CANDIDATE)
        return [Repair(patch=approved_patch(t), runs=ledger.recorded_runs(t)) for t in tasks]
    return [
        Repair(
            patch=_patch(approval),
            runs=ledger.recorded_runs(approval.task) if approval.status == "APPROVED" else [],
        )
        for approval in mission.approvals.select_related("task")
    ]


def commit(attempt: Attempt, lease: Lease) -> Source:
    """Nothing is generated here: the stored bytes are read, and must give the approved commit."""
    task = attempt.task
    base, patch = task.mission.source, approved_patch(task)
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        operation, _ = Operation.objects.get_or_create(
            key=f"{task.pk.hex}-commit", task=task, kind=Operation.Kind.CANDIDATE_COMMIT
        )
    with sources.snapshot(base) as snapshot:
        candidate = apply(snapshot, store.read_bytes(patch.sha256))
    if candidate.commit_sha != patch.commit_sha:
        raise DamagedBlob(patch.sha256, "does not give the commit that was approved")
    source = sources.stored(candidate.commit_sha) or sources.register(
        candidate.commit_sha, store.put_chunks(with_checksum(_pack_body(base, candidate))).sha256
    )
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        Operation.objects.filter(pk=operation.pk).update(
            state=Operation.State.DONE, result={"commit_sha": source.pk}, blobs=[patch.sha256]
        )
    return source


def _pack_body(base: Source, candidate: Candidate) -> Iterator[bytes]:
    with store.open_blob(base.pack_sha256) as pack:
        start, count = struct.unpack(">8sI", pack.read(12))
        yield struct.pack(">8sI", start, count + len(candidate.objects))
        left = store.size(base.pack_sha256) - 12 - hashlib.sha1().digest_size
        while left > 0:
            yield (chunk := pack.read(min(left, CHUNK)))
            left -= len(chunk)
        pack.read()  # the old checksum; reading it completes the store's check
    for kind, data in candidate.objects.values():
        yield object_header(kind, len(data)) + zlib.compress(data)


def as_mail(approval: Approval) -> bytes:
    """The change as `git am` takes it, written afresh from what it really does."""
    mission = approval.mission
    with sources.snapshot(mission.source) as snapshot:
        candidate = apply(snapshot, store.read_bytes(approval.action_hash))
        body = "".join(
            unified(
                c.diff.old_path,
                c.diff.new_path,
                as_text(c.before),
                as_text(c.after),
                snapshot.files[c.diff.old_path].mode if c.diff.old_path else c.diff.mode,
            )
            for c in candidate.changes
        )
    # On one line and after a word of ours, the reason cannot pass for a header or a diff.
    reason = f"Reason: {' '.join(approval.reason.split())}\n\n" if approval.reason else ""
    content = as_bytes(f"{reason}Forge-Patch: {approval.action_hash}\n---\n{body}")
    # Git takes plain carriage returns for the mail's own, and drops them.
    encoded = b"\r" in content
    return as_bytes(
        f"From {candidate.commit_sha} Mon Sep 17 00:00:00 2001\n"
        "From: Research Forge <forge@localhost>\n"
        f"Date: {format_datetime(approval.requested_at)}\n"
        "Subject: [PATCH] Repair the experiment so that it runs\n"
        "Content-Type: text/plain; charset=UTF-8\n"
        f"Content-Transfer-Encoding: {'base64' if encoded else '8bit'}\n\n"
    ) + (base64.encodebytes(content) if encoded else content)
