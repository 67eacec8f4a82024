"""Which image a request or a reference gave, so that asking again is free."""

import hashlib
import json
from collections.abc import Callable

from django.conf import settings

from evidence import store
from missions.models import Image, ImageRequest


def key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def reference_key(reference: str) -> str:
    tagged = ":" in reference.rpartition("/")[2]
    return key("reference", reference if tagged else f"{reference}:latest")


def recall(key: str) -> Image | None:
    image = Image.objects.filter(imagerequest=key).first()
    return image if image and all(map(store.exists, image.blobs)) else None


def keep(key: str, image: Image) -> None:
    ImageRequest.objects.update_or_create(key=key, defaults={"image": image})


def once(key: str, make: Callable[[], Image], progress: Callable[[str], None]) -> Image:
    """Of the threads and processes that ask for one key together, only the first makes it."""
    if image := recall(key):
        return image
    from filelock import FileLock, Timeout

    lock = FileLock(settings.FORGE_HOME / "locks" / f"image-{key}")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress("Waiting for the same environment, which is being built already")
        lock.acquire()
    try:
        if not (image := recall(key)):
            made = make()
            image = recall(key) or made  # Another host may have been quicker.
            keep(key, image)
        return image
    finally:
        lock.release()
