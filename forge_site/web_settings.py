"""Who may reach the pages and the API, and how. `settings` imports these once `.env` is read."""

from ipaddress import ip_network
from urllib.parse import urlsplit

import environ

env = environ.Env()

FORGE_PUBLIC_URL = env.str("FORGE_PUBLIC_URL", "").rstrip("/")
_public = urlsplit(FORGE_PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("FORGE_ALLOWED_HOSTS", default=[])]
if FORGE_PUBLIC_URL:
    ALLOWED_HOSTS.append(_public.hostname or "")
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

# Forge speaks no TLS itself, so an https address means that a proxy stands in front of it.
_https = _public.scheme == "https"
_proxies = env.str("FORGE_TRUSTED_PROXIES", "") or "127.0.0.1,::1" * _https
try:
    FORGE_TRUSTED_PROXIES = [str(ip_network(each)) for each in _proxies.replace(",", " ").split()]
except ValueError as error:
    raise ValueError(f"FORGE_TRUSTED_PROXIES takes addresses and networks: {error}") from None
if _https:
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _public.netloc
    # For probes and scripts on the host. A redirect would not take back a token that was sent.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|metrics)$", r"^(v1|api)/"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

FORGE_ALLOW_SELF_APPROVAL = env.bool("FORGE_ALLOW_SELF_APPROVAL", True)
FORGE_REQUESTS_PER_MINUTE = env.int("FORGE_REQUESTS_PER_MINUTE", 0) or 60_000

AUTHENTICATION_BACKENDS = ["forge_site.access.roles.RoleBackend"]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "forge_site.guards.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "forge_site.access.middleware.Access",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "forge_site.views.RefusalsAsPages",
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
CSRF_FAILURE_VIEW = "forge_site.views.stale_form"
# Cookies ignore ports, so Django's own names would clash with other servers on localhost.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "forge_session", "forge_csrf"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["forge_site.api.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["forge_site.api.ByRole"],
    "DEFAULT_PARSER_CLASSES": ["missions.api.parsing.ExactJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "forge_site.api.as_detail",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Research Forge",
    "VERSION": "1",
    "POSTPROCESSING_HOOKS": [],
    "COMPONENT_SPLIT_REQUEST": True,
}
