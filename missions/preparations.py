"""Work that may not finish within a request: papers, images, trial runs and freezing."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction

from evidence import documents, doorbell, events, leases, logs, store
from evidence.errors import Outage, Refusal
from evidence.events import Entry
from evidence.fields import validate
from evidence.leases import LeaseLost
from missions import drafts, examples, papers
from missions.environments import images
from missions.environments.build import build_image
from missions.environments.request import Environment
from missions.models import Preparation
from missions.reach import Progress, Reach

Status = Preparation.Status
UNFINISHED = (Status.PENDING, Status.RUNNING)
MAX_TRIES = 3
AT_ONCE = 8  # in one process
logger = logging.getLogger(__name__)


class Step(Entry):
    kind = "preparation.step"
    text: str


def _paper(request: dict[str, Any], progress: Progress) -> object:
    if upload := request.get("upload"):
        blob = store.Blob(upload, store.size(upload))
        return papers.as_json(papers.register(blob, request["name"]))
    return papers.as_json(papers.add(request["location"], Reach.server(), progress))


def _image(request: dict[str, Any], progress: Progress) -> object:
    if upload := request.get("upload"):
        with store.open_blob(upload) as archive:
            image = images.add_archive(archive, request["name"], progress)
    elif path := request.get("path"):
        with (file := Reach.server().file(path)).open("rb") as archive:
            image = images.add_archive(archive, file.name, progress)
    elif reference := request.get("reference"):
        image = images.add_reference(reference, progress)
    else:
        image = build_image(validate(Environment, request), progress)
    return {"image_digest": image.digest}


def _freeze(request: dict[str, Any], progress: Progress) -> object:
    return json.loads(drafts.freeze(request, Reach.server(), progress).frozen_spec)


def _trial(request: dict[str, Any], progress: Progress) -> object:
    from missions.drafting import guided

    return guided.trial(request["asked"], progress)


def _for_review(text: str, reach: Reach, progress: Progress) -> object:
    frozen = drafts.freeze(documents.load(text), reach, progress).frozen_spec
    return {"submitted": text, "frozen": frozen}


def _review(request: dict[str, Any], progress: Progress) -> object:
    return _for_review(request["text"], Reach.server(), progress)


def _example(request: dict[str, Any], progress: Progress) -> object:
    # Forge's own files, unpacked where no request could name them.
    with examples.unpacked("longley") as folder:
        text = documents.read_text(folder / "draft.yaml")
        return _for_review(text, Reach.terminal(folder), progress)


_WORK: dict[str, Callable[[dict[str, Any], Progress], object]] = {
    "paper": _paper,
    "image": _image,
    "freeze": _freeze,
    "trial": _trial,
    "review": _review,
    "example": _example,
}


def start(kind: str, request: object) -> Preparation:
    preparation = Preparation.objects.create(kind=kind, request=documents.dump_json(request))
    _ring(preparation.pk)
    return preparation


def _ring(preparation_id: UUID) -> None:
    from missions.tasks import run_preparation

    doorbell.ring(run_preparation, preparation_id, "prepare")


def run(preparation_id: str) -> None:
    unfinished = Preparation.objects.filter(status__in=UNFINISHED)
    lease = leases.claim(unfinished, preparation_id, status=Status.RUNNING)
    if lease is None:
        return
    preparation = Preparation.objects.get(pk=preparation_id)

    def progress(text: str) -> None:
        events.append(preparation.pk, Step(text=text))

    with logs.about(preparation_id=preparation_id), suppress(LeaseLost), leases.renewing(lease):
        try:
            if lease.takeovers >= MAX_TRIES:
                raise Refusal("The server was interrupted several times. Send it again.")
            result = _WORK[preparation.kind](documents.load_json(preparation.request), progress)
            outcome = {"status": Status.SUCCEEDED, "result": json.dumps(result)}
        except (Outage, OperationalError, InterfaceError):
            raise  # The sweep queues it again.
        except Refusal as refusal:
            outcome = {"status": Status.FAILED, "detail": str(refusal)}
        except Exception:
            logger.exception("The preparation failed")
            outcome = {
                "status": Status.FAILED,
                "detail": "Forge failed. The server's log says why.",
            }
        with transaction.atomic():
            lease.release(**outcome)
            progress(outcome["status"].lower())


def sweep() -> None:
    unfinished = Preparation.objects.filter(status__in=UNFINISHED)
    for preparation_id in doorbell.unanswered(unfinished, AT_ONCE):
        _ring(preparation_id)
