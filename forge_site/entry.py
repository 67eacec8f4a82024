"""The `forge` command."""

import os
import sys


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "forge_site.settings"
    import django
    from django.core.management import execute_from_command_line

    from forge_site.database import ensure_migrated

    django.setup()
    if sys.argv[1:2] != ["makemigrations"]:
        ensure_migrated()
    execute_from_command_line(["forge", *sys.argv[1:]])
