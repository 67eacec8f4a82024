"""Settings come from the environment, then from `.env` in FORGE_HOME. See docs/commands.md."""

import os
from pathlib import Path

import environ
from django.utils.functional import SimpleLazyObject

from forge_site import profiles
from forge_site.home import default_roots, forge_home, session_secret

BASE_DIR = Path(__file__).resolve().parent.parent
FORGE_HOME = forge_home()
FORGE_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
if FORGE_HOME.stat().st_mode & 0o077:
    FORGE_HOME.chmod(0o700)
FORGE_SCRATCH = FORGE_HOME / "scratch"
FORGE_SCRATCH.mkdir(exist_ok=True)

env = environ.Env()
if (FORGE_HOME / ".env").exists():
    env.read_env(FORGE_HOME / ".env", encoding="utf-8-sig")

FORGE_SANDBOX = env.str("FORGE_SANDBOX", "auto").lower() or "auto"
FORGE_OFFLINE = env.bool("FORGE_OFFLINE", False)
FORGE_FETCH_ALLOW = [host.strip().lower() for host in env.list("FORGE_FETCH_ALLOW", default=[])]
FORGE_REPO_ROOTS = [
    Path(root.strip()).expanduser().resolve()
    for root in env.str("FORGE_REPO_ROOTS", "").replace(os.pathsep, ",").split(",")
    if root.strip()
] or default_roots()
FORGE_LEASE_SECONDS = env.float("FORGE_LEASE_SECONDS", 30)
FORGE_HOST_LOST_SECONDS = env.float("FORGE_HOST_LOST_SECONDS", 300)
FORGE_DRAIN_SECONDS = env.float("FORGE_DRAIN_SECONDS", 20)
FORGE_CACHE_BYTES = int(env.float("FORGE_CACHE_GB", 20) * 10**9)
FORGE_BROKER_SOCKET = env.str("FORGE_BROKER_SOCKET", "")
FORGE_SIGNING_KEY_FILE = env.str("FORGE_SIGNING_KEY_FILE", "")
FORGE_WORKERS = env.int("FORGE_WORKERS", 32)  # Studio runs, which mostly wait
FORGE_APPROVAL_SECONDS = env.float("FORGE_APPROVAL_SECONDS", 7 * 24 * 3600)
_MODEL_SETTINGS = ("FORGE_MODEL", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY")
FORGE_PATCH_ENGINE = env.str(
    "FORGE_PATCH_ENGINE", "studio.patch_engine.suggest" * any(map(os.getenv, _MODEL_SETTINGS))
)


SECRET_KEY = SimpleLazyObject(lambda: session_secret(FORGE_HOME))

# Only pages need these. A command that runs an experiment starts without them.
PAGE_APPS = ["django.contrib.admin.apps.SimpleAdminConfig", "django_htmx"]
INSTALLED_APPS = [
    *PAGE_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "evidence",
    "missions",
    "studio",
    "forge_site",
]
ROOT_URLCONF = "forge_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [BASE_DIR / "forge_site" / "locale"]  # ahead of the admin's own wording
# The status's and the schedules'. Named `locale`, makemessages would empty it of their templates.
LOCALE_PATHS += [BASE_DIR / "forge_site" / "status" / "translations"]
LANGUAGE_COOKIE_NAME, LANGUAGE_COOKIE_AGE = "forge_language", 365 * 24 * 3600
MESSAGE_TAGS = {20: "info", 25: "good", 30: "warn", 40: "bad"}  # the stylesheet's tones
FILE_UPLOAD_TEMP_DIR = FORGE_SCRATCH

FORGE_TEAM = bool(env.str("DATABASE_URL", ""))
DATABASES = {"default": profiles.database(env, FORGE_HOME, FORGE_LEASE_SECONDS)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGES = {
    "blobs": profiles.store(env, FORGE_HOME),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

if REDIS_URL := profiles.redis_url(env):
    # Redis holds nothing that matters, so nothing waits long for it.
    _impatient = {"socket_connect_timeout": 1, "socket_timeout": 5}
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {**_impatient, "global_keyprefix": "forge:", "max_retries": 0}
    CELERY_BROKER_CONNECTION_MAX_RETRIES = None
    CELERY_BROKER_CHANNEL_ERROR_RETRY = True  # A Redis with a full disk refuses writes for a time.
    CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False  # It counts every queue's tasks as one's.
    CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [{"address": REDIS_URL, **_impatient}], "prefix": "forge"},
        }
    }
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "KEY_PREFIX": "forge",
            "OPTIONS": {"socket_connect_timeout": 1, "socket_timeout": 1},
        }
    }
else:
    CELERY_BROKER_URL = "memory://localhost"
    CELERY_BROKER_TRANSPORT = "forge_site.memory_queue:Transport"
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
            # With the usual 300, a flood of names would evict the sign-in counters.
            "OPTIONS": {"MAX_ENTRIES": 100_000},
        }
    }
FORGE_CELERY_APP = "forge_site.celery"  # loaded only by a process that queues something
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # no file: the rows say what is due

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "evidence.logs.Text"}, "json": {"()": "evidence.logs.Json"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": profiles.log_format(env)}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "pypdf": {"level": "CRITICAL"},
        "psycopg.pool": {"level": "ERROR"},  # Whoever waits for a connection reports the cause.
        "channels_redis": {"level": "CRITICAL"},  # a traceback a second while Redis is away
        **{
            app: {"level": env.str("FORGE_LOG_LEVEL", "WARNING").upper()}
            for app in ("missions", "studio")
        },
    },
}

from forge_site.web_settings import *  # noqa: E402, F403
from studio.settings import *  # noqa: E402, F403
