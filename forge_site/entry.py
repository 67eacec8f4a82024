"""The `forge` command. `manage.py` is the same program."""

import gc
import os
import sys
from contextlib import suppress

USAGE = """\
usage: forge COMMAND [--json] …      `forge COMMAND --help` says more

Reproduce a paper
  demo        run the packaged example
  init        draft a spec from a repository and a paper
  run         run specs and print their verdicts
  freeze      resolve a draft's pins
  patch       offer a diff to a mission that waits for a repair
  decide      approve or reject that diff
  paper add   register a paper
  image       add, build or list environments

Check a result
  verify      recheck a bundle, offline
  replay      run a bundle again
  compare     show what differs between two bundles or missions
  export      write a bundle with everything inside
  key         print the public key that signs your bundles

Research a question
  ask         a cited answer from a team of agents
  citations   check a document's citations
  mcp         serve questions and verification to another assistant

Serve
  serve       the pages, the API and the workers
  worker      the workers alone, for a team server
  user        add, list or change accounts
  doctor      check the sandbox, disk, database, keys and search
  login-link  a one-time sign-in link
  token       a new API token
  schemas     write the OpenAPI and JSON Schemas

Maintain
  fsck        rehash the store
  gc          delete what nothing refers to, and trim the caches
  reconcile   mend what a crash left out of step
  requeue     list or run again the work that Forge gave up
  backup      copy the database, the store and the signing key
  restore     fill an empty installation from a backup
"""
_NEED_A_SANDBOX = ("run", "demo", "replay", "init", "serve", "worker")
# The doctor must outlive a broken database, and `restore` fills an empty one.
_NEED_NO_DATABASE = ("help", "check", "makemigrations", "doctor", "restore")
_BRIEF = ("run", "demo", "replay", "verify", "freeze")
_NEED_NO_PAGES = ("run", "demo", "replay", "init", "freeze", "ask", "citations", "image", "paper")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    name, *arguments = sys.argv[1:] or ["--help"]
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # No stranger's code sees the gate's models.
    # Imports make objects that all stay, so looking for garbage among them only costs time.
    gc.set_threshold(1_000_000 if name in _BRIEF else 100_000)
    status: object = 0
    try:
        if name in ("--help", "-h", "help") and not arguments:
            print(USAGE, end="")
        elif name == "--version":
            from importlib.metadata import version

            print(version("research-forge"))
        elif name == "verify":
            from forge_site import verify

            status = verify.main(arguments)
        else:
            _manage(name.replace("-", "_"), arguments)
    except KeyboardInterrupt:
        status = 130
    except SystemExit as leaving:
        status = leaving.code or 0
    if name in _BRIEF and isinstance(status, int):
        # They have closed and committed all that they wrote. Tearing down would take 0.1 s.
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # spares the interpreter a last collection
    raise SystemExit(status)


def _manage(name: str, arguments: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "forge_site.settings"
    import django
    from django.conf import settings

    try:
        settings.FORGE_HOME  # noqa: B018
    except (OSError, ValueError) as error:
        print(f"Check FORGE_HOME and the settings: {error}", file=sys.stderr)
        sys.exit(2)
    if (
        name in _NEED_A_SANDBOX
        and "--no-workers" not in arguments
        and not settings.FORGE_BROKER_SOCKET
    ):
        from evidence.errors import Unavailable
        from missions import sandbox

        # The broker starts up while Django does. If it cannot, the command says so.
        with suppress(Unavailable), sandbox.reporting_faults() as broker:
            broker.launch()
    if name in _NEED_NO_PAGES:
        settings.INSTALLED_APPS = [
            a for a in settings.INSTALLED_APPS if a not in settings.PAGE_APPS
        ]
    django.setup()
    from django.core.management import execute_from_command_line, get_commands

    if name != "help" and name not in get_commands():
        print(f"forge has no command {name!r}.\n\n{USAGE}", end="", file=sys.stderr)
        sys.exit(2)
    if name not in _NEED_NO_DATABASE and not {"-h", "--help"} & set(arguments):
        _open_the_installation()
    execute_from_command_line(["forge", name, *arguments])


def _open_the_installation() -> None:
    from django.conf import settings
    from django.db import OperationalError

    from evidence.errors import Refusal
    from forge_site.database import ensure_migrated

    try:
        ensure_migrated()
        if settings.FORGE_TEAM:
            from evidence import installation

            installation.join()
    except OperationalError as error:
        print(f"The database cannot be opened: {error}\nTry `forge doctor`.", file=sys.stderr)
        sys.exit(3)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(refusal.exit_status)
