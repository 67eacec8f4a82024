"""python -m tests.team.dying FUNCTION COMMAND…: `forge`, killed the moment FUNCTION returns."""

import os
import pkgutil
import signal
import sys

import django

from forge_site import entry

place, _, name = sys.argv.pop(1).rpartition(".")
setup = django.setup


def set_up_to_die(*arguments, **options):
    setup(*arguments, **options)
    django.setup, owner = setup, pkgutil.resolve_name(place)
    original = getattr(owner, name)

    def last(*arguments, **options):
        original(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, last)


django.setup = set_up_to_die
entry.main()
