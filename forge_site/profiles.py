"""Turns the team server's few settings into Django's. Without them, all lies in FORGE_HOME."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from environ import Env


def database(env: Env, home: Path, lease_seconds: float) -> dict[str, Any]:
    if not (url := env.str("DATABASE_URL", "").strip()):
        return {
            "ENGINE": "forge_site.sqlite",
            "NAME": home / "forge.sqlite3",
            # Without these three, concurrent transactions fail instead of waiting their turn.
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL",
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
            },
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ValueError("DATABASE_URL must be postgresql://USER:PASSWORD@HOST/DATABASE.")
    config = env.db_url_config(url)
    if not config.get("NAME"):
        raise ValueError("DATABASE_URL must end in the database's name.")
    options = {
        "connect_timeout": 5,
        "tcp_user_timeout": 30_000,
        # A paused process must not keep its row locks from the one that takes over.
        "options": f"-c idle_in_transaction_session_timeout={max(lease_seconds * 2, 10):.0f}s",
        "pool": {
            "min_size": 1,
            "max_size": env.int("FORGE_DATABASE_CONNECTIONS", 24),
            "timeout": 15,
            "max_idle": 30,
            "reconnect_timeout": 3,
        },
    }
    return config | {
        "ENGINE": "forge_site.postgres",
        "OPTIONS": options | config.get("OPTIONS", {}),
    }


def redis_url(env: Env) -> str:
    url = env.str("REDIS_URL", "").strip()
    if url and not url.startswith(("redis://", "rediss://")):
        raise ValueError("REDIS_URL must be redis://[:PASSWORD@]HOST[:PORT][/N], or rediss://…")
    if url.startswith("rediss://") and "ssl_cert_reqs" not in url:
        # Celery would otherwise accept any certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    # Alone it is some other program's, left in the shell: one SQLite file needs no Redis.
    return url if env.str("DATABASE_URL", "") else ""


def store(env: Env, home: Path) -> dict[str, Any]:
    place = env.str("FORGE_STORE", "").strip()
    scheme, is_url, rest = place.partition("://")
    if not is_url:
        folder = home / Path(place or "store").expanduser()
        return {"BACKEND": "evidence.store.FolderStorage", "OPTIONS": {"location": folder}}
    bucket, _, prefix = rest.partition("/")
    if scheme.lower() != "s3" or not bucket:
        raise ValueError("FORGE_STORE must be a folder, or s3://BUCKET[/PREFIX].")
    if not find_spec("boto3"):
        raise ValueError("An S3 store needs the `s3` extra: `uv sync --extra s3`.")
    options = {"bucket_name": bucket, "location": prefix.strip("/")}
    return {"BACKEND": "evidence.s3.BucketStorage", "OPTIONS": options}


def log_format(env: Env) -> str:
    name = env.str("FORGE_LOG_FORMAT", "").strip().lower() or "text"
    if name not in ("text", "json"):
        raise ValueError("FORGE_LOG_FORMAT must be text or json.")
    return name
