from typing import Any

from django.conf import settings

from evidence.bundle import signing
from evidence.command import ForgeCommand


class Command(ForgeCommand):
    help = "Print this installation's public key, which `--trust` takes."

    def handle(self, **_: Any) -> None:
        key = signing.public_hex(signing.private_key(settings.FORGE_HOME))
        self.answer({"public_key": key, "fingerprint": signing.fingerprint(key)}, key)
