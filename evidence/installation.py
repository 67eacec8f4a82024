"""Keeps a host with another signing key, or another store, out of a team's installation."""

from pathlib import Path

from django.conf import settings

from evidence import store
from evidence.bundle import signing
from evidence.errors import Unavailable
from evidence.models import Installation
from evidence.private_files import read_or_create


def join() -> None:
    """The first host to start settles the key."""
    home, row = settings.FORGE_HOME, Installation.objects.first()
    key_file = home / signing.KEY_FILE
    if given := settings.FORGE_SIGNING_KEY_FILE:
        _adopt(Path(given), key_file)
    fix = f"Copy {signing.KEY_FILE} from the first host to {key_file}, or from a backup."
    if row and not key_file.exists():
        raise Unavailable(f"This host lacks the installation's signing key. {fix}")
    public_key = signing.public_hex(signing.private_key(home))
    if not row:
        marker = store.put_bytes(f"Research Forge {public_key}\n".encode())
        pins = {"public_key": public_key, "marker_sha256": marker.sha256}
        row, _ = Installation.objects.get_or_create(pk=1, defaults=pins)
    if row.public_key != public_key:
        raise Unavailable(f"This host's signing key is not the installation's. {fix}")
    check_store()


def check_store() -> None:
    if not all(map(store.exists, Installation.referenced_blobs())):
        raise Unavailable(
            "This host's store is not the installation's. "
            "Give every host the same FORGE_STORE: an S3 bucket, or a shared folder."
        )


def _adopt(given: Path, key_file: Path) -> None:
    """Into FORGE_HOME, where `forge verify` looks too."""
    try:
        pem = given.read_bytes()
    except OSError as error:
        raise Unavailable(f"FORGE_SIGNING_KEY_FILE cannot be read: {error}") from None
    if b"BEGIN PRIVATE KEY" not in pem:
        raise Unavailable(f"FORGE_SIGNING_KEY_FILE: {given} holds no unencrypted PEM key.")
    if read_or_create(key_file, lambda: pem).split() != pem.split():
        raise Unavailable(
            f"FORGE_SIGNING_KEY_FILE differs from {key_file}. Move the wrong one away."
        )
