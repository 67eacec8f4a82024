"""Finds FORGE_HOME. Free of Django, because `forge verify` needs it too."""

import hmac
import os
from pathlib import Path

from platformdirs import user_data_path


def forge_home() -> Path:
    named = os.environ.get("FORGE_HOME")
    return Path(named).expanduser().resolve() if named else user_data_path("research-forge")


def default_roots() -> list[Path]:
    """A shell starts in the user's home and a service in "/", and neither is a choice to share."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    return [] if home.is_relative_to(Path.cwd()) else [Path.cwd()]


def session_secret(home: Path) -> str:
    """Follows from the signing key, so that the hosts of a team have one secret to share."""
    from evidence.bundle.signing import private_key

    return hmac.new(private_key(home).private_bytes_raw(), b"sessions", "sha512").hexdigest()
