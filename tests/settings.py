"""The real settings, in a data folder of this process's own, which child processes share.

With TEST_PROFILE=team the process also has a PostgreSQL and a Redis server of its own.
"""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="forge-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in list(os.environ):
    if _name.startswith(("FORGE_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "TELEGRAM_", "AWS_")):
        del os.environ[_name]
os.environ.update(FORGE_HOME=_home, FORGE_OFFLINE="1", FORGE_SANDBOX="bubblewrap")
os.environ.update(FORGE_DRAIN_SECONDS="0", DATABASE_URL="", REDIS_URL="")
os.environ.update(AWS_EC2_METADATA_DISABLED="true")
if os.environ.get("TEST_PROFILE") == "team":
    from tests.team import services

    _postgres, _redis = services.Postgres(), services.Redis()
    atexit.register(_postgres.remove)
    atexit.register(_redis.remove)
    os.environ.update(DATABASE_URL=_postgres.url("forge"), REDIS_URL=_redis.url)

from forge_site.settings import *  # noqa: E402, F403
from forge_site.settings import DATABASES  # noqa: E402

# A file, not memory: workers are threads with connections of their own.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
