"""The real settings, in a data folder of this process's own, which child processes share."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="forge-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in list(os.environ):
    if _name.startswith(("FORGE_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "TELEGRAM_")):
        del os.environ[_name]
os.environ.update(FORGE_HOME=_home, FORGE_OFFLINE="1", FORGE_SANDBOX="bubblewrap")

from forge_site.settings import *  # noqa: E402, F403
from forge_site.settings import DATABASES  # noqa: E402

# A file, not memory: workers are threads with connections of their own.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
