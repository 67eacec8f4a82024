"""The installation's Ed25519 key, and the manifest: an in-toto Statement in a DSSE envelope."""

import hashlib
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from evidence.bundle.errors import Altered
from evidence.errors import BadInput, Unavailable
from evidence.private_files import read_or_create

# Where the s3 extra is installed, securesystemslib would load boto3 for a signer we never use.
_boto3 = sys.modules.setdefault("boto3", None)  # type: ignore[arg-type]
try:
    from securesystemslib.dsse import Envelope
    from securesystemslib.exceptions import Error as SigningError
    from securesystemslib.signer import CryptoSigner, SSlibKey
finally:
    if _boto3 is None:
        del sys.modules["boto3"]

FORMAT = 1
MANIFEST = "manifest.dsse.json"
KEY_FILE = "signing-key.pem"
_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_PREDICATE_TYPE = "urn:research-forge:bundle"


@dataclass(frozen=True)
class Manifest:
    members: dict[str, str]  # name -> SHA-256
    public_key: str
    verdict: str


def fingerprint(public_key: str) -> str:
    return hashlib.sha256(bytes.fromhex(public_key)).hexdigest()


def _key(public_key: str) -> SSlibKey:
    return SSlibKey(fingerprint(public_key), "ed25519", "ed25519", {"public": public_key})


def _new_key() -> bytes:
    return Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def private_key(home: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(read_or_create(home / KEY_FILE, _new_key), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise Unavailable(f"{KEY_FILE} in FORGE_HOME is not an Ed25519 key. Restore your copy.")
    return key


def public_hex(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def trusted_keys(home: Path, named: list[str]) -> set[str]:
    """This installation's key, if it has one, and each key or key file in `named`."""
    keys = {public_hex(private_key(home))} if (home / KEY_FILE).exists() else set()
    for text in named:
        found = re.fullmatch("[0-9a-fA-F]{64}", text.strip())
        if not found and len(text) < 255 and Path(text).is_file():
            from evidence.documents import read_text

            found = re.search(r"\b[0-9a-fA-F]{64}\b", read_text(Path(text)))
        if not found:
            raise BadInput(
                f"--trust {text[:80]}: expected the 64 hex digits that `forge key` prints, "
                "or a file that holds them."
            )
        keys.add(found[0].lower())
    return keys


def _canonical(document: object) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def sign(members: dict[str, str], verdict: str, key: Ed25519PrivateKey) -> bytes:
    public_key = public_hex(key)
    statement = {
        "_type": _STATEMENT_TYPE,
        "subject": [
            {"name": name, "digest": {"sha256": members[name]}} for name in sorted(members)
        ],
        "predicateType": _PREDICATE_TYPE,
        "predicate": {"format": FORMAT, "public_key": public_key, "verdict": verdict},
    }
    envelope = Envelope(_canonical(statement), _PAYLOAD_TYPE, {})
    envelope.sign(CryptoSigner(key, _key(public_key)))
    return _canonical(envelope.to_dict())


def open_manifest(data: bytes) -> Manifest:
    """Shows that the key it names signed it. Whether to trust that key is the caller's matter."""
    try:
        envelope = Envelope.from_dict(json.loads(data))
        statement = json.loads(envelope.payload)
        predicate = statement["predicate"]
        public_key = bytes.fromhex(predicate["public_key"]).hex()
        envelope.verify([_key(public_key)], 1)
        if predicate["format"] > FORMAT:
            raise BadInput(
                f"This bundle has format {predicate['format']}, and this Forge reads up to "
                f"{FORMAT}. Upgrade Forge."
            )
        members = {
            str(item["name"]): str(item["digest"]["sha256"]) for item in statement["subject"]
        }
        # The signature covers only the payload, so the rest has one permitted spelling.
        if (
            _canonical(envelope.to_dict()) != data
            or (len(envelope.signatures), len(members)) != (1, len(statement["subject"]))
            or (envelope.payload_type, statement["predicateType"])
            != (_PAYLOAD_TYPE, _PREDICATE_TYPE)
        ):
            raise ValueError
        return Manifest(members, public_key, predicate["verdict"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, SigningError):
        raise Altered(f"{MANIFEST} was changed: its signature does not hold.") from None
