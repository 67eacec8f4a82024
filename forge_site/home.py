"""Finds FORGE_HOME. Free of Django, because `forge verify` needs it too."""

import os
from pathlib import Path

from platformdirs import user_data_path


def forge_home() -> Path:
    named = os.environ.get("FORGE_HOME")
    return Path(named).expanduser().resolve() if named else user_data_path("research-forge")
