from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

OWNER = "owner"


def owner() -> User:
    """The account of whoever can open FORGE_HOME. It has no password."""
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=OWNER, defaults=defaults)[0]
