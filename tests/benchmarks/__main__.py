"""python -m tests.benchmarks [GROUP | SET …]

A group is a module here whose `rows(options)` yields `table.Row`s. It runs in a process and a data
folder of its own, with Django set up. `options.folder` is an empty folder, removed afterwards.
"""

import argparse
import compileall
import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.table import HEADER

SETS = {
    "targets": ["overhead", "cold", "repository", "memory", "studio_peer"],
    "tenfold": ["papers", "results", "crowd", "image", "studio_pages", "studio_sizes"],
    "others": ["studio_speed", "proposal_speed", "citations_wice", "away", "team"],
}
ROOT = Path(__file__).parents[2]


def measure(group, options):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    import django

    django.setup()
    from django.conf import settings
    from django.db import connection

    from forge_site.database import ensure_migrated
    from missions import sandbox

    if settings.FORGE_TEAM:
        connection.creation.create_test_db(verbosity=0, serialize=False)
    ensure_migrated()
    with tempfile.TemporaryDirectory(prefix="forge-benchmark-") as folder:
        options.folder = Path(folder)
        try:
            for row in importlib.import_module(f"tests.benchmarks.{group}").rows(options):
                print(row, flush=True)
        finally:
            sandbox.broker().stop()


def main():
    listed = "".join(f"\n{name}: {' '.join(groups)}" for name, groups in SETS.items())
    parser = argparse.ArgumentParser(usage=__doc__ + listed)
    parser.add_argument("names", nargs="*", default=["targets"], metavar="GROUP | SET")
    parser.add_argument("--rounds", type=int, default=20, help="turns behind a quick row's median")
    parser.add_argument("--wice", type=Path, metavar="FILE", help="WiCE's claim_dev.jsonl")
    parser.add_argument("--here", action="store_true", help="one group, in this process")
    options = parser.parse_args()
    if options.here:
        measure(*options.names, options)
        return
    groups = [group for name in options.names for group in SETS.get(name, [name])]
    for group in groups:
        if not Path(__file__).with_name(f"{group}.py").exists():
            parser.error(f"there is no group {group!r}")
    for package in ("broker", "evidence", "forge_site", "missions", "studio"):
        compileall.compile_dir(ROOT / package, quiet=2)
    print(f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}\n\n{HEADER}", flush=True)
    began, failed = time.monotonic(), []
    for group in groups:
        alone = [sys.executable, "-m", __package__, group, f"--rounds={options.rounds}", "--here"]
        alone += [f"--wice={options.wice.resolve()}"] if options.wice else []
        if subprocess.run(alone, cwd=ROOT).returncode:
            failed.append(group)
    print(f"\n{time.monotonic() - began:.0f} s in all, load {os.getloadavg()[0]:.1f}")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
