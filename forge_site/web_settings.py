"""Who may reach the pages and the API, and how. `settings` imports these once `.env` is read."""

from urllib.parse import urlsplit

import environ

env = environ.Env()

FORGE_PUBLIC_URL = env.str("FORGE_PUBLIC_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("FORGE_ALLOWED_HOSTS", default=[])]
if FORGE_PUBLIC_URL:
    _public = urlsplit(FORGE_PUBLIC_URL)
    ALLOWED_HOSTS.append(_public.hostname or "")
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "forge_site.guards.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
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
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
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
