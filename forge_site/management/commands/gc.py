from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from rich.filesize import decimal as shown

from evidence.command import ForgeCommand
from evidence.errors import Unavailable
from forge_site.upkeep import caches, expiry, garbage


class Command(ForgeCommand):
    help = "Delete stored files that nothing refers to, and trim this host's caches."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="only say what would go")
        parser.add_argument(
            "--force", action="store_true", help="go on though the store seems another database's"
        )

    def handle(self, dry_run: bool, force: bool, **_: Any) -> None:
        limit = settings.FORGE_CACHE_BYTES
        files = garbage.collect(dry_run=dry_run, force=force)
        rows = expiry.expire(dry_run=dry_run)
        trimmed = {
            "downloads": caches.downloads(limit, dry_run=dry_run),
            "scratch": caches.scratch(dry_run=dry_run),
        }
        try:
            trimmed["broker"] = caches.broker(limit, dry_run=dry_run)
        except Unavailable as fault:
            self.progress(f"The broker's cache was not trimmed: {fault}")
        freed = files.freed_bytes + sum(cache.freed_bytes for cache in trimmed.values())
        lines = [
            f"{'Would free' if dry_run else 'Freed'} {shown(freed)}.",
            f"  store      {shown(files.freed_bytes)} in {files.deleted:,} files; kept: "
            f"{files.named:,} in use, {files.recent:,} unused but less than a day old",
            *(
                f"  {name:<10} {shown(cache.freed_bytes)}; kept: {shown(cache.kept_bytes)}"
                for name, cache in trimmed.items()
            ),
            "  old rows   " + ", ".join(f"{n:,} {k.replace('_', ' ')}" for k, n in rows.items()),
        ]
        document = {"dry_run": dry_run, "freed_bytes": freed, "store": asdict(files), "rows": rows}
        document["caches"] = {name: asdict(cache) for name, cache in trimmed.items()}
        self.answer(document, "\n".join(lines))
